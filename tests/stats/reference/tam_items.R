# Reference values for the item analysis: simulated pupils, with one miskeyed item and one that is pure noise.
# In this folder, with conda-forge's r-tam and r-mass: Rscript tam_items.R
set.seed(2)
slope <- c(rep(1, 10), -1, 0, 2)
difficulty <- c(seq(-2, 2, length.out = 10), -1, 0, 0.5)
ability <- rnorm(250, sd = 1.3)
full <- sapply(seq_along(slope), function(i) rbinom(250, 1, plogis(slope[i] * (ability - difficulty[i]))))
colnames(full) <- sprintf("i%02d", seq_along(slope))
write.csv(full, "tam_items_answers.csv", row.names = FALSE, quote = FALSE)
# The same answers, with every third cell of each row and column missing.
holes <- replace(full, (row(full) + col(full)) %% 3 == 0, NA)

analyse <- function(wide, design) {
  fit <- TAM::tam.mml(wide, verbose = FALSE, control = list(
    nodes = seq(-8, 8, length.out = 81), conv = 1e-7, convD = 1e-8, maxiter = 5000))
  squares <- TAM::msq.itemfit(fit)$itemfit
  rest <- sapply(seq_len(ncol(wide)), function(i) cor(wide[, i], rowSums(wide[, -i])))
  data.frame(design, item_id = colnames(wide), round(cbind(
    discrimination = rest, infit = squares$Infit, outfit = squares$Outfit, reliability = fit$EAP.rel,
    ability = fit$person$EAP[seq_along(rest)], ability_se = fit$person$SD.EAP[seq_along(rest)]), 5),
    version = format(packageVersion("TAM")))
}
# `ability` and `ability_se` are those of the first pupils, one in each row.
write.csv(rbind(analyse(full, "full"), analyse(holes, "holes")), "tam_items_fit.csv", row.names = FALSE, quote = FALSE)
