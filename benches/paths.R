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

# Prints the least time of each side over some rounds, and how far glmnet's objective is above ours.
race <- function(rows, columns, correlation, rounds = 3) {
  data <- simulate(rows, columns, correlation)
  peer <- function() glmnet(data$x, data$y, "binomial")
  theirs <- peer()
  lambdas <- theirs$lambda
  file <- tempfile()
  writeBin(c(rows, length(lambdas), lambdas, data$y, data$x), file)
  ours <- function(threads) {
    variables <- sprintf("RAYON_NUM_THREADS=%d LINREG_PATH=%s", threads, file)
    system(paste(variables, suite, "--ignored time_a_path"), ignore.stdout = TRUE)
    readBin(paste0(file, ".out"), "double", 1 + (columns + 1) * length(lambdas))
  }
  times <- replicate(rounds, c(system.time(peer())[["elapsed"]], ours(1)[1], ours(2)[1]))
  least <- 1000 * apply(times, 1, min)

  scales <- apply(data$x, 2, sd) * sqrt(1 - 1 / rows)
  objective <- function(coefficients, l) {
    linear <- coefficients[1, l] + data$x %*% coefficients[-1, l]
    mean(log1p(exp(linear)) - data$y * linear) + lambdas[l] * sum(abs(coefficients[-1, l]) * scales)
  }
  found <- matrix(ours(2)[-1], columns + 1)
  excess <- sapply(seq(2, length(lambdas), 7), function(l) objective(as.matrix(coef(theirs)), l) / objective(found, l) - 1)
  cat(sprintf(
    "%7d x %5d, correlation %.1f, %3d values: glmnet %5.0f ms; linreg %5.0f ms on one thread (%.1f times), %5.0f ms on two (%.1f times); excess %.0e to %.0e\n",
    rows, columns, correlation, length(lambdas), least[1], least[2], least[1] / least[2], least[3], least[1] / least[3], min(excess), max(excess)
  ))
  unlink(paste0(file, c("", ".out")))
}

for (shape in list(c(1e5, 100), c(2e5, 20), c(500, 1e4), c(100, 2e4))) {
  for (correlation in c(0, 0.8)) race(shape[1], shape[2], correlation)
}
