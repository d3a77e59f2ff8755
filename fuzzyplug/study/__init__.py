"""A study: pipelines compared on the same folds, and a corrected estimate for the best."""
