# Reference values for fit_rasch: simulated pupils, fitted by TAM with person weights 1/S.
# In this folder, with conda-forge's r-tam and r-mass: Rscript tam.R
set.seed(1)
difficulty <- seq(-2.5, 2.5, length.out = 24)
sessions <- sample(1:5, 150, replace = TRUE)
user <- rep(seq_along(sessions), sessions)
ability <- rnorm(length(sessions), sd = 1.4)[user]

wide <- matrix(NA, length(user), length(difficulty), dimnames = list(NULL, sprintf("i%02d", 1:24)))
for (s in seq_along(user)) {
  # Adaptive: items near the pupil's level are the likeliest to be shown.
  shown <- sample(24, sample(5:12, 1), prob = dnorm(difficulty, ability[s], 2))
  wide[s, shown] <- rbinom(length(shown), 1, plogis(ability[s] - difficulty[shown]))
}
cell <- which(!is.na(wide), arr.ind = TRUE)
write.csv(data.frame(user_id = user[cell[, 1]], session_id = sequence(sessions)[cell[, 1]],
                     item_id = colnames(wide)[cell[, 2]], correct = wide[cell]),
          "tam_log.csv", row.names = FALSE, quote = FALSE)

fit <- TAM::tam.mml(wide, pweights = 1 / sessions[user], verbose = FALSE, control = list(
  nodes = seq(-10, 10, length.out = 121), conv = 1e-8, convD = 1e-9, convM = 1e-8, maxiter = 5000))
write.csv(data.frame(item_id = colnames(wide), difficulty = round(fit$xsi$xsi, 6),
                     sigma = round(sqrt(fit$variance[1]), 6), version = format(packageVersion("TAM"))),
          "tam_fit.csv", row.names = FALSE, quote = FALSE)
