# Loads a log, says "ready", then fits it with TAM once for each line of input.
suppressMessages(library(TAM))
answers <- read.csv(commandArgs(trailingOnly = TRUE))
wide <- matrix(NA_integer_, max(answers$session_id) + 1, max(answers$item_id) + 1)
wide[cbind(answers$session_id, answers$item_id) + 1] <- answers$correct
colnames(wide) <- paste0("i", seq_len(ncol(wide)))
weight <- numeric(nrow(wide))
weight[answers$session_id + 1] <- answers$weight

input <- file("stdin", "r")
cat("ready\n")
while (length(readLines(input, 1))) {
  cat(tam.mml(wide, pweights = weight, verbose = FALSE)$xsi$xsi, "\n")
}
