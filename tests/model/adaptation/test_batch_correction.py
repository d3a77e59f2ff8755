import numpy as np
import pytest

from fuzzyplug.errors import DataError
from fuzzyplug.model.adaptation.batch_correction import fit_batch_correction
from tests.model.adaptation.simulation import N_GENES, CohortSimulator


def simulate_cohorts(*cohort_sizes):
    """Return the values with and without batch effects, the class codes and the cohort codes."""
    simulator = CohortSimulator(3)
    batches = [simulator.draw_samples(*sizes) for sizes in cohort_sizes]
    observed = [
        Z * 0.4**cohort + cohort * simulator.rng.normal(0, 3, N_GENES)
        for cohort, (Z, _) in enumerate(batches)
    ]
    true_values, y = (np.concatenate(arrays) for arrays in zip(*batches, strict=True))
    cohorts = np.repeat(np.arange(len(batches)), [len(Z) for Z in observed])
    return np.vstack(observed), true_values, y, cohorts


def correct_batches(Z, y, cohorts):
    correction = fit_batch_correction(Z, y, cohorts)
    return correction.offset[cohorts] + correction.factor[cohorts] * Z


def test_correction_recovers_anchor_units_for_any_class_proportions():
    Z, expected, y, cohorts = simulate_cohorts((60, 60, 60), (90, 10), (0, 10, 90), (0, 0, 50))
    corrected = correct_batches(Z, y, cohorts)
    assert np.array_equal(corrected[cohorts == 0], Z[cohorts == 0])
    assert np.abs(corrected - expected)[cohorts > 0].mean() < 0.1


def test_offsets_match_sample_level_least_squares():
    Z, _, y, cohorts = simulate_cohorts((9, 5, 4), (7, 2), (0, 3, 6))
    correction = fit_batch_correction(Z, y, cohorts)
    design = np.hstack([np.eye(3)[cohorts], np.eye(3)[y][:, 1:]])
    locations = np.linalg.lstsq(design, correction.factor[cohorts] * Z)[0][:3]
    assert np.allclose(correction.offset, locations[0] - locations)


def test_anchor_is_largest_cohort_with_most_classes():
    Z, _, y, cohorts = simulate_cohorts((50, 50), (3, 3, 3), (4, 4, 4))
    assert fit_batch_correction(Z, y, cohorts).anchor == 2


def test_single_class_cohort_adds_no_class_effect():
    Z, _, y, cohorts = simulate_cohorts((30, 30), (0, 100))
    corrected = correct_batches(Z, y, cohorts)
    assert np.allclose(corrected[y == 1].mean(axis=0), Z[(y == 1) & (cohorts == 0)].mean(axis=0))


def test_single_class_cohorts_add_no_class_effect_to_gene_absent_from_anchor():
    Z, _, y, cohorts = simulate_cohorts((30, 30), (20,), (0, 20))
    Z[cohorts == 0, 0] = np.nan
    gene = correct_batches(Z, y, cohorts)[:, 0]
    assert gene[cohorts == 1].mean() == pytest.approx(gene[cohorts == 2].mean())


@pytest.mark.parametrize("sizes", [[(10,), (0, 10)], [(10, 10), (0, 0, 10)]])
def test_correction_rejects_class_confounded_with_cohort(sizes):
    Z, _, y, cohorts = simulate_cohorts(*sizes)
    with pytest.raises(DataError, match="confounded with cohort"):
        fit_batch_correction(Z, y, cohorts)


def test_factors_of_small_cohort_shrink_towards_cohort_scale():
    Z, _, y, cohorts = simulate_cohorts((40, 40), (2, 2))
    factor = fit_batch_correction(Z, y, cohorts).factor[1]
    assert np.median(factor) == pytest.approx(2.5, rel=0.05)
    assert factor.max() < 1.6 * factor.min() * 1.3


def test_factors_of_large_cohort_are_gene_specific():
    Z, _, y, cohorts = simulate_cohorts((300, 300), (250, 250))
    Z[cohorts == 1, 0] *= 2
    factor = fit_batch_correction(Z, y, cohorts).factor[1]
    assert factor[0] == pytest.approx(np.median(factor) / 2, rel=0.15)


def test_correction_is_finite_with_missing_values_constant_genes_and_one_sample_cohort():
    Z, _, y, cohorts = simulate_cohorts((9, 9), (4, 4), (1,))
    Z[:, 0], Z[:, 1], Z[cohorts == 1, 2], Z[cohorts == 0, 3] = np.nan, 0.1, 0.3, 0
    Z[::3, 4:] = np.nan
    correction = fit_batch_correction(Z, y, cohorts)
    assert np.isfinite([correction.offset, correction.factor]).all()
    assert correction.factor.max() < 20
