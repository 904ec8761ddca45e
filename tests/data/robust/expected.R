# Writes the data sets in this folder, and what quantreg, MASS and robustbase make of them.
# Run it here with `Rscript expected.R`.

suppressMessages({
  library(MASS)
  library(quantreg)
  library(robustbase)
})

from <- function(name, package) get(data(list = name, package = package, envir = environment()))
keep <- function(name, package, columns = TRUE) {
  write.csv(as.data.frame(from(name, package))[columns], paste0(name, ".csv"), row.names = FALSE)
  paste0(name, ".csv")
}

# Each set is a file, a formula, and perhaps a column of weights.
sets <- list(
  list("../r/stackloss.csv", "stack.loss ~ Air.Flow + Water.Temp + Acid.Conc."),
  list("../r/swiss.csv", "Fertility ~ Agriculture + Examination + Education + Catholic"),
  list("../r/LifeCycleSavings.csv", "sr ~ pop15 + pop75 + dpi + ddpi"),
  list("../r/LifeCycleSavings.csv", "sr ~ pop15 + dpi + ddpi", "pop75"),
  list("../r/mtcars.csv", "mpg ~ wt + hp + factor(am)"),
  list("../r/trees.csv", "log(Volume) ~ log(Girth) + log(Height)"),
  list("../r/iris.csv", "Sepal.Length ~ Petal.Length * Species + Sepal.Width"),
  list("../additive/engel.csv", "foodexp ~ income"),
  list(keep("Boston", "MASS", c("medv", "lstat", "rm", "crim", "ptratio", "dis", "chas")), "log(medv) ~ poly(lstat, 2) + rm + crim + ptratio + dis + chas"),
  list("../diabetes.csv", "progression ~ age + sex + bmi + bp + s1 + s2 + s3 + s4 + s5 + s6"),
  list(keep("hills", "MASS"), "time ~ dist + climb"),
  list(keep("phones", "MASS"), "calls ~ year"),
  list(keep("starsCYG", "robustbase"), "log.light ~ log.Te"),
  list(keep("coleman", "robustbase"), "Y ~ salaryP + fatherWc + sstatus + teacherSc + motherLev"),
  list(keep("salinity", "robustbase"), "Y ~ X1 + X2 + X3"),
  list(keep("education", "robustbase", -1), "Y ~ factor(Region) + X1 + X2 + X3")
)

tests_of <- function(table) list(coefficients = I(table[, 1]), std_errors = I(table[, 2]))

# Errors are given only where all three fits behind them are unique, so that they are defined.
quantile_case <- function(formula, data, tau) {
  is_unique <- TRUE
  note <- function(w) {
    if (grepl("nonunique", conditionMessage(w))) is_unique <<- FALSE
    invokeRestart("muffleWarning")
  }
  withCallingHandlers(warning = note, {
    fit <- rq(formula, tau, data, weights = .w)
    table <- tryCatch(coef(summary(fit, se = "nid")), error = function(e) NULL)
  })
  r <- model.response(model.frame(formula, data)) - model.matrix(formula, data) %*% coef(fit)
  case <- list(quantile = tau, loss = sum(data$.w * r * (tau - (r < 0))))
  if (is_unique && !is.null(table)) c(case, tests_of(table), list(p_values = I(table[, 4]))) else case
}

control <- lmrob.control(
  nResample = 5000, best.r.s = 20, k.max = 1e5, max.it = 1e5, maxit.scale = 1e5,
  refine.tol = 1e-13, rel.tol = 1e-13, scale.tol = 1e-14
)
# Where its finalists end at different minima, lmrob's errors can use the residuals of one that lost.
# It is therefore given the S-estimate, with that estimate's own residuals.
mm_fit <- function(formula, data) {
  x <- sqrt(data$.w) * model.matrix(formula, data)
  y <- sqrt(data$.w) * model.response(model.frame(formula, data))
  set.seed(1)
  start <- lmrob.S(x, y, control)
  start$residuals <- drop(y - x %*% start$coefficients)
  fit <- lmrob.fit(x, y, control, init = start)
  c(fit, list(table = cbind(fit$coefficients, sqrt(diag(fit$cov)))))
}

cases <- lapply(sets, function(set) {
  data <- read.csv(set[[1]], stringsAsFactors = TRUE)
  weights <- if (length(set) > 2) set[[3]]
  data$.w <- if (is.null(weights)) 1 else data[[weights]]
  formula <- as.formula(set[[2]])
  huber <- rlm(formula, data, weights = .w, acc = 1e-14, maxit = 1e5)
  mm <- mm_fit(formula, data)
  stopifnot(huber$converged, mm$converged)
  list(
    file = set[[1]], formula = set[[2]], weights = weights,
    quantiles = lapply(c(0.1, 0.27, 0.5, 0.9), function(tau) quantile_case(formula, data, tau)),
    huber = c(tests_of(coef(summary(huber))), list(scale = huber$s, weights = I(head(huber$w, 50)))),
    mm = c(tests_of(mm$table), list(scale = mm$scale, weights = I(unname(head(mm$rweights, 50)))))
  )
})
writeLines(jsonlite::toJSON(cases, digits = NA, auto_unbox = TRUE, null = "null"), "expected.json")
