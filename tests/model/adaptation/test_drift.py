import re

import numpy as np
import pytest

from fuzzyplug.model.adaptation.cohort_statistics import CohortStatistics
from fuzzyplug.model.adaptation.drift import detect_drift
from fuzzyplug.model.adaptation.location_scale import fit_adaptation
from tests.model.adaptation.simulation import PANEL, CohortSimulator, apply_adaptation, mask_labels


def find_drift_cause(simulator: CohortSimulator, Z):
    return detect_drift(simulator.statistics, Z, simulator.compute_scores)


@pytest.mark.parametrize("sizes", [(1,), (0, 2), (3, 3), (200,), (0, 200), (170, 30), (900, 900)])
@pytest.mark.parametrize("n_measured_genes", [0, 1, len(PANEL), 999])
def test_drift_is_absent_in_held_out_samples_of_any_size_and_proportions(sizes, n_measured_genes):
    for seed in range(3):
        simulator = CohortSimulator(seed=seed)
        Z, _ = simulator.draw_held_out(*sizes)
        Z[:, n_measured_genes:] = np.nan
        assert find_drift_cause(simulator, Z) is None


@pytest.mark.parametrize("sizes", [(1,), (20, 20), (40,)])
@pytest.mark.parametrize(
    ("transform", "expected_pattern"),
    [
        (lambda Z: Z * np.log10(2), "0.3.? times that of.*another base"),
        (lambda Z: 35 - Z, "as Ct values do"),
        (lambda Z: Z + np.random.default_rng(1).normal(0, 2, Z.shape[1]), "batch effect"),
    ],
)
def test_drift_message_names_cause(sizes, transform, expected_pattern):
    simulator = CohortSimulator()
    Z = transform(simulator.draw_held_out(*sizes)[0])
    assert re.search(expected_pattern, find_drift_cause(simulator, Z))


def test_drift_detects_centring_that_resembles_other_class_proportions():
    simulator = CohortSimulator()
    (train, y), (test, _) = simulator.draw_samples(40, 40), simulator.draw_samples(90, 10)
    simulator.statistics = CohortStatistics.fit(train - train.mean(axis=0), y, PANEL)
    genes = simulator.statistics.genes
    assert find_drift_cause(simulator, (test - train.mean(axis=0))[:, genes]) is None
    assert "centred" in find_drift_cause(simulator, (test - test.mean(axis=0))[:, genes])


def test_drift_detects_scale_change_without_offset():
    simulator = CohortSimulator()
    Z, _ = simulator.draw_held_out(60)
    rescaled = Z.mean(axis=0) + (Z - Z.mean(axis=0)) / 3.3
    assert "another base" in find_drift_cause(simulator, rescaled)


def test_drift_reports_single_gene_offset_only_if_it_changes_scores():
    simulator = CohortSimulator()
    Z, _ = simulator.draw_held_out(30, 30)
    genes = np.arange(Z.shape[1])
    assert find_drift_cause(simulator, Z + 8 * (genes == 0))
    assert find_drift_cause(simulator, Z + 8 * (genes == 100)) is None


@pytest.mark.parametrize(("effect_size", "expects_drift"), [(1.0, True), (6.0, False)])
def test_drift_depends_on_class_separation(effect_size, expects_drift):
    simulator = CohortSimulator(effect_size=effect_size)
    Z, _ = simulator.draw_held_out(30, 30)
    shifted = Z + simulator.rng.normal(0, 0.6, Z.shape[1])
    assert bool(find_drift_cause(simulator, shifted)) == expects_drift


def test_drift_includes_offsets_confounded_with_class_proportions():
    simulator = CohortSimulator()
    Z, _ = simulator.draw_held_out(30, 30)
    Z[:, len(PANEL) :] += simulator.rng.normal(0, 1.5, Z.shape[1] - len(PANEL))
    assert "batch effect" in find_drift_cause(simulator, Z)


def test_drift_tolerates_moderate_reference_gene_error_in_one_sample():
    simulator = CohortSimulator()
    assert find_drift_cause(simulator, simulator.draw_held_out(1)[0] + 2.5) is None
    assert find_drift_cause(simulator, simulator.draw_held_out(1)[0] + 20)


@pytest.mark.parametrize("sizes", [(3, 3), (15, 3), (100, 100), (30, 0)])
def test_adapted_statistics_accept_only_new_platform(sizes):
    simulator = CohortSimulator(effect_size=4)
    Z, y = simulator.draw_held_out(*sizes)
    Z_test, y_test = simulator.draw_held_out(100, 100)
    stacked = np.vstack([Z, Z_test])
    stacked[:, 1::2] += simulator.rng.normal(0, 1.5, stacked[:, 1::2].shape)
    Z, Z_test = np.split(simulator.add_batch_effect(stacked), [len(Z)])
    adaptation = fit_adaptation(simulator.statistics, Z, mask_labels(y, [0, -1]))

    def find_adapted_drift_cause(values):
        corrected = np.where(adaptation.factor > 0, apply_adaptation(adaptation, values), np.nan)
        return detect_drift(adaptation.statistics, corrected, simulator.compute_scores)

    for cohort in (Z, Z_test, Z_test[:1], Z_test[y_test == 0], Z_test[y_test == 1]):
        assert find_adapted_drift_cause(cohort) is None
    assert find_adapted_drift_cause(simulator.draw_held_out(20, 20)[0])
