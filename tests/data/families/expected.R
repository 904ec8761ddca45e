# Writes the data sets in this folder, and what R makes of them with its tolerances tightened.
# Run it here with `Rscript expected.R`.

suppressMessages({
  library(MASS)
  library(sandwich)
})

from <- function(name, package, columns = TRUE) {
  data <- as.data.frame(get(data(list = name, package = package, envir = environment())))[columns]
  write.csv(data, paste0(name, ".csv"), row.names = FALSE)
  data <- read.csv(paste0(name, ".csv"))
  for (text in names(Filter(is.character, data))) {
    data[[text]] <- factor(data[[text]], sort(unique(data[[text]]), method = "radix"))
  }
  structure(data, file = paste0(name, ".csv"))
}
control <- glm.control(epsilon = 1e-15, maxit = 500)

# R takes its errors from the step before its last, so each fit is started again from its own end.
converged <- function(formula, family, data, start = NULL) {
  for (turn in 1:30) {
    arguments <- list(formula, family, data, weights = data$.w, start = start, control = control)
    fit <- suppressWarnings(do.call(glm, arguments))
    start <- replace(coef(fit), is.na(coef(fit)), 0)
  }
  fit
}

# An end of a profile interval, by refitting with the coefficient as an offset.
profile_end <- function(fit, j, side) {
  x <- model.matrix(fit)
  critical <- if (summary(fit)$dispersion == 1) qnorm(0.975) else qt(0.975, fit$df.residual)
  excess <- function(value) {
    offset <- value * x[, j] + if (is.null(fit$offset)) 0 else fit$offset
    held <- glm.fit(x[, -j, drop = FALSE], fit$y, fit$prior.weights, etastart = fit$linear.predictors,
      offset = offset, family = fit$family, control = control)
    (held$deviance - fit$deviance) / summary(fit)$dispersion - critical^2
  }
  ends <- coef(fit)[j] + side * sqrt(vcov(fit)[j, j]) * c(1, 4)
  suppressWarnings(uniroot(excess, ends, tol = 1e-13)$root)
}

case <- function(data, formula, name, link, weights = NULL, start = NULL, cluster = NULL, profiles = FALSE) {
  data$.w <- if (is.null(weights)) 1 else data[[weights]]
  theta <- if (name == "negative-binomial") {
    glm.nb(as.formula(formula), data, control = glm.control(1e-13, 200))
  }
  family <- switch(name,
    "negative-binomial" = negative.binomial(theta$theta),
    gamma = Gamma(link), tweedie = statmod::tweedie(1.5, 0), "inverse-gaussian" = inverse.gaussian(link),
    get(name)(link)
  )
  fit <- converged(as.formula(formula), family, data, start)
  dispersion <- if (is.null(theta)) summary(fit)$dispersion else 1
  errors <- function(covariance) I(unname(sqrt(diag(covariance))))
  first <- function(values) I(unname(head(values, 12)))
  link_errors <- predict(fit, se.fit = TRUE, dispersion = dispersion)$se.fit
  has_likelihood <- name %in% c("binomial", "poisson", "gamma", "negative-binomial")
  list(
    file = attr(data, "file"), formula = formula, family = name, link = link, weights = weights,
    coefficients = I(unname(coef(fit))), std_errors = errors(vcov(fit, dispersion = dispersion)),
    p_values = I(unname(coef(summary(fit, dispersion = if (!is.null(theta)) 1))[, 4])),
    deviance = fit$deviance, null_deviance = fit$null.deviance, dispersion = dispersion,
    aic = if (has_likelihood) fit$aic + 2 * !is.null(theta), theta = I(as.numeric(c(theta$theta, theta$SE.theta))),
    hc0 = errors(vcovHC(fit, "HC0")), hc3 = errors(vcovHC(fit, "HC3")), cluster = cluster,
    clustered = if (!is.null(cluster)) errors(vcovCL(fit, data[[cluster]], type = "HC1")),
    fitted = first(fitted(fit)), link_errors = first(link_errors), leverages = first(hatvalues(fit)),
    residuals = lapply(c("deviance", "pearson", "working"), function(kind) first(residuals(fit, kind))),
    influence = if (is.null(theta) && !startsWith(name, "quasi")) {
      list(first(rstandard(fit)), first(rstudent(fit)), first(cooks.distance(fit)))
    },
    profile = if (profiles) lapply(seq_along(coef(fit)), function(j) sapply(c(-1, 1), profile_end, fit = fit, j = j))
  )
}

