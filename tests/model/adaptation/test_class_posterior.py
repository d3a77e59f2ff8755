import numpy as np

from fuzzyplug.model.adaptation.class_posterior import RIDGE, _fit_discriminant
from fuzzyplug.model.adaptation.cohort_statistics import CohortStatistics
from tests import factories


def test_discriminant_matches_ridge_lda_with_dense_covariance():
    X, y = factories.simulate_matrix((20, 20, 20), 150, markers=30)
    statistics = CohortStatistics.fit(X, y, np.arange(150))
    within_sd = statistics.within_sd / statistics.compute_total_sd()
    correlation = statistics.components.T @ statistics.components
    np.fill_diagonal(correlation, np.maximum(correlation.diagonal(), 1))
    covariance = correlation * np.outer(within_sd, within_sd)

    centroids, weights = _fit_discriminant(statistics)
    expected = np.linalg.solve(covariance + RIDGE * np.eye(150), centroids.T)
    projected = weights @ np.linalg.lstsq(weights, expected)[0]
    np.testing.assert_allclose(projected, expected, atol=1e-10)
    np.testing.assert_allclose(weights.T @ covariance @ weights, np.eye(2), atol=1e-10)
