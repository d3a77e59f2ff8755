"""Simulated predictions, and a small cross-validated study whose true scores can be measured."""

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.evaluation.predictions import Predictions, TestIndex
from fuzzyplug.outcomes.classification.objective import Objective
from fuzzyplug.outcomes.classification.outcome import Classification
from fuzzyplug.results.out_of_fold import OutOfFoldPredictions

PANEL_SIZES = np.array([2.0, 10, 50])
DEFAULT_OBJECTIVE = Objective()


def make_labels(*class_sizes):
    return np.repeat(np.arange(len(class_sizes)), class_sizes)


def simulate_scores(y, margin=1.5, seed=0):
    """Return samples x classes of normal scores, higher by ``margin`` for the true class."""
    return np.random.default_rng(seed).normal(margin * np.eye(y.max() + 1)[y])


def make_predictions(y, *scores, patients=None, called=None):
    """Return predictions in which each pipeline's ``scores`` test each sample once."""
    tests = TestIndex.from_cohort(y, y, np.arange(len(y)) if patients is None else patients)
    scores = np.array(scores, dtype=float)
    return Predictions(tests, scores) if called is None else Predictions(tests, scores, called)


def set_cross_validated(predictions, is_cross_validated):
    tests = attrs.evolve(predictions.tests, is_cross_validated=is_cross_validated)
    return attrs.evolve(predictions, tests=tests)


def build_outcome(predictions, objective=DEFAULT_OBJECTIVE):
    """Return an outcome with the classes c0, c1 and so on."""
    classes = np.array([f"c{code}" for code in range(predictions.scores.shape[2])])
    return Classification(classes, objective, objective.positive is not None)


def build_out_of_fold(predictions, n_genes=None, objective=DEFAULT_OBJECTIVE):
    """By default all panels have the same size, so that no size penalty separates them."""
    n_genes = np.full(len(predictions.scores), 10.0) if n_genes is None else n_genes
    return OutOfFoldPredictions(build_outcome(predictions, objective), predictions, None, n_genes)


def compute_estimate(predictions, n_genes=None, objective=DEFAULT_OBJECTIVE, decision=None):
    """Return the selection-corrected estimate, or the first pipeline's under ``decision``."""
    if decision is None:
        return build_out_of_fold(predictions, n_genes, objective).estimate()
    outcome = build_outcome(predictions, objective)
    return outcome.estimate(outcome.score(predictions, predictions.get_mask(0), decision))


def select_pipeline(predictions, n_genes=None, objective=DEFAULT_OBJECTIVE, candidates=None):
    return build_out_of_fold(predictions, n_genes, objective).select_pipeline(candidates)


def build_score_table(predictions, objective):
    return build_out_of_fold(predictions, None, objective).build_score_table(0)


def build_sample_table(predictions, pipeline, objective, decision=None):
    outcome = build_outcome(predictions, objective)
    return pd.concat(outcome.build_sample_table(predictions, pipeline, decision), axis=1)


def get_probabilities(sample_table):
    return sample_table.filter(like="probability_").to_numpy()


def simulate_expression(y, effect_size, rng, n_genes=200):
    """Return noise in which the first ten genes separate two classes by ``effect_size``."""
    return rng.normal(size=(len(y), n_genes)) + effect_size * np.outer(y, np.arange(n_genes) < 10)


def compute_centroid_scores(X, y, X_new):
    """Return panel sizes x samples x classes, by the nearest centroid on the top-ranked genes."""
    low, high = X[y == 0].mean(axis=0), X[y == 1].mean(axis=0)
    order = np.argsort(-np.abs(high - low))
    votes = ((X_new - (low + high) / 2) * (high - low))[:, order].cumsum(axis=1)
    return votes[:, PANEL_SIZES.astype(int) - 1].T[..., None] * [-0.5, 0.5]


def generate_splits(y, rng, n_folds=5, n_repeats=2):
    for _ in range(n_repeats):
        fold = np.lexsort([rng.random(len(y)), y]).argsort() % n_folds
        for index in range(n_folds):
            yield np.flatnonzero(fold != index), np.flatnonzero(fold == index)


def cross_validate(y, splits, score):
    """Return the predictions of ``score(train, test)`` on the ``splits``."""
    sample = np.concatenate([test for _, test in splits])
    fold = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
    tests = TestIndex(y, y, np.arange(len(y)), sample, fold, is_cross_validated=True)
    return Predictions(tests, np.hstack([score(train, test) for train, test in splits]))


def cross_validate_centroids(X, y, splits):
    return cross_validate(
        y, splits, lambda train, test: compute_centroid_scores(X[train], y[train], X[test])
    )
