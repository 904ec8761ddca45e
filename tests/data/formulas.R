# Writes what R makes of a few hundred generated formulas. Run it here: Rscript formulas.R
library(splines)
set.seed(1)
n <- 120
data <- data.frame(
  y = round(rexp(n) + 1, 3),
  x = round(runif(n, 1, 9), 2),
  z = round(rnorm(n, 2000, 10), 1),
  v = round(pmax(rnorm(n, 1), 0), 1),
  k = sample(c(0.5, 2, 10), n, TRUE),
  g = sample(c("east", "north", "west"), n, TRUE),
  h = sample(c("F", "m"), n, TRUE),
  b = runif(n) < 0.5
)
# A row that lacks y is dropped. Its level must not count, and its x must.
data[7, c("y", "x", "g")] <- list(NA, 12, "centre")

variables <- c(
  "x", "z", "v", "k", "g", "h", "b", "x", "g", "h", "factor(k)", "log(x)", "sqrt(v)", "log1p(v)",
  "exp(-v)", "abs(x - 5)", "sin(2 * pi * x/7)", "cos(x)", "log2(x)", "log10(z)", "log(x, 3)",
  "I(x^2)", "I(x * v)", "I(1/x)", "I(-x^-0.5)", "I(x > 4)", "I(g == 'west')", "I((v > 0) * x)",
  "I(b & !(x <= 3))", "scale(z)", "scale(log(x))", "scale(x, scale = FALSE)",
  "scale(x, center = FALSE)", "poly(x, 2)", "poly(z, 3)", "poly(scale(v), degree = 2)",
  "poly(x, 2, raw = TRUE)", "bs(x, df = 5)", "bs(log(x), 3, degree = 2)", "bs(z, knots = 2000)",
  "bs(v, df = 4, degree = 1)", "ns(x, df = 3)", "ns(z, 2)", "ns(x, knots = c(3, 6))",
  "relevel(factor(g), ref = 'west')", "factor(floor(x/5))"
)
operand <- function(depth) {
  if (depth == 0 || runif(1) < 0.3) return(sample(variables, 1))
  operator <- sample(c("+", "+", "+", "*", ":", ":", "/", "-", "%in%", "^"), 1)
  if (operator == "^") return(sprintf("(%s)^2", paste(sample(variables, 3), collapse = " + ")))
  joined <- paste(operand(depth - 1), operator, operand(depth - 1))
  if (runif(1) < 0.5) sprintf("(%s)", joined) else joined
}
generated <- replicate(460, paste(
  sample(c("y", "y", "log(y)", "I(y/x)", "scale(y)"), 1), "~", sample(c("", "", "", "0 +"), 1),
  operand(2), sample(c("", "", "", "", "- 1", "+ offset(v/3)"), 1)
))
written <- c(
  "y ~ .", "log(y) ~ . - z - g", "y ~ (. - z - k - v)^2", "y ~ 1", "y ~ -1 + g", "y ~ g + -1 + 1",
  "y ~ x - (g - 1)", "y ~ g/h/x", "y ~ (g + h)/x", "y ~ 0 + x:g + x:h", "y ~ g:h", "y ~ 0 + g:h",
  "y ~ g * h * b - g:h", "y ~ x + I(2 * x) + z", "y ~ poly(x, 3) + x + I(x^2) + v",
  "y ~ log(x) + log(z) + log(x * z)", "y ~ x + bs(x, df = 4)", "y ~ k + factor(k)",
  "y ~ bs(v, df = 9)", "y ~ ns(v, df = 7)", "y ~ 0 + bs(x, df = 5, intercept = TRUE)",
  "y ~ bs(x, df = 5, Boundary.knots = c(2, 8))", "y ~ ns(x, df = 3, Boundary.knots = c(2, 8))",
  "y ~ bs(x, knots = c(5, 5))", "y ~ 1 + offset(x) + offset(log(x))", "I(y > 2) ~ x + g", "y ~ poly(z, 12)",
  "y ~ factor(g, levels = c('west', 'east', 'north'))", "y ~ (g + h + b)^3", "y ~ x ** 2 + g",
  "y ~ x + pmax(x - 5, 0) + pmin(v, k)"
)

probe <- cos(1:n)
describe <- function(formula) {
  fit <- suppressWarnings(lm(as.formula(formula), data))
  design <- model.matrix(fit)
  if (!ncol(design) %in% 1:40) return(NULL)
  rows <- as.integer(rownames(design))
  # R has no certain answer near the threshold of its rank test, or on a nearly singular design.
  kept <- scale(design[, !is.na(coef(fit)), drop = FALSE], center = FALSE)
  if (qr(design, tol = 1e-11)$rank != fit$rank || kappa(kept, exact = TRUE) > 1e8) return(NULL)
  slopes <- attr(design, "assign") > 0
  list(
    formula = formula,
    # A natural spline has R's curve, and not its columns.
    probes = if (!grepl("ns(", formula, fixed = TRUE)) I(unname(c(probe[rows] %*% design))[slopes]),
    dropped = I(unname(which(is.na(coef(fit)))) - 1),
    rank = fit$rank,
    fitted = sum(probe[rows] * fitted(fit))
  )
}
cases <- Filter(Negate(is.null), lapply(unique(c(written, generated)), describe))
json <- function(value) jsonlite::toJSON(value, auto_unbox = TRUE, digits = I(13), na = "null", null = "null")
writeLines(c(
  sprintf('{"data": %s,', json(as.list(data))), '"cases": [',
  paste(sapply(cases, json), collapse = ",\n"), "]}"
), "formulas.json")