birthwt <- from("birthwt", "MASS")
menarche <- from("menarche", "MASS")
esoph <- from("esoph", "datasets")
quine <- from("quine", "MASS")
ships <- from("ships", "MASS")
breaks <- from("warpbreaks", "datasets")
trees <- from("trees", "datasets")
epil <- from("epil", "MASS", c("y", "trt", "base", "age", "subject"))
ships <- structure(ships[ships$service > 0, ], file = "ships.csv")
write.csv(ships, "ships.csv", row.names = FALSE)
fits <- list(
  case(birthwt, "low ~ age + lwt + factor(race) + smoke + ht", "binomial", "logit", profiles = TRUE),
  case(birthwt, "low ~ age + lwt + smoke * ui", "binomial", "probit"),
  case(birthwt, "low ~ lwt + smoke", "binomial", "log", start = c(-1, 0, 0)),
  case(from("Pima.tr", "MASS"), "type ~ npreg + glu + bp + skin + bmi + ped + age", "binomial", "logit"),
  case(from("infert", "datasets"), "case ~ spontaneous + induced + education", "binomial", "cloglog", cluster = "stratum"),
  case(from("bacteria", "MASS"), "y ~ trt + I(week > 2)", "binomial", "logit", cluster = "ID"),
  case(from("Melanoma", "MASS"), "I(status == 1) ~ log(thickness) + ulcer + sex + year", "binomial", "logit"),
  case(from("mtcars", "datasets"), "am ~ hp + wt", "binomial", "logit", profiles = TRUE),
  case(menarche, "cbind(Menarche, Total - Menarche) ~ Age", "binomial", "probit", profiles = TRUE),
  case(menarche, "I(Menarche / Total) ~ poly(Age, 3)", "binomial", "logit", weights = "Total"),
  case(esoph, "cbind(ncases, ncontrols) ~ agegp + tobgp + alcgp", "binomial", "logit"),
  case(esoph, "cbind(ncases, ncontrols) ~ agegp + alcgp", "quasibinomial", "logit"),
  case(from("snails", "MASS"), "cbind(Deaths, N - Deaths) ~ Species + Exposure + Rel.Hum + Temp", "binomial", "cloglog"),
  case(breaks, "breaks ~ wool * tension", "poisson", "log"),
  case(breaks, "breaks ~ wool + tension", "poisson", "identity"),
  case(breaks, "breaks ~ wool + tension", "quasipoisson", "log", profiles = TRUE),
  case(from("Insurance", "MASS"), "Claims ~ factor(District) + Group + Age + offset(log(Holders))", "poisson", "log"),
  case(ships, "incidents ~ type + factor(year) + period + offset(log(service))", "poisson", "log", profiles = TRUE),
  case(from("InsectSprays", "datasets"), "count ~ 0 + spray", "poisson", "log"),
  case(epil, "y ~ trt * log(base) + log(age)", "poisson", "log", cluster = "subject"),
  case(epil, "y ~ trt + log(base)", "negative-binomial", "log"),
  case(quine, "Days ~ Eth + Sex + Age + Lrn", "negative-binomial", "log"),
  case(quine, "Days ~ Eth + Sex + Age + Lrn", "tweedie", "log"),
  case(trees, "Volume ~ log(Girth) + log(Height)", "gamma", "log", profiles = TRUE),
  case(trees, "Volume ~ Girth + Height", "gamma", "inverse"),
  case(trees, "Volume ~ log(Girth)", "inverse-gaussian", "log"),
  case(from("cats", "MASS"), "Hwt ~ Bwt + Sex", "gamma", "identity"),
  case(from("leuk", "MASS"), "time ~ ag + log(wbc)", "gamma", "log")
)

