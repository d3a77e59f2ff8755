import attrs
import numpy as np
import pytest
from scipy.special import softmax

from fuzzyplug.errors import DataError, on_command_line
from fuzzyplug.model.adaptation.cohort_statistics import CohortStatistics
from fuzzyplug.model.adaptation.location_scale import fit_adaptation
from fuzzyplug.model.adaptation.standardization import StandardizedCohort
from tests.model.adaptation.simulation import (
    PANEL,
    CohortSimulator,
    apply_adaptation,
    compute_balanced_accuracy,
    mask_labels,
)

SINGLE_CLASS_MESSAGE = "no evidence of more than one class"


def add_class_gradient(simulator: CohortSimulator, Z, sd):
    """Add unimodal variation along the difference between the class means."""
    positions = simulator.rng.normal(0, sd, (len(Z), 1))
    return Z + positions * np.diff(simulator.statistics.class_means, axis=0)


@pytest.mark.parametrize(
    "sizes", [(50, 50), (85, 15), (15, 85), (15, 3), (30, 30, 30), (60, 8, 0), (40, 0, 0, 20)]
)
def test_adaptation_recovers_class_proportions_and_labels(sizes):
    simulator = CohortSimulator(len(sizes), effect_size=2.5)
    Z, y = simulator.draw_external(*sizes)
    adaptation = fit_adaptation(simulator.statistics, Z)
    assert adaptation.class_proportions == pytest.approx(np.divide(sizes, len(y)), abs=0.02)
    assert compute_balanced_accuracy(y, simulator.predict_adapted(Z)) > 0.93


def test_adaptation_removes_batch_effect():
    simulator = CohortSimulator()
    expected, _ = simulator.draw_held_out(340, 60)
    Z = simulator.add_batch_effect(expected)
    errors = apply_adaptation(fit_adaptation(simulator.statistics, Z), Z) - expected
    assert np.abs(errors[:, PANEL]).mean() < 0.15


def test_posterior_uses_markers_outside_panel():
    simulator = CohortSimulator(effect_size=0.8)
    Z, y = simulator.draw_external(85, 15)
    posterior = fit_adaptation(simulator.statistics, Z).posterior
    panel_accuracy = compute_balanced_accuracy(y, simulator.predict_adapted(Z))
    assert compute_balanced_accuracy(y, posterior.argmax(axis=1)) > max(panel_accuracy, 0.9)


def test_adaptation_needs_only_panel_genes():
    simulator = CohortSimulator(effect_size=2)
    Z, y = simulator.draw_external(50, 10)
    Z[:, len(PANEL) :] = np.nan
    assert fit_adaptation(simulator.statistics, Z).n_markers == len(PANEL)
    assert compute_balanced_accuracy(y, simulator.predict_adapted(Z)) > 0.95


def test_adaptation_downweights_absent_constant_reversed_and_permuted_genes():
    simulator = CohortSimulator(effect_size=2)
    Z, y = simulator.draw_held_out(100, 100)
    Z[:, 0], Z[:, 1], Z[:, 2], Z[:, 3] = np.nan, 7.1, -Z[:, 2], simulator.rng.permutation(Z[:, 3])
    Z[::7, 4] = np.nan
    adaptation = fit_adaptation(simulator.statistics, Z)
    assert (adaptation.factor[:3] == 0).all()
    assert np.allclose(adaptation.offset[:3], simulator.statistics.grand_mean[:3])
    assert adaptation.factor[3] < 0.2 * adaptation.factor[4:8].min()
    assert compute_balanced_accuracy(y, simulator.predict_adapted(Z)) > 0.93


def test_standardization_removes_sample_offsets_using_background_genes():
    simulator = CohortSimulator()
    Z, _ = simulator.draw_held_out(50, 50)
    offsets = simulator.rng.normal(0, 1, len(Z))
    cohort = StandardizedCohort.fit(simulator.statistics, Z + offsets[:, None])
    markers = cohort.remove_sample_offsets(simulator.statistics.n_markers)
    assert np.corrcoef(cohort.values[:, 0], offsets)[0, 1] > 0.7
    assert np.abs([np.corrcoef(gene, offsets)[0, 1] for gene in markers.T]).mean() < 0.15


