"""Accuracy when normalising by reference genes or by the panel instead of the whole array."""

import numpy as np
import pandas as pd
from fuzzyplug_builtin.lda_rfe import compute_lda_rfe_scores
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold

import fuzzyplug as fp
from fuzzyplug.data.quality_control.sample_qc import resolve_scale
from fuzzyplug.estimators.preprocessing.imputer import Imputer
from tests.benchmarks.tables import DATA_DIRECTORY, format_percent, load_dataset

REFERENCES = {"The whole array": "all", "Ten reference genes": None, "The panel": "panel"}
PANEL_SIZES = (20, 50)
REPEAT_COUNT = 9


def predict_by_panel_size(normalizer, X, y, train, test):
    """Yield the test set predictions for each panel size."""
    X_train = Imputer().fit_in_place(normalizer.fit_in_place(X[train]), y[train])
    usable = normalizer.measurable_ & (np.ptp(X_train, axis=0) > 0)
    usable[normalizer.reference_] = False
    scores = compute_lda_rfe_scores(X_train.compress(usable, axis=1), y[train])
    ranked = np.flatnonzero(usable)[np.argsort(-scores)]
    for size in PANEL_SIZES:
        required_columns, restricted = normalizer.restricted(ranked[:size])
        values, imputer = restricted.transform_checked(X[:, required_columns])[:, :size], Imputer()
        classifier = fp.FuzzySVC().fit(imputer.fit_in_place(values[train], y[train]), y[train])
        yield classifier.predict(imputer.transform_checked(values[test]))


def compute_accuracies(name, reference):
    X, y = load_dataset(name).expression.to_numpy(), pd.factorize(load_dataset(name).labels)[0]
    X = X.compress(np.fmax.reduce(X) > np.fmin.reduce(X), axis=1)
    normalizer, predictions = (
        fp.ScaleNormalizer(resolve_scale(X), reference),
        np.empty((2, len(y)), int),
    )
    for seed in range(REPEAT_COUNT):
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
            predictions[:, test] = list(predict_by_panel_size(normalizer, X, y, train, test))
        yield [balanced_accuracy_score(y, y_pred) for y_pred in predictions]


def generate_tables(write):
    load_dataset("leukemia")
    names = pd.read_csv(DATA_DIRECTORY / "peers.tsv", sep="\t")["set"].unique()
    rows = []
    for title, reference in REFERENCES.items():
        means = np.mean([list(compute_accuracies(name, reference)) for name in names], axis=(0, 1))
        cells = {
            f"{size} genes": format_percent(mean)
            for size, mean in zip(PANEL_SIZES, means, strict=True)
        }
        rows.append({"Loading measured on": title} | cells)
    yield "references", rows
