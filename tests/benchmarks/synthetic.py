"""Synthetic data of any size, with correlated genes and 30 weak markers per class."""

import numpy as np

MODULE_COUNT, MARKERS_PER_CLASS, EFFECT_SIZE = 20, 30, 0.6


def generate_matrix(n_samples, n_genes, n_classes, seed=0):
    """Return log-scale ``X`` and ``y``. A marker is 0.6 noise std higher in its class."""
    gene_rng, rng = np.random.default_rng(99), np.random.default_rng(seed)
    baseline, loadings = (
        gene_rng.normal(8, 2, n_genes),
        gene_rng.normal(0, 0.15, (MODULE_COUNT, n_genes)),
    )
    markers = gene_rng.permutation(n_genes)[: n_classes * MARKERS_PER_CLASS].reshape(n_classes, -1)
    X, y = rng.standard_normal((n_samples, n_genes)), np.arange(n_samples) % n_classes
    for sample, label in zip(X, y, strict=True):  # row by row, to keep peak memory low
        sample += baseline + rng.normal(size=MODULE_COUNT) @ loadings
        sample[markers[label]] += EFFECT_SIZE
    return X, y


def generate_outcome(kind, n_samples, n_genes, n_classes):
    """Return the matrix for fuzzyplug, the normalised one for the peer, and the outcome.

    ``kind`` is "log values", "counts" or "survival", whose outcome is a time and an event.
    """
    (X, y), rng = generate_matrix(n_samples, n_genes, n_classes), np.random.default_rng(1)
    if kind == "counts":
        depths = rng.uniform(0.5, 2, (n_samples, 1))
        counts = rng.poisson(depths * 2 ** (X / 2 + rng.normal(1, 2, n_genes))).astype(float)
        return counts, np.log2(counts / depths + 1), y
    if kind == "survival":
        time, censoring_time = rng.exponential(np.exp(-2 * y)), rng.exponential(1.5, n_samples)
        y = np.column_stack([np.minimum(time, censoring_time), time < censoring_time])
    return X, X, y


def generate_weak_markers(n_classes, class_size, shift, n_test, seed):
    """Return ``X`` and ``y``: 4,000 genes under 12 latent factors, with 25 markers per class."""
    rng, n_samples = np.random.default_rng(seed), n_classes * class_size + n_test
    y, loadings = np.arange(n_samples) % n_classes, rng.normal(0, 0.35, (12, 4000))
    X = rng.standard_normal((n_samples, 4000)) + rng.standard_normal((n_samples, 12)) @ loadings
    markers = rng.permutation(4000)[: 25 * n_classes].reshape(n_classes, -1)
    X[np.arange(n_samples)[:, None], markers[y]] += shift
    return X + rng.normal(8, 2, 4000), y
