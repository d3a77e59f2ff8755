import numpy as np
import pytest
from scipy.stats import linregress

from fuzzyplug.model.adaptation.direction import correlate_mean_levels, is_inverted
from tests.model.adaptation.simulation import CohortSimulator


def test_level_correlation_matches_scipy_on_measured_genes():
    rng = np.random.default_rng(0)
    Z, training_levels = rng.normal(size=(6, 12)), rng.normal(size=12)
    Z[:, 0] = np.nan
    expected = linregress(training_levels[1:], Z[:, 1:].mean(axis=0))
    assert correlate_mean_levels(Z, training_levels) == pytest.approx(
        (expected.rvalue, expected.slope / expected.stderr, expected.pvalue)
    )


@pytest.mark.parametrize(
    ("levels", "training_levels"),
    [([1, 2, 3, 4, np.nan], range(5)), ([2] * 5, range(5)), (range(5), [2] * 5)],
)
def test_level_correlation_is_zero_for_few_genes_or_constant_levels(levels, training_levels):
    Z = np.array([levels], dtype=float)
    assert correlate_mean_levels(Z, np.array(training_levels)) == (0, 0, 1)


def test_inversion_requires_negative_correlation_and_dispersed_levels():
    simulator = CohortSimulator()
    Z, _ = simulator.draw_held_out(20, 20)
    assert is_inverted(simulator.statistics, 35 - Z)
    assert not is_inverted(simulator.statistics, Z)
    assert not is_inverted(simulator.statistics, 0.9 * Z.mean(axis=0) - Z)
