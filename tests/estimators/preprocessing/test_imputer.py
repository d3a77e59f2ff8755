import numpy as np
import pytest
from scipy.stats import chi2_contingency, false_discovery_control

from fuzzyplug.estimators.preprocessing.imputer import (
    IMPUTATION_METHODS,
    Imputer,
    detect_informative_missingness,
)
from tests.estimators.preprocessing.simulation import simulate_log_values

LOG_VALUES, Y = simulate_log_values(loading=0)
INCOMPLETE = np.where(np.random.default_rng(1).random(LOG_VALUES.shape) < 0.3, np.nan, LOG_VALUES)


def test_auto_downshifts_informative_missing_values_and_imputes_mean_otherwise():
    X = INCOMPLETE.copy()
    X[:, 20:30] = np.where(Y[:, None] == 0, np.nan, LOG_VALUES[:, 20:30])
    imputer = Imputer()
    imputed = imputer.fit_in_place(X.copy(), Y)
    assert np.flatnonzero(imputer.informative_).tolist() == list(range(20, 30))
    assert (imputed[Y == 0, 20:30].max(axis=0) < imputed[Y == 1, 20:30].min(axis=0) - 0.5).all()
    np.testing.assert_allclose(imputer.fill_[30:], np.nanmean(X[:, 30:], axis=0))
    np.testing.assert_array_equal(imputer.transform_checked(X), imputed)


def test_informative_missingness_is_detected_with_five_samples_per_class():
    X = LOG_VALUES[:10].copy()
    X[Y[:10] == 0, :10] = X[0, 10:] = np.nan
    assert (
        detect_informative_missingness(np.isnan(X), Y[:10]).tolist() == [True] * 10 + [False] * 290
    )


def test_missingness_test_matches_scipy():
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    missing = rng.random((60, 200)) < rng.uniform(0.3, 0.7, (3, 200))[y]
    missing_counts = np.array([missing[y == k].sum(axis=0) for k in range(3)]).T
    assert (np.abs(missing_counts.sum(axis=1) - 30) <= 20).all()  # so that every gene is tested
    p = false_discovery_control(
        [chi2_contingency([row, 20 - row]).pvalue for row in missing_counts]
    )
    expected = (p <= 0.05) & (np.ptp(missing_counts / 20, axis=1) >= 0.5)
    assert 0 < expected.sum() < (np.ptp(missing_counts / 20, axis=1) >= 0.5).sum()
    np.testing.assert_array_equal(detect_informative_missingness(missing, y), expected)


def test_small_missing_rate_difference_is_not_informative():
    y = np.arange(2000) % 2
    missing = np.random.default_rng(0).random((2000, 5)) < np.where(y, 0.3, 0.5)[:, None]
    assert not detect_informative_missingness(missing, y).any()


def test_floor_imputes_below_gene_minimum():
    imputer = Imputer("floor")
    imputer.fit_in_place(INCOMPLETE.copy(), Y)
    assert imputer.informative_.all()
    assert (imputer.fill_ < np.nanmin(INCOMPLETE, axis=0)).all()


def test_knn_imputes_from_correlated_genes():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(40, 4)), 6, axis=1) + rng.normal(0, 0.05, (40, 24))
    incomplete = X.copy()
    incomplete[:5, 0] = np.nan
    np.testing.assert_allclose(Imputer("knn").fit_in_place(incomplete, Y), X, atol=0.3)


@pytest.mark.parametrize("method", IMPUTATION_METHODS)
def test_restricted_and_restored_imputer_matches_full_imputer(method):
    imputer = Imputer(method)
    imputed = imputer.fit_in_place(INCOMPLETE.copy(), Y)
    required, restricted = imputer.restricted([9, 4])
    restored = Imputer().set_state(restricted.get_state())
    per_sample = [restored.transform_checked(x[None, required])[0, :2] for x in INCOMPLETE]
    np.testing.assert_allclose(per_sample, imputed[:, [9, 4]])
    assert len(required) <= (12 if method == "knn" else 2)
    with pytest.raises(ValueError, match="finite fill value"):
        Imputer().set_state(restricted.get_state() | {"fill": np.zeros(1)})
