"""Ridge models on many genes, and their distillation into a short ranking by forward selection.

``y`` is a continuous target, or samples x 2 with the time and the event indicator.
"""

from typing import Any

import numpy as np
from scipy.linalg import solve

from fuzzyplug.arrays import Floats, Ints, compute_gene_moments
from fuzzyplug.estimators.class_moments import ClassMoments
from fuzzyplug.estimators.working_response import compute_gradient, compute_penalty, get_clip_limit

POOL_SIZE = 1000  # genes of the ridge model; all genes scored no better on public cohorts
# The default ridge and shrinkage. Within a factor of three of these, the mean score on the public
# cohorts of the benchmarks varies by about one point.
REGRESSION_PENALTIES, SURVIVAL_PENALTIES = (0.1, 1.5), (1.0, 4.0)


def compute_association(X: Floats, y: Floats) -> Floats:
    """Return each gene's absolute correlation with the target, or with the martingale residuals."""
    return np.abs(_correlate(np.asarray(X, float), compute_gradient(np.asarray(y, float))[0])[0])


def rank_by_distillation(
    X: Floats,
    y: Floats,
    n_genes: int = 50,
    ridge: float | None = None,
    shrinkage: float | None = None,
    columns: Ints | None = None,
    moments: ClassMoments | None = None,
) -> Floats:
    """Score first the ``n_genes`` genes that together best reproduce a ridge model's predictions.

    The predictions are far less noisy than the outcome, so forward selection overfits them less.
    ``ridge`` is the penalty of that model, and ``shrinkage`` that of the selection. By
    default they are larger for survival, where the signal is usually far weaker. If given,
    only ``columns`` of ``X`` are scored, whose ``moments`` by group are known.
    """
    X, y = np.asarray(X, float), np.asarray(y, float)
    defaults = REGRESSION_PENALTIES if y.ndim == 1 else SURVIVAL_PENALTIES
    ridge, shrinkage = ridge or defaults[0], shrinkage or defaults[1]
    columns = np.arange(X.shape[1]) if columns is None else columns
    correlation, mean, std = _correlate(X, compute_gradient(y)[0], columns, moments)
    # Genes that barely vary are mostly measurement noise, and rarely replicate.
    relevance = np.abs(correlation) * std / (std + (np.median(std) or 1))
    order = np.argsort(-np.where(std > 0, relevance, -1), kind="stable")
    if len(pool := order[: min(max(POOL_SIZE, n_genes), np.count_nonzero(relevance))]):
        Z = standardize(X.take(columns[pool], axis=1), mean[pool], std[pool], get_clip_limit(y))
        Z -= Z.mean(axis=0)
        Z *= np.sign(correlation[pool]).astype(np.float32)
        weighted = Z * (relevance[pool] / relevance[pool[0]]).astype(np.float32)
        predictions = weighted @ fit_ridge(weighted, y, ridge)
        selected = _select_forward(Z, predictions, n_genes, compute_penalty(shrinkage, len(X)))
        order[: len(pool)] = np.append(pool[selected], np.delete(pool, selected))
    scores = np.empty(len(order))
    scores[order] = np.arange(len(order), 0, -1)
    return scores


def standardize(X: Floats, mean: Floats, std: Floats, limit: float) -> Any:
    """Return z-scores clipped at ``limit``, in single precision. A constant gene's are 0."""
    Z = np.subtract(X, mean, out=np.empty(X.shape, np.float32), casting="same_kind")
    Z *= np.divide(1, std, out=np.zeros(len(std)), where=std > 0).astype(np.float32)
    return np.clip(Z, -limit, limit, out=Z)


def fit_ridge(Z: Any, y: Floats, ridge: float) -> Any:
    """Return the ridge coefficients of the centred columns ``Z``, from one Newton step at 0.

    The penalty is ``ridge`` times the mean squared norm of a row. The system is solved over the
    samples or the genes, whichever are fewer.
    """
    residuals, curvature = compute_gradient(y)
    root = np.sqrt(np.maximum(curvature, 1e-12))
    if is_dual := len(Z) < Z.shape[1]:
        gram = Z @ Z.T
        penalty, gram = gram.trace() / len(Z), gram * np.outer(root, root).astype(Z.dtype)
        target = residuals / root
    else:
        scaled = Z * root[:, None].astype(Z.dtype)
        penalty, gram = np.einsum("ij,ij", Z, Z) / len(Z), scaled.T @ scaled
        target = Z.T @ residuals.astype(Z.dtype)
    gram.flat[:: len(gram) + 1] += ridge * penalty or 1
    solution = solve(gram, target.astype(Z.dtype), assume_a="pos", check_finite=False)
    return Z.T @ (root * solution).astype(Z.dtype) if is_dual else solution


def _correlate(
    X: Floats, residuals: Floats, columns: Any = slice(None), moments: ClassMoments | None = None
) -> tuple[Floats, Floats, Floats]:
    """Return each gene's correlation with the centred ``residuals``, its mean and its deviation."""
    if moments is None:
        mean, variance = (moment[columns] for moment in compute_gene_moments(X))
    else:
        mean = moments.n.ravel() @ moments.mean / len(X)
        variance = (moments.squares + moments.n * (moments.mean - mean) ** 2).sum(axis=0) / len(X)
    std = np.sqrt(np.where(variance > 1e-13 * mean**2, variance, 0))  # below that, rounding error
    scale = std * np.linalg.norm(residuals) * np.sqrt(len(X))
    return (
        np.divide((residuals @ X)[columns], scale, out=np.zeros(len(std)), where=scale > 0),
        mean,
        std,
    )


def _select_forward(Z: Any, target: Any, count: int, penalty: float) -> Ints:
    """Greedily add the column that most reduces the ridge loss with a positive coefficient.

    The Cholesky factor of the selected columns is extended by one row in each step.
    """
    covariance = (Z.T @ target).astype(float)  # with the residual
    variance = np.einsum("ij,ij->j", Z, Z) + np.float64(penalty)  # given the selected columns
    factor = np.empty((min(count, Z.shape[1]), Z.shape[1]))
    selected: list[int] = []
    for step in range(len(factor)):
        gain = covariance * np.abs(covariance) / variance
        gain[selected] = -np.inf
        selected.append(best := int(gain.argmax()))
        row = Z[:, best] @ Z - factor[:step, best] @ factor[:step]
        factor[step] = row / np.sqrt(variance[best])
        covariance -= factor[step] * covariance[best] / np.sqrt(variance[best])
        variance = np.maximum(variance - factor[step] ** 2, penalty)
    return np.array(selected, dtype=np.intp)
