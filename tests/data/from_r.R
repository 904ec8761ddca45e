# Writes two data sets that come with R, and what R's model.matrix makes of some formulas.
# Run it here: Rscript from_r.R
write.csv(data.frame(year = round(c(time(co2)), 6), co2 = c(co2)), "co2.csv", row.names = FALSE)
write.csv(npk, "npk.csv", row.names = FALSE, quote = FALSE)

grid <- expand.grid(g = factor(1:2), h = factor(1:3), k = factor(1:2), x = 1:2, z = 1:2)
terms <- c("g", "h", "x", "g:h", "x:g", "x:h", "x:z", "z:g", "h:k", "x:g:h", "g:h:k")
set.seed(1)
formulas <- unique(replicate(150, paste(
  c(sample(0:1, 1), sample(terms, sample(4, 1))),
  collapse = " + "
)))
columns <- function(formula) {
  paste(colnames(model.matrix(as.formula(paste("~", formula)), grid)), collapse = " ")
}
write.csv(
  data.frame(formula = formulas, columns = sapply(formulas, columns)),
  "codings.csv",
  row.names = FALSE
)
