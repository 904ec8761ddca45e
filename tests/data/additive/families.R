# Writes the data sets of additive models with a family, and what lme4 and mgcv make of them.
# Run it here with `Rscript families.R`.

suppressMessages({
  library(lme4)
  library(mgcv)
})

keep <- function(data, name) {
  write.csv(data, name, row.names = FALSE)
  structure(read.csv(name, stringsAsFactors = TRUE), file = name)
}
from <- function(name, package) get(data(list = name, package = package, envir = environment()))

herds <- from("cbpp", "lme4")
herds <- keep(with(herds, data.frame(
  herd, period = paste0("p", period), size, share = incidence / size, row = seq_along(size)
)), "cbpp.csv")
ticks <- keep(from("grouseticks", "lme4")[c("INDEX", "TICKS", "BROOD", "cHEIGHT", "YEAR", "LOCATION")], "grouseticks.csv")
seizures <- keep(from("epil", "MASS")[c("y", "trt", "base", "age", "subject", "period")], "epil.csv")
children <- keep(from("bacteria", "MASS")[c("y", "trt", "week", "ID")], "bacteria.csv")
answers <- from("VerbAgg", "lme4")
answers <- keep(answers[as.integer(answers$id) <= 60, c("r2", "Anger", "btype", "id", "item")], "VerbAgg.csv")
women <- keep(rbind(from("Pima.tr", "MASS"), from("Pima.te", "MASS"))[c("type", "glu", "bmi", "age")], "Pima.csv")
quakes <- keep(datasets::quakes[c("stations", "mag", "depth")], "quakes.csv")
ozone <- structure(read.csv("ozone.csv"), file = "ozone.csv")

# Mixed models, by Laplace's approximation. The errors are given the variances, as ours are.
control <- glmerControl(
  optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10, maxfun = 1e5), tolPwrss = 1e-13,
  check.conv.singular = "ignore", calc.derivs = FALSE
)
mixed_case <- function(data, formula, name, family, weights = NULL) {
  data$.w <- if (is.null(weights)) 1 else data[[weights]]
  fit_with <- function(family) {
    do.call(glmer, list(as.formula(formula), data, family, weights = data$.w, control = control))
  }
  theta <- NULL
  if (is.null(family)) {
    deviance <- function(log) -2 * as.numeric(logLik(fit_with(MASS::negative.binomial(exp(log)))))
    # The deviance is noisy in its last digits, so θ comes from a polynomial through its minimum.
    logs <- optimize(deviance, c(0, 4), tol = 1e-3)$minimum + seq(-0.1, 0.1, 0.025)
    curve <- lm(sapply(logs, deviance) ~ poly(logs, 4))
    theta <- exp(optimize(function(log) predict(curve, list(logs = log)), range(logs), tol = 1e-9)$minimum)
    family <- MASS::negative.binomial(theta)
  }
  fit <- fit_with(family)
  parts <- as.data.frame(VarCorr(fit))
  list(
    file = attr(data, "file"), formula = formula, family = name, weights = weights, theta = theta,
    coefficients = I(unname(fixef(fit))), std_errors = I(sqrt(diag(chol2inv(getME(fit, "RX"))))),
    std_devs = I(sort(parts$sdcor[is.na(parts$var2)])), correlations = I(parts$sdcor[!is.na(parts$var2)]),
    log_likelihood = as.numeric(logLik(fit)), fitted = I(unname(head(fitted(fit), 20)))
  )
}
mixed <- list(
  mixed_case(herds, "share ~ period + (1 | herd)", "binomial", binomial(), "size"),
  mixed_case(herds, "share ~ period + (1 | herd) + (1 | row)", "binomial", binomial(), "size"),
  mixed_case(herds, "share ~ period + (1 | herd)", "cloglog", binomial("cloglog"), "size"),
  mixed_case(children, "y ~ trt + week + (1 | ID)", "binomial", binomial()),
  mixed_case(children, "y ~ trt + week + (1 | ID)", "probit", binomial("probit")),
  mixed_case(answers, "r2 ~ scale(Anger) + btype + (1 | id) + (1 | item)", "binomial", binomial()),
  mixed_case(ticks, "TICKS ~ factor(YEAR) + scale(cHEIGHT) + (1 | BROOD) + (1 | INDEX) + (1 | LOCATION)", "poisson", poisson()),
  mixed_case(seizures, "y ~ trt + period + offset(log(base)) + (period | subject)", "poisson", poisson()),
  mixed_case(seizures, "y ~ trt + log(base) + (1 | subject)", "theta 5", MASS::negative.binomial(5)),
  mixed_case(seizures, "y ~ trt + scale(log(base)) + (1 | subject)", "negative binomial", NULL)
)

