import numpy as np
import pytest

from fuzzyplug.model.adaptation.cohort_statistics import CohortStatistics
from fuzzyplug.model.adaptation.location_scale import fit_adaptation
from tests.model.adaptation.simulation import CohortSimulator


def test_genes_are_ordered_as_model_genes_markers_background():
    Z, y = CohortSimulator(n_markers=20).draw_samples(30, 30)
    statistics = CohortStatistics.fit(Z, y, np.array([399, 3]))
    assert statistics.genes[:2].tolist() == [399, 3]
    assert set(range(20)) <= set(statistics.genes[: statistics.n_markers])
    assert len(set(statistics.genes)) == len(statistics.genes) == statistics.n_markers + 200


@pytest.mark.parametrize(("n_true", "low", "high"), [(6, 50, 50), (90, 90, 140), (300, 200, 200)])
def test_marker_count_follows_significant_gene_count(n_true, low, high):
    Z, y = CohortSimulator(n_markers=n_true).draw_samples(30, 30)
    assert low <= CohortStatistics.fit(Z, y, np.empty(0, int)).n_markers <= high


def test_statistics_match_reference_formulas():
    Z, y = CohortSimulator().draw_samples(30, 20)
    statistics = CohortStatistics.fit(Z, y, np.arange(3))
    Z = Z[:, statistics.genes]
    means = np.array([Z[y == code].mean(axis=0) for code in (0, 1)])
    within_sd = (Z - means[y]).std(axis=0, ddof=2)
    _, singular_values, axes = np.linalg.svd((Z - means[y]) / within_sd / np.sqrt(50))
    components = singular_values[:10, None] * axes[:10]
    assert np.allclose(statistics.class_means, means)
    assert np.allclose(statistics.within_sd, within_sd)
    assert np.allclose(statistics.components.T @ statistics.components, components.T @ components)


def test_statistics_of_small_cohort_have_too_low_rank_to_reconstruct_samples():
    Z, y = CohortSimulator().draw_samples(4, 4)
    statistics = CohortStatistics.fit(Z, y, np.arange(3))
    assert len(statistics.class_means) + len(statistics.components) <= len(Z) / 2


def test_effect_sizes_are_finite_for_constant_genes_and_one_sample_classes():
    statistics = CohortStatistics.fit(np.array([[1.0, 5], [2, 5]]), np.array([0, 1]), np.array([1]))
    assert np.isfinite(statistics.effect_sizes).all()


def test_state_round_trips():
    simulator = CohortSimulator()
    state = fit_adaptation(
        simulator.statistics, simulator.draw_external(9, 9)[0]
    ).statistics.get_state()
    assert state["adapted"]
    np.testing.assert_equal(CohortStatistics.from_state(state).get_state(), state)


@pytest.mark.parametrize(
    ("key", "corrupt"),
    [
        ("genes", lambda genes: genes[1:]),
        ("n_kept", lambda _: 10**6),
        ("means", lambda means: means * np.nan),
        ("deviation", lambda within_sd: within_sd * 0),
        ("programmes", lambda components: components[0]),
        ("sizes", lambda sizes: sizes[:, None]),
    ],
)
def test_from_state_rejects_corrupt_state(key, corrupt):
    state = CohortSimulator().statistics.get_state()
    with pytest.raises(ValueError, match="cohort statistics"):
        CohortStatistics.from_state(state | {key: corrupt(state[key])})
