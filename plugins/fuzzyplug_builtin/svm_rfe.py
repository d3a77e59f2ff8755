"""SVM-RFE (Guyon et al. 2002), which downdates the Gram matrix instead of recomputing it."""

from itertools import combinations

import numpy as np

from fuzzyplug import Floats, Labels, SettingError, svm_dual


def compute_svm_rfe_scores(X: Floats, y: Labels, step: float = 1, C: float = 1.0) -> Floats:
    """Score each standardised gene by its elimination order; the last eliminated scores highest.

    Each round drops the genes with the smallest squared weights, summed over the pairs of
    classes: ``step`` genes, or that fraction of the remaining genes if ``step`` is below 1.
    """
    if step <= 0 or C <= 0:
        raise SettingError(f"svm-rfe needs step and C above 0, not {step} and {C}.")
    X = np.asarray(X, dtype=float)
    codes = np.unique(y, return_inverse=True)[1]
    gene_indices = np.flatnonzero(np.ptp(X, axis=0) > 0)
    genes = X.T[gene_indices]
    genes = (genes - genes.mean(axis=1, keepdims=True)) / genes.std(axis=1, keepdims=True)
    gram = genes.T @ genes
    scores, active_count = np.zeros(X.shape[1]), len(gene_indices)
    binary_problems = []
    for first, second in combinations(range(codes.max() + 1), 2):
        rows = np.flatnonzero((codes == first) | (codes == second))
        binary_problems.append((rows, codes[rows] == second, np.full(len(rows), float(C))))
    dual_coef = np.zeros((len(binary_problems), len(X)))
    while active_count:
        for pair_coef, (rows, positive, costs) in zip(dual_coef, binary_problems, strict=True):
            pair_coef[rows] = svm_dual(gram.take(rows, 0).take(rows, 1), positive, costs)[0]
        weights = dual_coef @ genes[:active_count].T
        importance = np.einsum("ij,ij->j", weights, weights)
        count = min(active_count, max(1, int(step if step >= 1 else step * active_count)))
        dropped = importance.argsort()[:count] if count > 1 else importance.argmin(keepdims=True)
        scores[gene_indices[dropped]] = len(gene_indices) - active_count + 1 + np.arange(count)
        gram -= np.dot(genes[dropped].T, genes[dropped])
        for index in np.sort(dropped)[::-1]:
            active_count -= 1
            genes[index], gene_indices[index] = genes[active_count], gene_indices[active_count]
    return scores
