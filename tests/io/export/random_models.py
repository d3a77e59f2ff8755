"""Random small models of every exportable kind, with new samples for them."""

from functools import cache
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

import fuzzyplug as fp
from fuzzyplug.model.missing_genes import MAX_DROPPED_FRACTION, compute_margin_loss
from fuzzyplug.model.prediction import NO_REFERENCE, TOO_MANY_MISSING
from fuzzyplug.outcomes.classification.decision import Decision
from fuzzyplug.results.assay import build_assay_table
from tests import factories
from tests.estimators.preprocessing.simulation import DATA_TYPES, convert_log_values

CHECKED_REASONS = (NO_REFERENCE, TOO_MANY_MISSING)
GENE_COUNT, TRAINING_COUNT, NEW_COUNT = 150, 48, 12
REFERENCE_FUNCTIONS = ("gaussian", "triangular", "cauchy", "laplace", "sech", "sinc2")
ESTIMATORS = (
    *("fuzzy-svm", "short-rules", "linear-svm", "dlda", "paper", "fuzzy-svm"),
    *("survival fuzzy-rules", "survival ridge", "regression fuzzy-rules", "regression ridge"),
    "short-rules",
)
VARIANTS = ("plain", "adapted", "pooled", "plain", "knn", "panel", "adapted")
AWKWARD_NAMES = (
    *("SEPT9", "sept9", "1-Mar", "007", "7", "1E5", "TRUE", "g*", "g?", "g1", "=cmd|' /C calc'!A0"),
    *('a"b', "a`b`", "a\\b", "@x", "β-actin", "基因", "x); stop('no'); (", "#N/A"),
)
# The three cycles have coprime lengths, so that consecutive seeds cover each of their values.
BATCH_SEEDS = range(2 * len(DATA_TYPES))


class Case(NamedTuple):
    """``X`` is a whole matrix of new samples, some of which are atypical or have missing values."""

    model: Any
    X: pd.DataFrame

    @property
    def assay(self):
        return self.X[build_assay_table(self.model.model_)["gene"]]


