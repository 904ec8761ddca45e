# Times smooths and random effects beside mgcv and lme4, in turns, with the data in memory.
# From the project's root: cargo build --release -p linreg-cli && Rscript benches/additive.R

suppressMessages({
  library(lme4)
  library(mgcv)
})
command <- Sys.getenv("LINREG", "target/release/linreg")
set.seed(1)

# Prints the least time of each side over some rounds, and the peer's over ours.
race <- function(task, data, formula, rounds, peer) {
  file <- tempfile(fileext = ".csv")
  write.csv(data, file, row.names = FALSE)
  ours <- function() {
    arguments <- c("fit", file, shQuote(formula), "--in-memory", "--format=json")
    jsonlite::fromJSON(system2(command, arguments, stdout = TRUE))$seconds$fit
  }
  times <- replicate(rounds, c(system.time(peer())[["elapsed"]], min(replicate(3, ours()))))
  least <- 1000 * apply(times, 1, min)
  cat(sprintf("%-44s peer %8.0f ms, linreg %7.1f ms: %5.1f times\n", task, least[1], least[2], least[1] / least[2]))
}

curves <- function(rows) {
  data <- data.frame(a = runif(rows), b = runif(rows), c = runif(rows), d = runif(rows))
  truth <- with(data, 2 * sin(pi * a) + exp(2 * b) + 0.2 * c^11 * (10 * (1 - c))^6 + 1e4 * c^3 * (1 - c)^10)
  cbind(data, y = truth + rnorm(rows, sd = 2))
}
given <- "y ~ s(a, k = 20) + s(b, k = 20) + s(c, k = 20) + s(d, k = 20)"
chosen <- "y ~ s(a) + s(b) + s(c) + s(d)"
theirs <- as.formula(gsub("k = 20", "k = 20, bs = 'cr'", given))
few <- curves(2000)
many <- curves(1e6)
race("four smooths, 2,000 rows", few, given, 5, function() gam(theirs, data = few, method = "REML"))
race("the same, with no k given to us", few, chosen, 5, function() gam(theirs, data = few, method = "REML"))
race("four smooths, 1e6 rows", many, given, 2, function() bam(theirs, data = many, discrete = TRUE, nthreads = 2))
race("the same, with no k given to us", many, chosen, 2, function() bam(theirs, data = many, discrete = TRUE, nthreads = 2))

quick <- lmerControl(calc.derivs = FALSE)
people <- data.frame(matrix(rnorm(1e7), ncol = 10), g = sample(1e5, 1e6, TRUE))
people$y <- rowSums(people[1:10]) + rnorm(1e5)[people$g] + rnorm(1e5, sd = 0.5)[people$g] * people$X1 + rnorm(1e6)
columns <- paste("y ~", paste0("X", 1:10, collapse = " + "))
for (term in c("(1 | g)", "(X1 | g)")) {
  formula <- paste(columns, "+", term)
  race(paste("1e6 x 10, 100,000 groups,", term), people, formula, 1, function() lmer(formula, people, control = quick))
}
formula <- "y ~ factor(dept) * service + (1 | s) + (1 | d)"
ratings <- read.csv("tests/data/additive/InstEval.csv.gz")
race("InstEval", ratings, formula, 2, function() lmer(formula, ratings, control = quick))
