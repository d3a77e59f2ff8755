"""Univariate gene scores. All are finite, and lowest for a constant gene."""

from math import log

import numpy as np

from fuzzyplug import ClassMoments, Floats, Labels, in_turn

MAX_RATIO = 1e12  # for a gene that varies between classes but not within them


def divide_safely(signal: Floats, noise: Floats) -> Floats:
    """Return ``signal / noise``, capped at ``MAX_RATIO``; 0 where ``signal`` is 0."""
    noise = np.maximum(noise, np.maximum(signal / MAX_RATIO, np.finfo(float).tiny))
    return signal / noise


def demote_constant_genes(scores: Floats, X: Floats) -> Floats:
    """Set the scores of constant genes just below 0, in place, and return ``scores``."""
    candidates = np.flatnonzero(scores.reshape(-1, X.shape[1]).max(axis=0) <= 1e-12)
    scores[..., candidates[np.ptp(X[:, candidates], axis=0) == 0]] = -1e-12
    return scores


def compute_bw_ratio(X: Floats, y: Labels, moments: ClassMoments | None = None) -> Floats:
    """Return the between-class sum of squares over the within-class sum of squares."""
    X = np.asarray(X)
    moments = moments or ClassMoments.of(X, y)
    offset = moments.mean - moments.mean[0]
    offset -= (moments.n * offset).sum(axis=0) / len(X)
    between, within = (moments.n * offset**2).sum(axis=0), moments.squares.sum(axis=0)
    return demote_constant_genes(divide_safely(between, within), X)


def compute_mi(X: Floats, y: Labels) -> Floats:
    """Return half the log2 of the variance over the mean class variance, weighted by class size."""
    return np.log1p(compute_bw_ratio(X, y)) / log(4)


def compute_binned_mi(X: Floats, y: Labels) -> Floats:
    """Return the plug-in mutual information, in bits, with each gene binned at its tertiles."""
    X = np.asarray(X)
    low, high = np.quantile(X, [1 / 3, 2 / 3], axis=0)
    # If ties make the tertiles equal, the tied value forms its own bin.
    below, above = (low > X) | ((low == X) & (low < high)), high < X
    class_indicator = (np.unique(y)[:, None] == np.asarray(y)) / len(X)
    joint = np.array(
        [class_indicator @ below, class_indicator @ ~(below | above), class_indicator @ above]
    )
    independent = joint.sum(axis=0) * joint.sum(axis=1, keepdims=True)
    lift = np.divide(joint, independent, out=np.ones_like(joint), where=joint > 0)
    return demote_constant_genes(np.maximum((joint * np.log2(lift)).sum(axis=(0, 1)), 0), X)


def compute_welch_t(X: Floats, y: Labels) -> Floats:
    """Return the absolute Welch's t, with one-vs-rest rankings interleaved."""
    X = np.asarray(X)
    moments = ClassMoments.of(X, y)
    rest = moments.rest()
    standard_error = np.sqrt(moments.variance / moments.n + rest.variance / rest.n)
    t = divide_safely(np.abs(moments.mean - rest.mean), standard_error)
    return in_turn(demote_constant_genes(t, X))


def compute_snr(X: Floats, y: Labels) -> Floats:
    """Return ``|mean_1 - mean_2| / (std_1 + std_2)``, with one-vs-rest rankings interleaved."""
    return in_turn(_compute_class_snr(np.asarray(X), y))


def compute_max_snr(X: Floats, y: Labels) -> Floats:
    """Return each gene's largest one-vs-rest signal-to-noise ratio."""
    return np.asarray(_compute_class_snr(np.asarray(X), y).max(axis=0))


def _compute_class_snr(X: Floats, y: Labels) -> Floats:
    moments = ClassMoments.of(X, y)
    rest = moments.rest()
    noise = np.sqrt(moments.variance) + np.sqrt(rest.variance)
    return demote_constant_genes(divide_safely(np.abs(moments.mean - rest.mean), noise), X)


def draw_random_scores(X: Floats, y: Labels, random_state: int | None = None) -> Floats:
    """Return a random score in [1, 2) for each gene, or 0 for a constant gene."""
    X = np.asarray(X)
    return np.where(
        np.ptp(X, axis=0), 1 + np.random.default_rng(random_state).random(X.shape[1]), 0
    )
