"""Simulated cohorts with a survival or a continuous outcome."""

import numpy as np
import pandas as pd

import fuzzyplug as fp


def simulate_cohort(outcome, n_samples=120, n_genes=60, effect_size=1.0, seed=0):
    """Return log values in which g0 and g1 raise the hazard or the target, and g2 lowers it."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(n_samples, n_genes))
    levels = np.random.default_rng(99).uniform(5, 12, n_genes)
    ids = [f"s{seed}_{i}" for i in range(n_samples)]
    X = pd.DataFrame(levels + 0.5 * Z, ids, [f"g{k}" for k in range(n_genes)])
    signal = effect_size * (Z[:, :3] @ [1, 1, -1])
    samples = pd.DataFrame({"age": rng.normal(60, 10, n_samples), "stage": signal > 0}, ids)
    if outcome == "regression":
        return fp.Dataset(
            X, samples=samples, target=50 + 10 * (signal + rng.normal(size=n_samples))
        )
    time, censoring_time = 40 * rng.exponential(np.exp(-signal)), rng.uniform(20, 120, n_samples)
    outcome = {"time": np.minimum(time, censoring_time), "event": time <= censoring_time}
    return fp.Dataset(X, samples=samples, **outcome, time_unit="months")
