"""The invariants Direction, Quality control and Independence, through a fitted model."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fuzzyplug as fp
from fuzzyplug.choices import Choice
from fuzzyplug.model.pipeline.screening import screen_samples
from tests import factories

SEEDS = st.integers(0, 10**6)
# For each scale, the conversion from log2 values of about 6 to 12.
CONVERSIONS = {
    "log": lambda X: X,
    "ratios": lambda X: X - X.mean(axis=0),
    "intensity": lambda X: 2**X,
    "counts": lambda X: np.rint(2**X),
    "ct": lambda X: 34 - X,
    "delta ct": lambda X: 9 - X,
}


def build_dataset(X, y, **settings):
    frame = pd.DataFrame(X).rename(index="s{}".format, columns="g{}".format)
    return fp.Dataset(frame, np.array(["control", "case", "other"])[y], **settings)


def simulate_panel(seed, n_genes, n_markers, effect=1.5, loading=0.0, n_samples=40):
    """Return log2 values whose first ``n_markers`` genes are higher in class 1, and the classes."""
    rng, y = np.random.default_rng(seed), np.arange(n_samples) % 2
    X = rng.uniform(6, 12, n_genes) + rng.normal(0, 0.5, (n_samples, n_genes))
    X[:, :n_markers] += effect * rng.uniform(0.7, 1.3, n_markers) * y[:, None]
    return X + rng.normal(0, loading, (n_samples, 1)), y


def screen(X, groups, **settings):
    data, cohorts = fp.Dataset(pd.DataFrame(X), **settings), np.zeros(len(X), dtype=np.intp)
    return screen_samples(np.asarray(X), data, cohorts, groups, [Choice.parse("auto")])


def fit_model(X, y, **settings):
    data = build_dataset(X, y)
    return fp.SignatureClassifier(**{"n_genes": 4} | settings).fit(data.expression, data.labels)


@given(SEEDS, st.integers(8, 400), st.floats(15, 30), st.booleans(), st.sampled_from([None, 0]))
def test_ct_values_are_never_read_as_log_values(seed, n_genes, median, has_18s, undetected):
    X, y = simulate_panel(seed, n_genes, 3)
    X = median - (X - np.median(X))
    if has_18s:
        X[:, -1] += 7.5 - X[:, -1].mean()
    if undetected is not None:
        X[0, 0] = undetected
    with pytest.raises(fp.DataError, match=r"ambiguous.*scale='ct' or scale='log'"):
        screen(X, y)
    X[:2, 1] = 40
    assert screen(X, y).scales == ("ct",)


@given(SEEDS, st.integers(8, 30), st.floats(-9, 1.5), st.floats(0.5, 2))
def test_log_panels_and_ratios_are_read_by_default(seed, n_genes, offset, effect):
    X, y = simulate_panel(seed, n_genes, n_genes, effect)
    for values in X + offset, X - X.mean(axis=0):
        screening = screen(values, y)
        assert screening.scales == ("log",)
        assert not screening.failures.any()


@pytest.mark.parametrize("references", [["GAPDH"], ["ACTB", "B2M", "18S"]])
def test_delta_ct_values_with_their_reference_genes_are_ambiguous(references):
    X, y = simulate_panel(0, 20, 3)
    frame = pd.DataFrame(X, columns=[*(f"g{k}" for k in range(20 - len(references))), *references])
    assert screen(frame, y).scales == ("log",)
    delta = frame.rsub(frame[references].mean(axis=1), axis=0).round(2)
    with pytest.raises(fp.DataError, match=r"delta Ct.*scale='ct' or scale='log'"):
        screen(delta, y)
    assert screen(delta, y, scale="ct").scales == ("ct",)


def test_scale_resolution_names_its_source():
    X, y = simulate_panel(0, 20, 3)
    [verified], [stated] = screen(X, y).resolutions, screen(34 - X, y, scale="ct").resolutions
    assert (verified.fact, verified.value, verified.source) == ("scale", "log", "verified")
    assert (stated.value, stated.source, stated.option) == ("ct", "stated", "scale")


@pytest.mark.parametrize("form", CONVERSIONS)
@pytest.mark.parametrize(("n_genes", "n_markers"), [(8, 8), (12, 9), (30, 30), (30, 4), (300, 9)])
def test_panel_table_and_rules_report_the_planted_direction(form, n_genes, n_markers):
    X, y = simulate_panel(n_genes, n_genes, n_markers, loading=0.2)
    data = build_dataset(CONVERSIONS[form](X), y, scale="ct" if "ct" in form else None)
    result = factories.build_study(n_genes=3).run(data)
    assert set(result.panel.index) <= set(data.expression.columns[:n_markers])
    assert set(result.panel["direction"] + " in " + result.panel["class"]) == {"up in case"}
    assert result.estimate.value > 0.85
    rules = re.findall(r"IF(.*?)THEN\s+(\w+)", str(result.model.rules_), re.DOTALL)
    terms = {(label, term) for rule, label in rules for term in re.findall("HIGH|LOW", rule)}
    assert terms
    assert terms <= {("case", "HIGH"), ("control", "LOW")}


@pytest.mark.parametrize(
    "normalize", ["none", "panel", {"name": "auto", "reference": "all"}], ids=str
)
def test_direction_of_stated_ct_values_holds_for_other_normalizers(normalize):
    X, y = simulate_panel(0, 40, 2)
    result = factories.build_study(n_genes=8, normalize=normalize).run(
        build_dataset(34 - X, y, scale="ct")
    )
    assert result.panel.loc[["g0", "g1"], "class"].tolist() == ["case", "case"]


def test_normalizer_setting_declares_the_scale():
    X, y = simulate_panel(0, 20, 4)
    assert fit_model(34 - X, y, normalize={"name": "auto", "scale": "ct"}).model_.scale == "ct"


@given(SEEDS, st.integers(8, 30), st.sampled_from(list(CONVERSIONS)), st.floats(1, 3))
def test_coregulated_panel_has_no_reference_genes(seed, n_genes, form, effect):
    X, y = simulate_panel(seed, n_genes, n_genes, effect, loading=0.3)
    model = fit_model(CONVERSIONS[form](X), y, normalize="ct" if "ct" in form else "auto")
    assert not len(model.reference_genes_)


@pytest.mark.parametrize("n_genes", [120, 500])
def test_large_coregulated_log_panel_has_no_reference_genes(n_genes):
    assert not len(fit_model(*simulate_panel(0, n_genes, n_genes)).reference_genes_)


def test_analytes_at_the_detection_limit_in_controls_are_not_reference_genes():
    X, y = simulate_panel(0, 150, 0)
    X[y == 0, :105] = np.random.default_rng(0).normal(-1, 0.3, (20, 105))
    model = fit_model(2**X, y)
    assert max(int(gene[1:]) for gene in model.genes_) < 105
    assert min(int(gene[1:]) for gene in model.reference_genes_) >= 105


def test_class_without_amplification_identifies_ct_values():
    X, y = simulate_panel(0, 12, 0)
    screening = screen(np.where(y[:, None], 34 - X, 40), y)
    assert (screening.scales, screening.failures.any()) == (("ct",), False)


@given(SEEDS, st.integers(12, 30), st.sampled_from(["counts", "ct"]), st.floats(0.4, 0.7))
def test_reference_genes_are_the_unchanged_minority(seed, n_genes, form, loading):
    X, y = simulate_panel(seed, n_genes, n_genes - 4, 2.5)
    X[:, -4:] = (X[:, -4:] - X[:, -4:].mean(axis=0)) / 3 + 11
    X += np.random.default_rng(seed).normal(0, loading, 20).repeat(2)[:, None]
    references = fit_model(CONVERSIONS[form](X), y, normalize=form).reference_genes_
    assert len(references)
    assert {int(gene[1:]) for gene in references} <= set(range(n_genes - 4, n_genes))


@given(SEEDS, st.sampled_from([40, 45, 999, 0]), st.sampled_from([0, 1, 5]))
def test_undetected_ct_is_missing_whatever_the_training_set_has(seed, code, n_training_codes):
    X, y = simulate_panel(seed, 20, 6)
    X = 34 - X
    X[:n_training_codes, 10] = 40
    model, sample = fit_model(X, y, normalize="ct"), build_dataset(X, y).expression[-1:]
    coded, missing = (sample.assign(**{model.genes_[0]: value}) for value in (code * 1.0, np.nan))
    pd.testing.assert_frame_equal(model.calls(coded), model.calls(missing))


@given(SEEDS, st.sampled_from([12, 60, 500]), st.integers(4, 36), st.floats(2, 15), st.booleans())
def test_qc_keeps_a_low_variance_group_of_log_ratios(seed, n_genes, size, ratio, is_labelled):
    rng, y = np.random.default_rng(seed), (np.arange(40) < size).astype(np.intp)
    X = rng.normal(rng.normal(0, 0.5, n_genes), 1, (40, n_genes)) / np.where(y, ratio, 1)[:, None]
    screening = screen(X, y * is_labelled)
    assert not screening.failures.any()
    assert not any(screening.qc[0].find_failures(X * rng.uniform(0.8, 1.2, X.shape)))


@given(
    SEEDS,
    st.sampled_from([10, 27, 60]),
    st.integers(6, 34),
    st.sampled_from([0.5, 0.8, 1]),
    st.sampled_from(["zero", "limit", "noise", "log"]),
    st.booleans(),
)
def test_qc_keeps_a_group_with_undetected_cytokines(seed, n_genes, size, share, form, is_labelled):
    rng, y = np.random.default_rng(seed), (np.arange(40) < size).astype(np.intp)
    X = 2 ** rng.normal(rng.uniform(4, 10, n_genes), 0.7, (40, n_genes))
    floor = {"limit": 0.5, "noise": rng.uniform(0.2, 1, X.shape)}.get(form, 0)
    X = np.where(y[:, None] & (np.arange(n_genes) < share * n_genes), floor, X)
    assert not screen(np.log2(X + 1) if form == "log" else X, y * is_labelled).failures.any()


def test_qc_keeps_a_rare_group_that_lacks_the_same_genes():
    X, y = simulate_panel(0, 200, 0, n_samples=100)
    X[:6, :70] = 0
    assert not screen(X, y).failures.any()


@given(SEEDS, st.sampled_from(["counts", "intensity", "log"]), st.floats(0.25, 0.9))
def test_degraded_samples_get_no_call(seed, form, dropout):
    X, y = simulate_panel(seed, 400, 10, n_samples=60)
    X = CONVERSIONS[form](X)
    X[40:48] *= np.random.default_rng(seed).random((8, 400)) > dropout
    calls = fit_model(X[:40], y[:40]).calls(build_dataset(X, y).expression[40:])
    assert calls["call"].isna().tolist() == [True] * 8 + [False] * 12


def test_degraded_samples_case_gets_no_call(shared):
    directory = shared / "cases/degraded_samples"
    data, new = (
        fp.read(directory / "train.tsv", directory / "sheet.tsv", "class"),
        fp.read(directory / "test.tsv"),
    )
    calls = fp.SignatureClassifier(n_genes=10).fit(data.expression, data.labels).calls(new)
    assert calls["call"].isna().tolist() == [True] * 12 + [False] * 18


def test_qc_does_not_exclude_a_sample_that_resembles_another_class():
    X, y = simulate_panel(0, 30, 0)
    X[y == 0, :20] = 0
    y[:2] = 1, 0
    assert not screen(X, y).failures.any()


@given(
    SEEDS, st.sampled_from([30, 500]), st.integers(5, 35), st.booleans(), st.sampled_from([2, 10])
)
def test_raw_beside_logged_samples_are_rejected(seed, n_genes, n_raw, is_class, base):
    X, y = simulate_panel(seed, n_genes, 3, loading=0.3)
    is_raw = np.arange(40) < n_raw
    with pytest.raises(fp.DataError, match="not on one scale"):
        screen(np.where(is_raw[:, None], 2**X, X / np.log2(base)), is_raw * 1 if is_class else y)


def test_small_class_on_another_scale_is_rejected_and_not_excluded():
    X, y = simulate_panel(0, 300, 3, n_samples=60)
    X[:3], y[:3] = 2 ** X[:3], 2
    with pytest.raises(fp.DataError, match="3 are scale outliers"):
        screen(X, y)


@pytest.mark.parametrize("center", [np.mean, np.median])
def test_real_fold_changes_are_read_and_their_mixture_is_rejected(real, center):
    data = real("colon")
    X, y = data.expression.to_numpy(), pd.factorize(data.labels)[0]
    ratios = X / center(X, axis=0)
    for values, scale in (ratios, "intensity"), (np.log2(ratios), "log"):
        screening = screen(values, y)
        assert (screening.scales, screening.failures.any()) == ((scale,), False)
    with pytest.raises(fp.DataError, match="not on one scale"):
        screen(np.vstack([ratios[:20], np.log2(ratios[20:])]), y)


@pytest.mark.parametrize("collection", ["data", "transfer", "survival", "regression"])
def test_every_real_cohort_is_accepted(shared, collection):
    paths = sorted((shared / collection).rglob("expression.tsv.gz"))
    assert paths
    for path in paths:
        X, sheet = pd.read_table(path, index_col=0).T, pd.read_table(path.with_name("samples.tsv"))
        groups = pd.factorize(sheet["class"])[0] if "class" in sheet else np.zeros(len(X), int)
        screening = screen(X.astype(float), groups)
        assert screening.scales != ("ct",)
        assert np.count_nonzero(screening.failures) <= 2, path