def simulate_values(rng, data_type, class_count, sample_count, gene_offsets=0, noise=0):
    """Return the values, the class codes, and the signal that the first genes carry."""
    y = np.arange(sample_count) % class_count
    logs = np.random.default_rng(99).normal(9, 2, GENE_COUNT) + gene_offsets
    logs = logs + rng.normal(0, 0.4, (sample_count, GENE_COUNT))
    logs += 1.2 * (y[:, None] == np.arange(GENE_COUNT) // 6)
    signal = logs[:, :6].mean(axis=1) - logs[:, 6:12].mean(axis=1)
    logs += rng.normal(0, 0.3, (sample_count, 1)) + noise * rng.normal(size=logs.shape)
    ids = [f"s{number}" for number in rng.choice(10**6, sample_count, replace=False)]
    genes = [f"g{index}" for index in range(GENE_COUNT)]
    return pd.DataFrame(convert_log_values(data_type, logs), ids, genes), y, signal


@cache
def build_case(seed):
    """Return the model and the samples for ``seed``."""
    rng = np.random.default_rng(seed)
    data_type = list(DATA_TYPES)[seed % len(DATA_TYPES)]
    variant = VARIANTS[seed % len(VARIANTS)]
    outcome_type, _, name = ESTIMATORS[seed % len(ESTIMATORS)].rpartition(" ")
    class_count = 2 if outcome_type else rng.choice([2, 2, 3, 4])
    cohorts = [(data_type, 0)]
    if variant in ("adapted", "pooled"):
        other_type = rng.choice(["logged", "counts", "intensities"])
        cohorts.append((other_type, rng.normal(0, 1, GENE_COUNT)))

    def simulate(cohort, sample_count=TRAINING_COUNT, noise=0):
        return simulate_values(rng, cohort[0], class_count, sample_count, cohort[1], noise)

    parts = [simulate(cohort) for cohort in (cohorts if variant == "pooled" else cohorts[:1])]
    X, y, signal = pd.concat(part[0] for part in parts), *np.hstack([part[1:] for part in parts])
    if variant == "knn":
        X = X.mask(rng.random(X.shape) < 0.03)
    outcome = {
        "": {"labels": np.array(list("abcd"))[y.astype(int)]},
        "survival": {"time": rng.exponential(np.exp(-signal)), "event": rng.random(len(X)) < 0.8},
        "regression": {"target": signal + rng.normal(0, 0.3, len(X))},
    }[outcome_type]
    if name in ("fuzzy-svm", "paper"):
        rule_count = None if name == "paper" else 2
        reference = str(rng.choice(REFERENCE_FUNCTIONS))
        name = {"name": "fuzzy-svm", "reference": reference, "rules_per_class": rule_count}
    study = factories.build_study(
        n_genes=int(rng.integers(4, 9)),
        normalize="panel" if variant == "panel" else "auto",
        impute="knn" if variant == "knn" else "auto",
        **{"regressor" if outcome_type else "classifier": name},
    )
    if variant == "pooled":
        data = fp.Dataset(X, **outcome, cohorts=np.repeat(["A", "B"], TRAINING_COUNT))
    else:
        data = fp.Dataset(X, **outcome, scale=DATA_TYPES[data_type][0])
    model = study.run(data).model
    if not outcome_type:
        model.model_ = attrs.evolve(model.model_, calibration=draw_decision(rng, class_count))
    if variant == "adapted":
        cohorts = cohorts[1:]
        is_absent = np.arange(len(model.genes_)) == len(model.genes_) - 1
        is_absent &= compute_margin_loss(model.model_, is_absent) < MAX_DROPPED_FRACTION
        cohort = simulate(cohorts[0])[0].drop(columns=np.array(model.genes_)[is_absent])
        model = model.adapted(cohort, scale=DATA_TYPES[cohorts[0][0]][0])

    sample_count = NEW_COUNT // len(cohorts)
    noise = 0.6 * (np.arange(sample_count) % 6 == 5)[:, None]  # outside the applicability domain
    X = pd.concat(simulate(cohort, sample_count, noise)[0] for cohort in cohorts)
    X.iloc[::2] = X.iloc[::2].mask(rng.random(X.iloc[::2].shape) < 0.1)
    return Case(model, X)


def draw_decision(rng, class_count):
    temperature = rng.uniform(0.5, 2)
    if class_count > 2:
        return Decision(temperature)
    prevalence, threshold = (rng.uniform(0.1, 0.9) if rng.random() < 0.6 else None for _ in "ab")
    return Decision(temperature, int(rng.integers(2)), prevalence, threshold)


def assert_calls_equal(actual, expected, tolerance=1e-6):
    """Compare an export's results with ``model.calls``, except where only fuzzyplug has a check."""
    assert list(actual.columns) == list(expected.columns)
    reasons = expected["no_call"].to_numpy()
    is_called = reasons == ""
    is_checked = is_called | np.isin(reasons, CHECKED_REASONS)
    is_checked &= is_called | (actual["no_call"] != "blank").to_numpy()  # either reason holds
    assert is_called.any()
    np.testing.assert_array_equal(actual["no_call"].to_numpy()[is_checked], reasons[is_checked])
    for name, column in expected[is_called].items():
        values = actual[name].to_numpy()[is_called]
        if name in ("call", "risk_group", "no_call"):
            assert list(values) == list(map(str, column))
        else:
            np.testing.assert_allclose(values.astype(float), column, rtol=0, atol=tolerance)


def build_special_cases():
    """Return models whose normalisation, imputation or names the random ones do not cover."""
    rng = np.random.default_rng(0)
    (X, y, _), (new, _, _) = (simulate_values(rng, "ct", 2, count) for count in (48, 12))
    X.iloc[y == 1, 20] = new.iloc[1::2, 20] = 40  # a marker that one class does not express
    ct_model = fp.SignatureClassifier("ct", n_genes=5, force=["g20"]).fit(X, y)
    for row, code in enumerate([40, 45, 0, -1, 999]):
        new.loc[new.index[row], [ct_model.genes_[row], ct_model.reference_genes_[row]]] = code
    new.loc[new.index[10], ct_model.reference_genes_] = np.nan
    new.loc[new.index[11], ct_model.genes_[1:]] = np.nan
    cases = [Case(ct_model, new)]

    (X, y, _), (new, _, _) = (simulate_values(rng, "intensities", 3, count) for count in (48, 12))
    for normalize, impute in [("dudoit", "auto"), ("none", "mean"), ("auto", "floor")]:
        train, test = (table.mask(rng.random(table.shape) < 0.05) for table in (X, new))
        cases.append(Case(fp.SignatureClassifier(normalize, impute, n_genes=6).fit(train, y), test))
    cases.append(Case(fp.SignatureClassifier(n_genes=1).fit(X, y == 0), new))

    X, new = (table.iloc[:, : len(AWKWARD_NAMES)] for table in (X, new))
    X, new = (np.log2(table).set_axis(AWKWARD_NAMES, axis=1) for table in (X, new))
    labels = np.array(['=1+1 "a" `b`\\', "Größe 腫瘍 {0} $GENES", "'007"])[y]
    model = fp.SignatureClassifier("none", redundancy="none", n_genes="all").fit(X, labels)
    return [*cases, Case(model, new)]
