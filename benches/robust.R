# Times quantile, Huber and MM regression beside quantreg, MASS and robustbase, in turns, with the
# data in memory. It then counts how often each MM fit withstands 40% of bad leverage points.
# From the project's root: cargo build --release -p linreg-cli && Rscript benches/robust.R

suppressMessages({
  library(MASS)
  library(quantreg)
  library(robustbase)
})
command <- Sys.getenv("LINREG", "target/release/linreg")
set.seed(1)

written <- function(x, y) {
  file <- tempfile(fileext = ".csv")
  write.csv(data.frame(round(x, 6), y = round(y, 6)), file, row.names = FALSE)
  file
}
ours <- function(file, options) {
  arguments <- c("fit", file, shQuote("y ~ ."), options, "--format=json")
  jsonlite::fromJSON(system2(command, arguments, stdout = TRUE))
}

# Prints the least time of each side over some rounds, and the peer's over ours. Our time includes
# the default standard errors. Each peer is given a matrix, and stops at its default tolerance.
race <- function(task, file, options, rounds, calls, peer) {
  theirs <- function() system.time(for (call in seq_len(calls)) peer())[["elapsed"]] / calls
  times <- replicate(rounds, c(theirs(), min(replicate(3, ours(file, options)$seconds$fit))))
  least <- 1000 * apply(times, 1, min)
  cat(sprintf("%-36s peer %8.1f ms, linreg %7.2f ms: %5.1f times\n", task, least[1], least[2], least[1] / least[2]))
}

for (shape in list(c(1e6, 20), c(1e4, 10))) {
  rows <- shape[1]
  x <- matrix(rnorm(rows * shape[2]), rows)
  y <- rowSums(x) + rt(rows, 3)
  file <- written(x, y)
  x <- cbind(1, x)
  calls <- if (rows > 1e5) 1 else 10
  name <- function(task) sprintf("%s, %g x %g", task, rows, shape[2])
  race(name("quantile 0.9"), file, "--model=quantile --quantile=0.9", 3, calls, function() suppressWarnings(rq.fit.pfn(x, y, 0.9)))
  race(name("Huber"), file, "--model=huber", 2, calls, function() rlm(x, y))
  race(name("MM"), file, "--model=mm", 1, calls, function() lmrob.fit(x, y, lmrob.control()))
}

# Slopes are 1 and the noise is standard normal. Bad rows are moved by 10 in a random direction of x
# and by -200 in y, and a fit has withstood them if no slope is off by 1.
for (columns in c(5, 10, 15, 20)) {
  rows <- 400
  bad <- seq_len(0.4 * rows)
  held <- replicate(20, {
    x <- matrix(rnorm(rows * columns), rows)
    y <- rowSums(x) + rnorm(rows)
    direction <- rnorm(columns)
    x[bad, ] <- sweep(x[bad, ], 2, 10 * direction / sqrt(sum(direction^2)), "+")
    y[bad] <- y[bad] - 200
    fits <- list(coef(suppressWarnings(lmrob(y ~ x))), ours(written(x, y), "--model=mm")$coefficients)
    sapply(fits, function(fit) all(abs(fit[-1] - 1) < 1))
  })
  cat(sprintf("%2d columns: lmrob withstands %2d of 20, linreg %2d\n", columns, sum(held[1, ]), sum(held[2, ])))
}
