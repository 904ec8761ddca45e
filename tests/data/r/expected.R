# Writes data sets that come with R, and what lm makes of them. Run it here: Rscript expected.R
library(splines)
library(sandwich)
case <- function(name, formula, ..., data = get(name)) list(name = name, formula = formula, data = as.data.frame(data), ...)
cases <- list(
  case("airquality", "log(Ozone) ~ Solar.R + poly(Temp, 2) + Wind * factor(Month)"),
  case("anscombe", "y2 ~ x2 + I(x2^2) + x1"),
  case("attenu", "log10(accel) ~ mag + log10(dist)", cluster = "event"),
  case("attitude", "rating ~ ."),
  case("cars", "dist ~ 0 + speed + I(speed^2)", errors = "hc3"),
  case("ChickWeight", "log(weight) ~ Time * factor(Diet)", cluster = "Chick"),
  case("chickwts", "weight ~ feed - 1"),
  case("CO2", "uptake ~ Type * Treatment + log(conc) + Plant"),
  case("DNase", "density ~ ns(log(conc), df = 3) + factor(Run)"),
  case("esoph", "I(ncases/(ncases + ncontrols)) ~ agegp + alcgp + tobgp"),
  case("faithful", "eruptions ~ bs(waiting, df = 6)", errors = "hc1"),
  case("Formaldehyde", "optden ~ carb", weights = "carb"),
  case("freeny", "y ~ . - lag.quarterly.revenue"),
  case("InsectSprays", "sqrt(count) ~ relevel(factor(spray), ref = 'C')"),
  case("iris", "Sepal.Length ~ Species/Petal.Length + Sepal.Width"),
  case("LifeCycleSavings", "sr ~ (pop15 + pop75 + dpi)^2 + ddpi", errors = "hc0"),
  case("Loblolly", "height ~ poly(age, 3) + factor(Seed)"),
  case("longley", "Employed ~ ."),
  case("mtcars", "mpg ~ scale(wt) * factor(cyl) + I(hp > 120)", weights = "disp"),
  case("npk", "yield ~ factor(block) + factor(N) * factor(P) * factor(K)"),
  case("Puromycin", "I(1/rate) ~ I(1/conc):state + state"),
  case("stackloss", "stack.loss ~ Air.Flow + Water.Temp + offset(Acid.Conc./10)"),
  case("swiss", "scale(Fertility) ~ scale(Agriculture) + scale(Education)", errors = "hc2"),
  case("ToothGrowth", "len ~ supp * factor(dose)"),
  case("trees", "log(Volume) ~ log(Girth) + log(Height)"),
  case("warpbreaks", "breaks ~ wool * tension")
)
invisible(Sys.setlocale("LC_COLLATE", "C"))
describe <- function(own) {
  file <- paste0(own$name, ".csv")
  write.csv(own$data, file)
  data <- read.csv(file)[-1]
  weights <- if (!is.null(own$weights)) data[[own$weights]]
  fit <- do.call(lm, list(as.formula(own$formula), data, weights = weights))
  covariance <- if (!is.null(own$cluster)) {
    vcovCL(fit, data[[own$cluster]], type = "HC1")
  } else if (!is.null(own$errors)) {
    vcovHC(fit, toupper(own$errors))
  } else {
    vcov(fit)
  }
  options <- unlist(own[intersect(names(own), c("cluster", "errors", "weights"))])
  has_columns <- !grepl("ns(", own$formula, fixed = TRUE)
  predicted <- function(interval) {
    unname(suppressWarnings(predict(fit, data, interval = interval, level = 0.9)))[1:3, ]
  }
  list(
    file = file,
    formula = own$formula,
    options = I(as.character(sprintf("--%s=%s", names(options), options))),
    fit = list(
      coefficients = if (has_columns) unname(coef(fit)),
      std_errors = if (has_columns) unname(sqrt(diag(covariance))[names(coef(fit))]),
      nobs = nobs(fit),
      df_residual = fit$df.residual,
      noise_sd = sigma(fit),
      r_squared = if (is.null(fit$offset)) summary(fit)$r.squared,
      log_likelihood = c(logLik(fit)),
      dropped_rows = I(as.integer(fit$na.action) - 1)
    ),
    predict = list(
      mean = predicted("confidence")[, 1],
      mean_low = if (is.null(options)) predicted("confidence")[, 2],
      high = if (is.null(options)) predicted("prediction")[, 3]
    )
  )
}
json <- function(own) {
  jsonlite::toJSON(describe(own), auto_unbox = TRUE, digits = I(13), na = "null", null = "null")
}
writeLines(c("[", paste(sapply(cases, json), collapse = ",\n"), "]"), "expected.json")
