# Prints the seconds and the balanced accuracy of 3 x 10-fold CV around cv.glmnet.
# Arguments: a file of doubles (per sample: the label, then the values), and the sample count.
suppressMessages(library(glmnet))
args <- commandArgs(TRUE)
values <- matrix(readBin(args[1], "double", file.size(args[1]) / 8), as.integer(args[2]), byrow = TRUE)
y <- values[, 1]
X <- values[, -1]
set.seed(0)
correct <- numeric(length(y))
seconds <- system.time(for (repetition in 1:3) {
  fold <- order(order(y, runif(length(y)))) %% 10
  for (k in 0:9) {
    fit <- cv.glmnet(X[fold != k, ], y[fold != k], family = "binomial", alpha = 0.5)
    predictions <- predict(fit, X[fold == k, ], s = "lambda.min", type = "class")
    correct[fold == k] <- correct[fold == k] + (predictions == y[fold == k]) / 3
  }
})[["elapsed"]]
cat(seconds, mean(tapply(correct, y, mean)))
