# Writes expected.json: some real data, and glmnet's paths on them with its tolerances tightened.
# Run `Rscript expected.R` here.

suppressMessages({
  library(glmnet)
  library(MASS)
})
glmnet.control(epsnr = 1e-14, mxitnr = 1000, fdev = 0, devmax = 1, pmin = 1e-15)

case <- function(name, family, theirs, formula, data, weights = rep(1, nrow(data)), offset = NULL) {
  x <- model.matrix(formula, data)[, -1]
  y <- as.numeric(model.response(model.frame(formula, data)))
  response <- if (identical(theirs, "binomial")) cbind(1 - y, y) else y
  path <- function(alpha) {
    fit <- function(...) glmnet(x, response, theirs, weights, offset, alpha, thresh = 1e-22, maxit = 1e8, ...)
    largest <- fit(nlambda = 3, lambda.min.ratio = 0.5)$lambda[2] * sqrt(2)
    lambdas <- largest * c(0.9, 0.5, 0.2, 0.05, 0.01) * if (alpha == 0) 0.01 else 1
    coefficients <- unname(t(as.matrix(coef(fit(lambda = lambdas)))))
    list(ratio = alpha, largest = largest, lambdas = lambdas, coefficients = coefficients)
  }
  offset_or_zeros <- if (is.null(offset)) 0 * y else offset
  list(name = name, family = family, x = c(t(x)), y = y, weights = weights, offset = offset_or_zeros, paths = lapply(c(1, 0.5, 0), path))
}

trials <- esoph$ncases + esoph$ncontrols
births <- I(low == 1) ~ age + lwt + factor(race) + smoke + ptl + ht + ui + ftv
cases <- list(
  case("Pima.tr", "logit", "binomial", I(type == "Yes") ~ ., Pima.tr),
  case("esoph", "logit", "binomial", I(ncases / (ncases + ncontrols)) ~ as.integer(agegp) * as.integer(alcgp) + as.integer(tobgp), esoph, trials),
  case("mtcars, wide", "logit", "binomial", am ~ .^2, mtcars),
  case("birthwt", "probit", binomial("probit"), births, birthwt),
  case("Insurance", "poisson", "poisson", Claims ~ District + as.integer(Group) + as.integer(Age), Insurance, offset = log(Insurance$Holders)),
  case("quine", "negative binomial", negative.binomial(1.5), Days ~ ., quine),
  case("Cars93", "gamma", Gamma("log"), Price ~ MPG.city + EngineSize + Horsepower + Weight + Origin + Length, Cars93)
)
jsonlite::write_json(cases, "expected.json", digits = I(17), auto_unbox = TRUE)
