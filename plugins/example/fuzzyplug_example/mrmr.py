"""A greedy filter that stops after n_genes genes."""

import numpy as np

import fuzzyplug as fp


def mrmr(X: fp.Floats, y: fp.Ints, n_genes: int = 100) -> fp.Floats:
    """Greedily maximise the ratio of relevance to mean correlation with the selected genes."""
    relevance = fp.default_registry().load("filter", "bw")(X, y)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    scores, redundancy = np.zeros(X.shape[1]), np.full(X.shape[1], 1e-3)
    for score in range(min(n_genes, X.shape[1]), 0, -1):
        best = np.where(scores > 0, -np.inf, relevance / redundancy).argmax()
        scores[best] = score
        redundancy += np.abs(Z[:, best] @ Z) / len(Z)
    return scores
