"""Patient identity, and the groups of samples that cross-validation must not split."""
