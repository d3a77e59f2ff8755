"""Simulated cohorts of one disease, with and without batch effects."""

import numpy as np

from fuzzyplug.model.adaptation.cohort_statistics import CohortStatistics
from fuzzyplug.model.adaptation.location_scale import fit_adaptation

N_GENES, PANEL = 400, np.arange(8)


class CohortSimulator:
    """The first ``n_markers`` genes mark the classes cyclically, up or down by ``effect_size``."""

    def __init__(self, n_classes=2, effect_size=1.5, n_markers=60, class_size=40, seed=0):
        self.rng = np.random.default_rng(seed)
        genes = np.arange(N_GENES)
        is_marker = (genes % n_classes == np.arange(n_classes)[:, None]) & (genes < n_markers)
        effects = 0.5 * effect_size * is_marker * (-1) ** (genes // 3)
        self.class_means = self.rng.normal(8, 2, N_GENES) + effects
        self.statistics = CohortStatistics.fit(*self.draw_samples(*[class_size] * n_classes), PANEL)

    def draw_samples(self, *class_sizes):
        y = np.repeat(np.arange(len(class_sizes)), class_sizes)
        return self.class_means[y] + self.rng.normal(0, 0.5, (len(y), N_GENES)), y

    def draw_held_out(self, *class_sizes):
        """Return values of ``statistics.genes`` on the training platform, and class codes."""
        Z, y = self.draw_samples(*class_sizes)
        return Z[:, self.statistics.genes], y

    def add_batch_effect(self, Z):
        """Return ``Z`` with a random scale and location for each gene."""
        return Z * self.rng.uniform(0.3, 0.9, Z.shape[1]) + self.rng.normal(0, 3, Z.shape[1])

    def draw_external(self, *class_sizes):
        Z, y = self.draw_held_out(*class_sizes)
        return self.add_batch_effect(Z), y

    def compute_scores(self, Z):
        """Return nearest-centroid scores on the panel genes."""
        return -((Z[:, None, PANEL] - self.statistics.class_means[:, PANEL]) ** 2).sum(axis=2)

    def predict_adapted(self, Z):
        corrected = apply_adaptation(fit_adaptation(self.statistics, Z), Z)
        imputed = np.where(np.isnan(corrected), self.statistics.grand_mean, corrected)
        return self.compute_scores(imputed).argmax(axis=1)


def apply_adaptation(adaptation, Z):
    return adaptation.offset + adaptation.factor * Z


def mask_labels(y, bridging_rows):
    """Return ``y`` with -1 outside ``bridging_rows``."""
    masked = np.full(len(y), -1)
    masked[bridging_rows] = y[bridging_rows]
    return masked


def compute_balanced_accuracy(y, predicted):
    return np.mean([(predicted[y == code] == code).mean() for code in np.unique(y)])
