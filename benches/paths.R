# Times logistic lasso paths beside glmnet, in turns, on the values of λ that glmnet chooses.
# From the project's root: Rscript benches/paths.R

suppressMessages(library(glmnet))
suite <- Sys.getenv("LINREG_SUITE", "cargo test -q --release -p linreg-tests --test suite --")
set.seed(1)

# Neighbouring columns have this correlation, and 20 of them matter.
simulate <- function(rows, columns, correlation) {
  x <- matrix(rnorm(rows * columns), rows)
  for (j in 2:columns) x[, j] <- correlation * x[, j - 1] + sqrt(1 - correlation^2) * x[, j]
  list(x = x, y = rbinom(rows, 1, plogis(x[, sample(columns, 20)] %*% rnorm(20, sd = 0.5))))
}

# Prints the least time of each side over some rounds. glmnet runs at its default tolerance and at a
# tight one, and each is shown with the most by which its objective exceeds ours.
race <- function(rows, columns, correlation, rounds = 2) {
  data <- simulate(rows, columns, correlation)
  lambdas <- glmnet(data$x, data$y, "binomial")$lambda
  file <- tempfile()
  writeBin(c(rows, length(lambdas), lambdas, data$y, data$x), file)
  ours <- function(threads) {
    variables <- sprintf("RAYON_NUM_THREADS=%d LINREG_PATH=%s", threads, file)
    system(paste(variables, suite, "--ignored time_a_path"), ignore.stdout = TRUE)
    numbers <- readBin(paste0(file, ".out"), "double", 1 + (columns + 1) * length(lambdas))
    list(time = numbers[1], path = matrix(numbers[-1], columns + 1))
  }
  theirs <- function(thresh) {
    time <- system.time(fit <- glmnet(data$x, data$y, "binomial", lambda = lambdas, thresh = thresh))
    list(time = time[["elapsed"]], path = as.matrix(coef(fit)))
  }
  runs <- replicate(rounds, list(theirs(1e-7), theirs(1e-13), ours(1), ours(2)), simplify = FALSE)
  least <- 1000 * apply(sapply(runs, function(run) sapply(run, `[[`, "time")), 1, min)
  unlink(paste0(file, c("", ".out")))

  scales <- apply(data$x, 2, sd) * sqrt(1 - 1 / rows)
  some <- seq(2, length(lambdas), 7)
  objectives <- function(side) {
    path <- runs[[1]][[side]]$path[, some]
    linear <- sweep(data$x %*% path[-1, ], 2, path[1, ], "+")
    colMeans(log1p(exp(linear)) - data$y * linear) + lambdas[some] * colSums(abs(path[-1, ]) * scales)
  }
  excess <- sapply(1:2, function(side) max(objectives(side) / objectives(4) - 1))
  cat(sprintf(
    "%6d x %5d, correlation %.1f: glmnet %5.0f ms (%.0e), tight %5.0f ms (%.0e); linreg %4.0f ms on one thread, %4.0f ms on two\n",
    rows, columns, correlation, least[1], excess[1], least[2], excess[2], least[3], least[4]
  ))
}

for (shape in list(c(1e5, 100), c(500, 1e4), c(100, 2e4))) {
  for (correlation in c(0, 0.8)) race(shape[1], shape[2], correlation)
}
