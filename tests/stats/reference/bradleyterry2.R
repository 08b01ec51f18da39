# Reference values for the pairwise fits: a simulated judge, fitted by BradleyTerry2.
# In this folder, with conda-forge's r-bradleyterry2: Rscript bradleyterry2.R
library(BradleyTerry2)
set.seed(2)
ids <- sprintf("i%02d", 1:16)
truth <- rnorm(length(ids), sd = 0.8)
pair <- t(apply(combn(length(ids), 2), 2, sample))
soft <- round(plogis(truth[pair[, 1]] - truth[pair[, 2]] + 0.6 + rnorm(nrow(pair))), 6)
pairs <- data.frame(first = factor(ids[pair[, 1]], ids), second = factor(ids[pair[, 2]], ids),
                    soft = soft, hard = rbinom(length(soft), 1, soft))
write.csv(pairs, "bradleyterry2_pairs.csv", row.names = FALSE, quote = FALSE)

reference <- function(decision, position) {
  won <- pairs[[decision]]
  one <- data.frame(item = pairs$first, is_first = 1)
  two <- data.frame(item = pairs$second, is_first = 0)
  model <- if (position) ~ item + is_first else ~ item
  fit <- suppressWarnings(BTm(cbind(won, 1 - won), one, two, model, id = "item", epsilon = 1e-14))
  # From "the first item is zero" to "the mean is zero".
  centre <- (diag(length(ids)) - 1 / length(ids))[, -1]
  item <- seq_len(length(ids) - 1)
  data.frame(decision, position, item_id = ids, score = round(c(centre %*% coef(fit)[item]), 7),
             se = round(sqrt(diag(centre %*% vcov(fit)[item, item] %*% t(centre))), 7),
             effect = if (position) round(coef(fit)[["is_first"]], 7) else 0,
             effect_se = if (position) round(sqrt(vcov(fit)["is_first", "is_first"]), 7) else NA,
             version = format(packageVersion("BradleyTerry2")))
}
write.csv(rbind(reference("soft", FALSE), reference("hard", FALSE), reference("soft", TRUE)),
          "bradleyterry2_fit.csv", row.names = FALSE, quote = FALSE)
