"""Public cohorts, classified by nearest centroid so that only the adaptation is under test."""

import numpy as np
import pandas as pd
import pytest

from fuzzyplug.estimators.preprocessing.normalizer import ScaleNormalizer
from fuzzyplug.model.adaptation.cohort_statistics import CohortStatistics
from fuzzyplug.model.adaptation.drift import detect_drift
from fuzzyplug.model.adaptation.location_scale import fit_adaptation
from tests.model.adaptation.simulation import apply_adaptation, compute_balanced_accuracy


def read_cohort(directory):
    labels = pd.read_csv(directory / "samples.tsv", sep="\t", index_col="sample")["class"]
    values = pd.read_csv(directory / "expression.tsv.gz", sep="\t", index_col=0).T
    return values.loc[labels.index], np.unique(labels, return_inverse=True)[1]


def read_cohort_pair(shared, disease, *names):
    """Return the source and target values of their common complete genes, with class codes."""
    directory = shared / "transfer" / disease
    (source, y), (target, y_target) = (read_cohort(directory / name) for name in names)
    genes = source.dropna(axis=1).columns.intersection(target.dropna(axis=1).columns)
    return source[genes].to_numpy(float), y, target[genes].to_numpy(float), y_target


def fit_nearest_centroid(Z, y):
    """Return statistics whose model genes are the markers, and a score function on those genes."""
    initial = CohortStatistics.fit(Z, y, np.empty(0, int))
    statistics = CohortStatistics.fit(Z, y, initial.genes[: initial.n_markers])
    genes = slice(statistics.n_model_genes)
    means, sd = statistics.class_means[:, genes], statistics.within_sd[genes]
    return statistics, lambda values: -(((values[:, None, genes] - means) / sd) ** 2).sum(axis=2)


def normalize_samples(X):
    return ScaleNormalizer().fit_transform(X)


def load_single_karyotype(shared, class_code):
    """Return the source cohort's statistics and score function, and one class of the target."""
    X, y, X_target, y_target = read_cohort_pair(shared, "aml_karyotype", "balgobind", "verhaak")
    statistics, score = fit_nearest_centroid(normalize_samples(X), y)
    Z = normalize_samples(X_target[y_target == class_code])[:, statistics.genes]
    return statistics, score, Z


@pytest.mark.parametrize(
    ("disease", "source", "target"),
    [
        ("aml_karyotype", "verhaak", "mile"),
        ("breast_er_panel", "vdx", "nki"),
        ("colorectal_msi", "jorissen", "tcga"),
    ],
)
def test_adaptation_removes_drift_between_platforms(shared, disease, source, target):
    X, y, X_target, y_target = read_cohort_pair(shared, disease, source, target)
    statistics, score = fit_nearest_centroid(normalize_samples(X), y)
    Z = normalize_samples(X_target)[:, statistics.genes]
    adaptation = fit_adaptation(statistics, Z)
    corrected = apply_adaptation(adaptation, Z)
    assert detect_drift(statistics, Z, score)
    assert compute_balanced_accuracy(y_target, score(corrected).argmax(axis=1)) > 0.85
    corrected[:, adaptation.factor == 0] = np.nan
    assert detect_drift(adaptation.statistics, corrected, score) is None


@pytest.mark.parametrize("class_code", [0, 1])
def test_adaptation_classifies_accepted_single_karyotype_correctly(shared, class_code):
    statistics, score, Z = load_single_karyotype(shared, class_code)
    corrected = apply_adaptation(fit_adaptation(statistics, Z), Z)
    assert (score(corrected).argmax(axis=1) == class_code).mean() > 0.8


@pytest.mark.parametrize("names", [("india", "uganda"), ("uganda", "india")])
def test_drift_detects_counts_from_another_laboratory(shared, names):
    X, y, X_target, _ = read_cohort_pair(shared, "tuberculosis", *names)
    normalizer = ScaleNormalizer().fit(X)
    statistics, score = fit_nearest_centroid(normalizer.transform(X), y)
    Z = normalizer.transform(X_target)[:, statistics.genes]
    assert "batch effect" in detect_drift(statistics, Z, score)


@pytest.mark.parametrize("name", ["colon", "glioma", "khan", "tomlins"])
def test_drift_is_absent_in_held_out_samples(shared, name):
    X, y = read_cohort(shared / "data" / name)
    normalizer = ScaleNormalizer().fit(X.to_numpy()[::2])
    Z = normalizer.transform(X.to_numpy())
    statistics, score = fit_nearest_centroid(Z[::2], y[::2])
    Z, y = Z[1::2, statistics.genes], y[1::2]
    for cohort in (Z, *(Z[y == code] for code in set(y)), *Z[:, None]):
        assert detect_drift(statistics, cohort, score) is None
