"""One simulated experiment, converted to each scale on which data is published."""

import numpy as np


def simulate_log_values(n_samples=40, n_genes=300, loading=0.5, seed=0):
    """Return log2 values and alternating classes. The first ten genes are higher in class 1."""
    rng, y = np.random.default_rng(seed), np.arange(n_samples) % 2
    X = np.random.default_rng(99).normal(8, 2, n_genes) + rng.normal(0, 0.3, (n_samples, n_genes))
    X[:, :10] += 1.5 * y[:, None]
    return X + rng.normal(0, loading, (n_samples, 1)), y


def convert_log_values(data_type, X):
    """Convert the log2 values ``X`` to ``data_type``, a key of `DATA_TYPES`."""
    _, convert = DATA_TYPES[data_type]
    return convert(X.copy(), np.random.default_rng(1))


# For each data type: its scale, and the conversion from log2 values.
DATA_TYPES = {
    "logged": ("log", lambda X, rng: X),
    "ratios": ("log", lambda X, rng: X - X.mean(axis=0)),
    "log counts": ("log", lambda X, rng: np.log2(1 + rng.poisson(2**X / 50))),
    "intensities": ("intensity", lambda X, rng: 2**X),
    "negatives": ("intensity", lambda X, rng: (2**X - rng.normal(60, 20, X.shape)).round()),
    "counts": ("counts", lambda X, rng: rng.poisson(2**X / 10) * 1.0),
    "shallow": ("counts", lambda X, rng: rng.poisson(2**X / 2000) * 1.0),
    "estimated": ("counts", lambda X, rng: rng.poisson(2**X / 20) * rng.uniform(0.8, 1, X.shape)),
    "tpm": ("tpm", lambda X, rng: 1e6 * 2**X / (2**X).sum(axis=1, keepdims=True)),
    "ct": ("ct", lambda X, rng: np.where(X < 4, 40, 36 - X)),
    "lfq": ("intensity", lambda X, rng: (2 ** (X + 15)).round() * (rng.random(X.shape) > 0.1)),
    "log lfq": ("log", lambda X, rng: (X + 15) * (rng.random(X.shape) > 0.1)),
}
