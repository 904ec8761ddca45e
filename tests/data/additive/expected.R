# Writes the data sets in this folder, and what lme4, lmerTest and mgcv make of them.
# Run it here with `Rscript expected.R`.

suppressMessages({
  library(lmerTest)
  library(mgcv)
})

keep <- function(data, name) {
  write.csv(data, if (endsWith(name, ".gz")) gzfile(name) else name, row.names = FALSE)
  read.csv(name, stringsAsFactors = TRUE)
}
from <- function(name, package) get(data(list = name, package = package, envir = environment()))

# Mixed models. A case with a `step` leaves out each row whose square, counting from 0, is 1 modulo it.
control <- lmerControl(
  optimizer = "bobyqa", optCtrl = list(rhoend = 1e-11), check.conv.singular = "ignore",
  calc.derivs = FALSE
)
mixed_case <- function(file, data, formula, step, reml, weights = NULL) {
  if (step > 0) data <- droplevels(data[(seq_len(nrow(data)) - 1)^2 %% step != 1, ])
  data$.w <- if (is.null(weights)) 1 else data[[weights]]
  fitter <- if (nrow(data) < 5000) lmer else lme4::lmer
  arguments <- list(as.formula(formula), data, REML = reml, weights = data$.w, control = control)
  fit <- do.call(fitter, arguments)
  table <- coef(summary(fit))
  parts <- as.data.frame(VarCorr(fit))
  is_sd <- is.na(parts$var2) & parts$grp != "Residual"
  list(
    file = file, formula = formula, step = step, is_restricted = reml, weights = weights,
    coefficients = I(table[, 1]), std_errors = I(table[, 2]),
    dfs = if ("df" %in% colnames(table) && reml && !isSingular(fit)) I(table[, "df"]),
    std_devs = I(sort(parts$sdcor[is_sd])), correlations = I(parts$sdcor[!is.na(parts$var2)]),
    noise_sd = sigma(fit), deviance = -2 * as.numeric(logLik(fit)), fitted = I(head(fitted(fit), 20))
  )
}
sleep <- from("sleepstudy", "lme4")
sleep$w <- 1 + seq_len(nrow(sleep)) %% 4
sleep$week <- ifelse(sleep$Days < 5, "first", "second")
ratings <- from("InstEval", "lme4")[c("s", "d", "service", "dept", "y")]
sets <- list(
  list("Dyestuff.csv", from("Dyestuff", "lme4"), "Yield ~ 1 + (1 | Batch)"),
  list("Dyestuff2.csv", from("Dyestuff2", "lme4"), "Yield ~ 1 + (1 | Batch)"),
  list("Penicillin.csv", from("Penicillin", "lme4"), "diameter ~ (1 | plate) + (1 | sample)"),
  list("Pastes.csv", from("Pastes", "lme4")[1:3], "strength ~ (1 | batch/cask)"),
  list("sleepstudy.csv", sleep, c(
    "Reaction ~ Days + (Days | Subject)", "Reaction ~ Days + (1 | Subject) + (0 + Days | Subject)",
    "Reaction ~ Days + (Days || Subject)", "Reaction ~ Days + (Days + week | Subject)",
    "Reaction ~ 0 + week + (0 + week | Subject) + (1 | Days)"
  ))
)
mixed <- list()
for (set in sets) {
  data <- keep(set[[2]], set[[1]])
  for (formula in set[[3]]) for (step in c(0, 7)) for (reml in c(TRUE, FALSE)) {
    mixed <- c(mixed, list(mixed_case(set[[1]], data, formula, step, reml)))
  }
}
ratings <- keep(ratings, "InstEval.csv.gz")
by_lecturer <- "y ~ service + (1 | s) + (1 | d) + (1 | dept)"
mixed <- c(mixed, list(
  mixed_case("sleepstudy.csv", data, "Reaction ~ Days + (Days | Subject)", 0, TRUE, "w"),
  mixed_case("InstEval.csv.gz", ratings, by_lecturer, 7, TRUE),
  mixed_case("InstEval.csv.gz", ratings, "y ~ factor(dept) * service + (1 | s) + (1 | d)", 0, FALSE)
))

# Smooths of evenly spaced values, where mgcv's `cr` and `cc` bases are the same splines as ours.
set.seed(1)
even <- data.frame(x = rep(0:99, 3) / 99, z = sample(rep(0:59, 5)), month = sample(rep(0:11, 25)))
even$g <- sample(c("a", "b", "c"), 300, TRUE)
even$u <- round(rnorm(300), 3)
even$w <- 1 + seq_len(300) %% 3
even$y <- round(with(even, sin(7 * x) * (1 + (g == "b")) + (z / 40)^2 + cos(month * pi / 6) + u * x) +
  rnorm(300, sd = 0.4), 4)