# Smooths by REML. mgcv's `cr` basis is the same natural spline as ours, on the same knots.
smooth_case <- function(data, formula, name, family, weights = NULL) {
  data$.w <- if (is.null(weights)) 1 else data[[weights]]
  theirs <- gsub("\\(1 \\| (\\w+)\\)", "s(factor_\\1, bs = 're')", gsub("k = (\\d+)", "k = \\1, bs = 'cr'", formula))
  for (column in names(data)) data[[paste0("factor_", column)]] <- factor(data[[column]])
  # The tolerance is the tightest at which gam converges.
  for (epsilon in 10^(-12:-8)) {
    fit <- suppressWarnings(gam(as.formula(theirs), family, data, weights = .w, method = "REML",
      control = gam.control(epsilon = epsilon, newton = list(conv.tol = 100 * epsilon), scale.est = "pearson")))
    if (fit$converged) break
  }
  stopifnot(fit$converged)
  table <- summary(fit)
  is_curve <- !grepl("factor_", rownames(table$s.table))
  list(
    file = attr(data, "file"), formula = formula, family = name, weights = weights,
    theta = if (name == "negative binomial") fit$family$getTheta(TRUE),
    coefficients = I(unname(table$p.table[, 1])), std_errors = I(unname(table$p.table[, 2])),
    effective_dofs = I(unname(table$s.table[is_curve, 1])), dispersion = fit$sig2,
    std_devs = I(unname(sqrt(fit$reml.scale / fit$sp[!is_curve]))),
    deviance = deviance(fit), fitted = I(unname(head(fitted(fit), 20)))
  )
}
smooths <- list(
  smooth_case(women, "type ~ s(glu, k = 8) + s(bmi, k = 8) + s(age, k = 8)", "binomial", binomial()),
  smooth_case(women, "type ~ glu + s(age, k = 8)", "probit", binomial("probit")),
  smooth_case(women, "type ~ glu + s(age, k = 8)", "quasi-binomial", quasibinomial()),
  smooth_case(children, "y ~ trt + s(week, k = 5) + (1 | ID)", "binomial", binomial()),
  smooth_case(quakes, "stations ~ s(mag, k = 8) + s(depth, k = 10)", "poisson", poisson()),
  smooth_case(quakes, "stations ~ s(mag, k = 8) + s(depth, k = 10)", "quasi-poisson", quasipoisson()),
  smooth_case(quakes, "stations ~ s(mag, k = 8) + s(depth, k = 10)", "negative binomial", nb()),
  smooth_case(seizures, "y ~ trt + s(age, k = 6) + offset(log(base)) + (1 | subject)", "theta 5", nb(theta = 5)),
  smooth_case(ozone, "Ozone ~ s(Wind, k = 8) + s(Temp, k = 8)", "gamma", Gamma("log")),
  smooth_case(ozone, "Ozone ~ s(Wind, k = 8)", "gamma", Gamma("log"), "Temp"),
  smooth_case(ozone, "Ozone ~ s(Wind, k = 8)", "inverse gamma", Gamma("inverse")),
  smooth_case(seizures, "y ~ trt + s(base, k = 6) + (1 | subject)", "tweedie", Tweedie(1.5))
)

jsonlite::write_json(list(mixed = mixed, smooths = smooths), "families.json",
  digits = 10, auto_unbox = TRUE, null = "null")
