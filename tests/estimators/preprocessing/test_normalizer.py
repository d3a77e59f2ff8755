import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

import fuzzyplug as fp
from fuzzyplug.testing import check_normalizer
from tests.estimators.preprocessing.simulation import (
    DATA_TYPES,
    convert_log_values,
    simulate_log_values,
)

LOG_VALUES, Y = simulate_log_values()
PANEL = np.array([7, 3, 150])


def change_loading(X, scale, log2_factors):
    """Shift each sample's loading by ``log2_factors``. Undetected values stay undetected."""
    if scale in ("log", "ct"):
        return np.where(np.isin(X, [0, 40]), X, X + log2_factors[:, None])
    return X * 2 ** log2_factors[:, None]


def evaluate_formula(normalizer, sample):
    """Normalise one sample using only ``formula_`` and ``recipe()``."""
    formula, _, missing = normalizer.formula_.replace("^", "**").partition("; ")
    if missing:
        sample = np.where(sample == float(missing.split()[0]), np.nan, sample)
    recipe = normalizer.recipe().assign(reference=lambda table: sample[table.index]).dropna()
    namespace = {name: getattr(np, name) for name in ("log2", "sqrt", "mean", "sum", "abs")}
    namespace |= {"x": sample, **{name: column.to_numpy() for name, column in recipe.items()}}
    value, _, level = formula.partition(", where ")
    exec(level, namespace)
    return eval(value, namespace)


@pytest.mark.parametrize("reference", [None, "panel", "all", [20, 21]], ids=str)
@pytest.mark.parametrize(
    "data_type", [data_type for data_type in DATA_TYPES if data_type != "log counts"]
)
def test_transform_is_loading_invariant_and_matches_formula(data_type, reference):
    scale, X = DATA_TYPES[data_type][0], convert_log_values(data_type, LOG_VALUES)
    required, restricted = fp.ScaleNormalizer(reference=reference).fit(X).restricted(PANEL)
    X = X[:, required]
    X = X[np.isfinite(restricted.transform(X)).any(axis=1) & X.any(axis=1)]
    values = restricted.transform(X)
    X_shifted = change_loading(X, scale, np.linspace(-2, 2, len(X)))
    np.testing.assert_allclose(restricted.transform(X_shifted), values, atol=1e-9)
    np.testing.assert_allclose([evaluate_formula(restricted, x) for x in X], values, atol=1e-9)


@pytest.mark.parametrize("data_type", DATA_TYPES)
def test_restricted_normalizer_matches_full_normalizer(data_type):
    X = convert_log_values(data_type, LOG_VALUES)
    full = fp.ScaleNormalizer().fit(X)
    required, restricted = full.restricted(PANEL)
    assert len(full.reference_) == 10
    assert required[:3].tolist() == PANEL.tolist()
    assert set(required) == {*PANEL, *full.reference_}
    assert set(required[restricted.reference_]) == set(full.reference_)
    np.testing.assert_allclose(restricted.transform(X[:, required]), full.transform(X)[:, required])
    restored = fp.ScaleNormalizer().set_state(restricted.get_state())
    np.testing.assert_array_equal(
        restored.transform(X[:, required]), restricted.transform(X[:, required])
    )
    assert (restored.units_, restored.formula_) == (restricted.units_, restricted.formula_)


@pytest.mark.parametrize("data_type", ["logged", "counts"])
def test_transform_tolerates_two_missing_references_and_is_nan_without_any(data_type):
    X = convert_log_values(data_type, LOG_VALUES)
    normalizer = fp.ScaleNormalizer().fit(X)
    full = normalizer.transform(X)[:, :10]
    X[:, normalizer.reference_[:2]] = np.nan
    np.testing.assert_allclose(normalizer.transform(X)[:, :10], full, atol=0.25)
    X[:, normalizer.reference_] = np.nan
    assert np.isnan(normalizer.transform(X)).all()


@pytest.mark.parametrize("n_genes", [8, 40, 300])
@pytest.mark.parametrize("reference", [None, "panel"])
def test_depth_difference_between_classes_is_removed(n_genes, reference):
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    X = rng.poisson(rng.uniform(200, 2000, n_genes) * np.where(y, 0.5, 1)[:, None]) * 1.0
    required, restricted = fp.ScaleNormalizer("counts", reference).fit(X).restricted([0, 1, 2])
    values = restricted.transform(X[:, required])
    assert np.abs(values[y == 1].mean(axis=0) - values[y == 0].mean(axis=0)).max() < 0.05
    assert reference is None or required.tolist() == [0, 1, 2]


def test_panel_reference_down_weights_markers():
    required, restricted = (
        fp.ScaleNormalizer(reference="panel").fit(LOG_VALUES).restricted([0, 1, 2, 50])
    )
    values = restricted.transform(LOG_VALUES[:, required])[:, 0]
    assert values[Y == 1].mean() - values[Y == 0].mean() > 0.8  # equal weights leave 0.375