even <- keep(even, "even.csv")
smooth_case <- function(ours, theirs, weights = NULL) {
  even$.w <- if (is.null(weights)) 1 else even[[weights]]
  fit <- gam(as.formula(theirs), data = even, weights = .w, method = "REML",
    knots = list(month = seq(0, 12, length.out = 9)), control = gam.control(newton = list(conv.tol = 1e-10)))
  table <- summary(fit)
  is_curve <- !grepl("^s\\(g\\)", rownames(table$s.table))
  list(
    formula = ours, weights = weights, coefficients = I(table$p.table[, 1]),
    std_errors = I(table$p.table[, 2]), effective_dofs = I(table$s.table[is_curve, 1]),
    noise_sd = sqrt(fit$reml.scale), fitted = I(head(fitted(fit), 20))
  )
}
smooths <- list(
  smooth_case("y ~ s(x, k = 12)", "y ~ s(x, k = 12, bs = 'cr')"),
  smooth_case("y ~ u + s(x, k = 12) + s(z, k = 6)", "y ~ u + s(x, k = 12, bs = 'cr') + s(z, k = 6, bs = 'cr')", "w"),
  smooth_case("y ~ s(x, k = 12) + s(month, k = 9, period = 12)", "y ~ s(x, k = 12, bs = 'cr') + s(month, k = 9, bs = 'cc')"),
  smooth_case("y ~ s(x, k = 12) + s(z, by = u, k = 6)", "y ~ s(x, k = 12, bs = 'cr') + s(z, by = u, k = 6, bs = 'cr')"),
  smooth_case("y ~ g + s(x, by = g, k = 12)", "y ~ g + s(x, by = g, k = 12, bs = 'cr')"),
  smooth_case("y ~ s(x, by = g, k = 12)", "y ~ s(x, by = g, k = 12, bs = 'cr')"),
  smooth_case("y ~ s(x, k = 12) + (1 | g)", "y ~ s(x, k = 12, bs = 'cr') + s(g, bs = 're')")
)

# Held-out errors over ten interleaved folds, for mgcv's default and for some larger k.
simulated <- function(rows, truth, noise) {
  data <- data.frame(x = round(runif(rows), 4), z = round(runif(rows), 4), g = sample(c("a", "b"), rows, TRUE))
  data$y <- round(with(data, eval(truth)) + rnorm(rows, sd = noise), 4)
  data
}
months <- data.frame(time = round(as.numeric(time(co2)), 4), month = as.numeric(cycle(co2)), co2 = as.numeric(co2))
curves <- list(
  list("mcycle.csv", from("mcycle", "MASS"), "accel ~ s(times)"),
  list("engel.csv", from("engel", "quantreg"), "foodexp ~ s(income)"),
  list("co2.csv", months, "co2 ~ s(time)"),
  list("co2.csv", months, "co2 ~ s(time) + s(month, period = 12)"),
  list("faithful.csv", faithful, "waiting ~ s(eruptions)"),
  list("ozone.csv", na.omit(airquality)[1:4], "log(Ozone) ~ s(Solar.R) + s(Wind) + s(Temp)"),
  list("Boston.csv", from("Boston", "MASS")[c("medv", "lstat", "rm", "crim")], "log(medv) ~ s(lstat) + s(rm) + s(crim)"),
  list("wiggly.csv", simulated(600, quote(sin(40 * x)), 0.3), "y ~ s(x)"),
  list("quick.csv", simulated(800, quote(sin(130 * x) + z), 0.4), "y ~ s(x) + s(z)"),
  list("levels.csv", simulated(400, quote(ifelse(g == "a", sin(6 * x), x^2)), 0.3), "y ~ g + s(x, by = g)"),
  list("surface.csv", simulated(700, quote(sin(7 * x) * cos(5 * z)), 0.3), "y ~ te(x, z)")
)
held_out <- lapply(curves, function(set) {
  data <- keep(set[[2]], set[[1]])
  is_surface <- grepl("te(", set[[3]], fixed = TRUE)
  error_at <- function(k) {
    first <- sub("((s|te)\\([^)]*)\\)", paste0("\\1, k = ", k, ")"), set[[3]])
    formula <- as.formula(sub("period = 12", "bs = 'cc', k = 12", first))
    fold <- (seq_len(nrow(data)) - 1) %% 10
    errors <- unlist(lapply(0:9, function(own) {
      fit <- gam(formula, data = data[fold != own, ], method = "REML", knots = list(month = c(0.5, 12.5)))
      eval(formula[[2]], data[fold == own, ]) - predict(fit, data[fold == own, ])
    }))
    sqrt(mean(errors^2))
  }
  ks <- if (is_surface) c(5, 8, 11) else c(10, 20, 40, 80, 160)
  errors <- sapply(ks, function(k) tryCatch(error_at(k), error = function(problem) NA))
  list(file = set[[1]], formula = set[[3]], default = errors[1], best = min(errors, na.rm = TRUE))
})

jsonlite::write_json(list(mixed = mixed, smooths = smooths, held_out = held_out), "expected.json",
  digits = 10, auto_unbox = TRUE, null = "null")
