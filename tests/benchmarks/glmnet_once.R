# Prints the CPU seconds of one cv.glmnet on nine tenths of the samples, its score on the rest, and
# its gene count. The arguments are those of glmnet.R, and then the number of outcome columns: 1 for
# classes, and 2 for a time and an event. A fourth argument overrides the number of training samples.
suppressMessages(library(glmnet))
args <- commandArgs(TRUE)
values <- matrix(readBin(args[1], "double", file.size(args[1]) / 8), as.integer(args[2]), byrow = TRUE)
is_survival <- args[3] == "2"
train <- seq_len(nrow(values)) <= if (is.na(args[4])) 0.9 * nrow(values) else as.integer(args[4])
X <- values[, -seq_len(as.integer(args[3]))]
y <- if (is_survival) survival::Surv(values[, 1], values[, 2]) else factor(values[, 1])
family <- if (is_survival) "cox" else if (nlevels(y) == 2) "binomial" else "multinomial"
X_train <- X[train, ]
set.seed(0)
# With the default ratio of 0.01, the end of a Cox path takes minutes.
ratio <- if (is_survival) 0.05 else 0.01
times <- system.time(fit <- cv.glmnet(
  X_train, y[train], family = family, alpha = 0.5, nfolds = 5, nlambda = 30, lambda.min.ratio = ratio
))
predictions <- predict(fit, X[!train, ], s = "lambda.min", type = if (is_survival) "link" else "class")
score <- if (is_survival) Cindex(predictions, y[!train]) else mean(predictions == y[!train])
weights <- predict(fit, s = "lambda.min", type = "nonzero")
cat(times[["user.self"]] + times[["sys.self"]], score, length(unique(unlist(weights))))