# Multinomial fits are checked by the equivalent Poisson model, with an intercept for each row.
classes <- function(data, formula, counts = NULL) {
  frame <- model.frame(as.formula(formula), data)
  x <- model.matrix(as.formula(formula), frame)
  y <- factor(frame[[1]])
  w <- if (is.null(counts)) rep(1, nrow(x)) else data[[counts]]
  others <- diag(nlevels(y))[, -1]
  outcomes <- c(outer(y, levels(y), "=="))
  design <- cbind(others %x% x, rep(1, nlevels(y)) %x% diag(nrow(x)))
  fit <- converged(y ~ 0 + x, poisson(), list(y = 1 * outcomes, x = design, .w = rep(w, nlevels(y))))
  own <- seq_len(ncol(x) * ncol(others))
  # The scores of a row's classes are summed, and its own intercept adds nothing to their sum.
  scores <- rowsum(estfun(fit), rep(seq_len(nrow(x)), nlevels(y))) / sqrt(w)
  robust <- vcov(fit) %*% crossprod(scores) %*% vcov(fit)
  list(
    file = attr(data, "file"), formula = formula, counts = counts, coefficients = unname(coef(fit)[own]),
    std_errors = unname(sqrt(diag(vcov(fit)))[own]), hc0 = unname(sqrt(diag(robust))[own]),
    deviance = fit$deviance, first_row = matrix(fitted(fit), nrow(x))[1, ]
  )
}
multinomial <- list(
  classes(from("housing", "MASS"), "Sat ~ Infl + Type + Cont", "Freq"),
  classes(from("iris", "datasets"), "Species ~ Sepal.Width"),
  classes(birthwt, "race ~ age + lwt + smoke")
)

# Firth's estimate is found by maximising its definition with a general optimiser.
firth <- function(data, formula) {
  frame <- model.frame(as.formula(formula), data)
  x <- model.matrix(as.formula(formula), frame)
  y <- as.numeric(frame[[1]])
  score <- function(b) {
    p <- plogis(drop(x %*% b))
    drop(crossprod(x, y - p + hat(x * sqrt(p * (1 - p)), FALSE) * (0.5 - p)))
  }
  penalised <- function(b) {
    p <- plogis(drop(x %*% b))
    sum(dbinom(y, 1, p, log = TRUE)) + determinant(crossprod(x * sqrt(p * (1 - p))))$modulus / 2
  }
  b <- optim(rep(0, ncol(x)), penalised, score, method = "BFGS", control = list(fnscale = -1, maxit = 5000))$par
  for (turn in 1:30) b <- b - solve(optimHess(b, penalised, score, control = list(ndeps = rep(1e-6, ncol(x)))), score(b))
  p <- plogis(drop(x %*% b))
  list(
    file = attr(data, "file"), formula = formula, coefficients = unname(b),
    std_errors = unname(sqrt(diag(solve(crossprod(x * sqrt(p * (1 - p)))))))
  )
}
corrected <- list(
  firth(from("mtcars", "datasets"), "am ~ factor(gear) + wt"),
  firth(from("iris", "datasets"), "I(Species == 'setosa') ~ Petal.Length"),
  firth(birthwt, "low ~ smoke + factor(ptl)")
)

all <- list(fits = fits, multinomial = multinomial, firth = corrected)
writeLines(jsonlite::toJSON(all, auto_unbox = TRUE, digits = I(15), null = "null", na = "null"), "expected.json")