def test_standardization_moderates_near_zero_variance_in_small_cohort():
    simulator = CohortSimulator()
    Z, _ = simulator.draw_held_out(2, 2)
    Z[:, 0] = 8 + Z[:, 0] / 1000
    assert StandardizedCohort.fit(simulator.statistics, Z).sd[0] > 0.2


@pytest.mark.parametrize("effect_size", [0.5, 0.8, 2.5])
def test_temperature_matches_mean_confidence_to_accuracy(effect_size):
    simulator = CohortSimulator(effect_size=effect_size, class_size=100)
    Z, y = simulator.draw_external(300, 300)
    adaptation = fit_adaptation(simulator.statistics, Z)
    scores = simulator.compute_scores(apply_adaptation(adaptation, Z))
    confidence = softmax(scores / adaptation.fit_temperature(scores), axis=1).max(axis=1).mean()
    assert confidence == pytest.approx((scores.argmax(axis=1) == y).mean(), abs=0.07)


def test_temperature_lowers_confidence_for_uncertain_posterior():
    simulator = CohortSimulator()
    fitted = fit_adaptation(simulator.statistics, simulator.draw_external(10, 10)[0])
    adaptation = attrs.evolve(
        fitted, posterior=np.tile([0.82, 0.18], (20, 1)), multiclass_probability=0.7
    )
    temperature = adaptation.fit_temperature(np.tile([1.0, 0], (20, 1)))
    expected = 0.5 + 0.32 * 0.64**0.5 * 0.7
    assert softmax([1 / temperature, 0])[0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("sizes", [(1100, 200), (30, 20, 10)])
def test_adaptation_is_invariant_to_sample_order(sizes):
    simulator = CohortSimulator(len(sizes))
    Z, _ = simulator.draw_external(*sizes)
    first, second = (
        fit_adaptation(simulator.statistics, values, score=simulator.compute_scores)
        for values in (Z, simulator.rng.permutation(Z))
    )
    np.testing.assert_allclose([first.offset, first.factor], [second.offset, second.factor], 1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_adaptation_restores_class_whose_markers_transfer_weakly(seed):
    simulator = CohortSimulator(4, effect_size=3, seed=seed)
    statistics, (Z, y) = simulator.statistics, simulator.draw_held_out(*[100] * 4)
    is_weak = statistics.genes % 4 == 0  # the markers of class 0
    Z[:, is_weak] += simulator.rng.normal(0, 1.5, (len(Z), is_weak.sum()))
    recalls = []
    for score in (None, simulator.compute_scores):
        corrected = apply_adaptation(fit_adaptation(statistics, Z, score=score), Z)
        recalls.append((simulator.compute_scores(corrected).argmax(axis=1)[y == 0] == 0).mean())
    assert recalls[1] > recalls[0] + 0.03


@pytest.mark.parametrize("n_classes", [3, 5, 7])
def test_adaptation_accepts_imbalanced_cohort_of_well_separated_classes(n_classes):
    simulator = CohortSimulator(n_classes, effect_size=4, n_markers=140)
    Z, y = simulator.draw_external(20, 2, 2)
    posterior = fit_adaptation(simulator.statistics, Z).posterior
    assert posterior.argmax(axis=1).tolist() == y.tolist()


def test_adaptation_rejects_small_cohort_and_names_remedy():
    simulator = CohortSimulator()
    Z, _ = simulator.draw_external(4, 4)
    with pytest.raises(DataError, match=r"8 samples.*labels=\.\.\."):
        fit_adaptation(simulator.statistics, Z)
    with on_command_line.set(True), pytest.raises(DataError, match="--bridge COLUMN"):
        fit_adaptation(simulator.statistics, Z)


@pytest.mark.parametrize("seed", range(4))
def test_adaptation_rejects_single_class_with_uncorrelated_markers(seed):
    simulator = CohortSimulator(effect_size=0.7, seed=seed)
    with pytest.raises(DataError, match=SINGLE_CLASS_MESSAGE):
        fit_adaptation(simulator.statistics, simulator.draw_external(60)[0])


def test_adaptation_rejects_unimodal_cohort_when_classes_are_well_separated():
    simulator = CohortSimulator(effect_size=2)
    Z = add_class_gradient(simulator, simulator.draw_held_out(40)[0], 0.15)
    with pytest.raises(DataError, match=SINGLE_CLASS_MESSAGE):
        fit_adaptation(simulator.statistics, simulator.add_batch_effect(Z))


def test_single_class_is_rejected_on_training_platform_and_ambiguous_on_another():
    simulator = CohortSimulator(effect_size=0.4, class_size=500)
    Z = add_class_gradient(simulator, simulator.draw_held_out(40)[0], 0.2)
    with pytest.raises(DataError, match=SINGLE_CLASS_MESSAGE):
        fit_adaptation(simulator.statistics, Z)
    single, mixed = (
        fit_adaptation(simulator.statistics, values).multiclass_probability
        for values in (simulator.add_batch_effect(Z), simulator.draw_external(40, 40)[0])
    )
    assert single < 0.7 < mixed


def test_posterior_ignores_gene_means_when_both_cohorts_are_centred():
    simulator = CohortSimulator(effect_size=0.5)
    (train, y), (test, _) = simulator.draw_samples(200, 200), simulator.draw_samples(51, 9)
    statistics = CohortStatistics.fit(train - train.mean(axis=0), y, PANEL)
    centred = (test - test.mean(axis=0))[:, statistics.genes]
    shifted = centred + simulator.rng.normal(0, 5, centred.shape[1])
    proportions = [
        fit_adaptation(statistics, Z, strict=False).class_proportions[0] for Z in (centred, shifted)
    ]
    assert proportions[0] == pytest.approx(proportions[1])
    assert proportions[0] > 0.75


@pytest.mark.parametrize(
    ("sizes", "bridging_rows"),
    [
        ((30, 0), [0, 1]),
        ((0, 30), [0]),
        ((30, 1), [0, 30]),
        ((2, 30), [0, 1]),
        ((3, 3), [0, 3]),
        ((1, 1), [0, 1]),
        ((20, 20, 20), [0]),
    ],
)
def test_bridging_samples_allow_small_or_single_class_cohort(sizes, bridging_rows):
    simulator = CohortSimulator(len(sizes), effect_size=3)
    Z, y = simulator.draw_held_out(*sizes)
    Z_test, y_test = simulator.draw_held_out(*[50] * len(sizes))
    Z, Z_test = np.split(simulator.add_batch_effect(np.vstack([Z, Z_test])), [len(Z)])
    adaptation = fit_adaptation(simulator.statistics, Z, mask_labels(y, bridging_rows))
    assert adaptation.class_proportions == pytest.approx(np.divide(sizes, len(y)), abs=0.02)
    scores = simulator.compute_scores(apply_adaptation(adaptation, Z_test))
    assert compute_balanced_accuracy(y_test, scores.argmax(axis=1)) > 0.9


def test_adaptation_rejects_cohort_without_panel_genes():
    simulator = CohortSimulator()
    Z, _ = simulator.draw_external(20, 20)
    Z[:, PANEL] = np.nan
    with pytest.raises(DataError, match="none of its panel genes"):
        fit_adaptation(simulator.statistics, Z)


@pytest.mark.parametrize("sizes", [(1,), (1, 1), (30,)])
@pytest.mark.parametrize("n_measured_genes", [0, 1, 999])
def test_non_strict_adaptation_is_finite_for_degenerate_cohort(sizes, n_measured_genes):
    simulator = CohortSimulator(3)
    Z, _ = simulator.draw_external(*sizes)
    Z[:, n_measured_genes:] = np.nan
    adaptation = fit_adaptation(simulator.statistics, Z, strict=False)
    assert np.isfinite([adaptation.offset, adaptation.factor]).all()
    assert 0 < adaptation.fit_temperature(np.zeros((len(Z), 3))) < np.inf


def test_factor_of_strong_marker_is_insensitive_to_its_noise():
    simulator = CohortSimulator(effect_size=12)
    Z, y = simulator.draw_held_out(170, 30)
    means = simulator.class_means[:, simulator.statistics.genes]
    Z[:, :2] = (means[y] + (Z - means[y]) * np.resize([2, 0.5], Z.shape[1]))[:, :2]
    factor = fit_adaptation(simulator.statistics, Z).factor
    assert factor[:2] == pytest.approx(np.median(factor[PANEL]), rel=0.25)