def test_ct_scale_is_inverted():
    values = fp.ScaleNormalizer("ct").fit_transform(36 - LOG_VALUES)
    np.testing.assert_allclose(values, fp.ScaleNormalizer().fit_transform(LOG_VALUES) + 4)


@pytest.mark.parametrize(("data_type", "undetected"), [("lfq", 0), ("log lfq", 0), ("ct", 40)])
def test_undetected_values_become_nan(data_type, undetected):
    X = convert_log_values(data_type, LOG_VALUES)
    assert (np.isnan(fp.ScaleNormalizer().fit_transform(X)) == (undetected == X)).all()
    identity = fp.default_registry().load("normalizer", "none")()
    np.testing.assert_array_equal(identity.fit_transform(X), X)


@pytest.mark.parametrize("data_type", ["counts", "log counts", "negatives"])
def test_zero_among_small_values_is_not_missing(data_type):
    X = convert_log_values(data_type, LOG_VALUES)
    assert (X == 0).any()
    assert np.isfinite(fp.ScaleNormalizer().fit_transform(X)).all()


def test_count_units_are_exact_at_mean_depth():
    X = convert_log_values("counts", LOG_VALUES) * 1000
    normalizer = fp.ScaleNormalizer().fit(X)
    floor, mean_profile = normalizer.curve_.floor, X.mean(axis=0)
    assert floor == pytest.approx(mean_profile.sum() / 1e6, rel=0.1)
    assert (
        normalizer.units_
        == f"log2(count + {floor:g}), with each sample scaled by 10 reference genes"
    )
    np.testing.assert_allclose(
        normalizer.transform([mean_profile])[0], np.log2(mean_profile + floor)
    )


@pytest.mark.parametrize("data_type", ["negatives", "counts"])
def test_float32_fit_is_approximate_and_transform_is_exact(data_type, monkeypatch):
    X = convert_log_values(data_type, LOG_VALUES)
    exact = fp.ScaleNormalizer().fit_in_place(X.copy())
    monkeypatch.setattr("fuzzyplug.estimators.preprocessing.normalizer.MAX_FLOAT64_SIZE", 0)
    normalizer = fp.ScaleNormalizer()
    np.testing.assert_allclose(normalizer.fit_in_place(X.copy()), exact, atol=1e-5)
    np.testing.assert_array_equal(normalizer.transform(X), exact)


def test_dudoit_normalizer_matches_published_procedure():
    X = 2 ** np.random.default_rng(0).normal(9, 1, (10, 50))
    clipped = pd.DataFrame(X).clip(100, 16_000)
    kept = (clipped.max() / clipped.min() > 5) & (clipped.max() - clipped.min() > 500)
    expected = np.log10(clipped.loc[:, kept]).T
    values = fp.DudoitNormalizer().fit_transform(X)
    np.testing.assert_allclose(values[:, kept], ((expected - expected.mean()) / expected.std()).T)
    assert (~kept).any()
    assert not values[:, ~kept].any()


def test_normalizer_rejects_invalid_parameters_and_states():
    with pytest.raises(fp.SettingError, match="Did you mean 'panel'"):
        fp.ScaleNormalizer(reference="pannel").fit(LOG_VALUES)
    with pytest.raises(fp.DataError, match="No reference gene was detected"):
        fp.ScaleNormalizer("counts", [0]).fit([[0, 5], [0, 7]])
    state = fp.ScaleNormalizer().fit(LOG_VALUES).get_state()
    for override, message in [
        ({"n_genes": 5}, "column index out of range"),
        ({"scale": "other"}, "known scale"),
        ({"floor": 0}, "positive floor"),
    ]:
        with pytest.raises(ValueError, match=message):
            fp.ScaleNormalizer().set_state(state | override)


def test_normalizer_passes_scikit_learn_checks():
    check_estimator(fp.ScaleNormalizer(), on_skip=None)


class LeaksAcrossSamples(fp.ScaleNormalizer):
    def transform(self, X):
        return X - np.nanmean(X)


class MutatesInput(fp.ScaleNormalizer):
    def transform(self, X):
        return np.log2(X, out=X)


class DropsColumn(fp.ScaleNormalizer):
    def transform(self, X):
        return X[:, 1:]


class IncompleteState(fp.ScaleNormalizer):
    def get_state(self):
        return super().get_state() | {"floor": 1.0}


@pytest.mark.parametrize(
    ("normalizer_type", "message"),
    [
        (LeaksAcrossSamples, "other samples"),
        (MutatesInput, "not modify"),
        (DropsColumn, "finite values"),
        (IncompleteState, "state"),
    ],
)
def test_check_normalizer_rejects_faulty_normalizer(normalizer_type, message):
    with pytest.raises(AssertionError, match=message):
        check_normalizer(normalizer_type)
