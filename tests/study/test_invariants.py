"""Each invariant of a default study, as a property over the outcome types.

The tests of patients, order, screening and prediction vary the other inputs of a classification.
"""

from functools import cache

import attrs
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import fuzzyplug as fp
from fuzzyplug.cli import main
from fuzzyplug.study.cohort import prepare_cohort
from fuzzyplug.study.settings import resolve_settings
from tests import factories
from tests.study.test_null_outcome import COLUMN_NAMES, add_column, simulate_patients
from tests.study.test_order import assert_results_equal, shuffle_dataset

KINDS = ["labels", "survival", "target"]
SEEDS = st.integers(1, 2**16)
PANEL_SIZES = st.sampled_from([5, 20])
CONVERSIONS = {
    "log": lambda X: X,
    "ratios": lambda X: X - 9,
    "intensity": lambda X: 2**X,
    "counts": lambda X: (2**X).round(),
    "ct": lambda X: 34 - X,
}
FORMS = st.sampled_from(list(CONVERSIONS))
READ_OPTIONS = {
    "labels": {"label": "labels"},
    "survival": {"time": "time", "event": "event"},
    "target": {"target": "target"},
}
for_each_outcome = pytest.mark.parametrize("kind", KINDS)


def limit_examples(count):
    return settings(max_examples=count, phases=[Phase.generate])


def simulate_cohort(kind, seed, n_samples=60, n_genes=120, n_markers=12, form="log", effect=0.5):
    """The first ``n_markers`` genes rise with the class "case", the hazard or the target."""
    rng = np.random.default_rng(seed)
    severity = rng.permutation(np.linspace(-1.7, 1.7, n_samples))
    if kind == "labels":
        severity = np.sign(severity)
    X = np.random.default_rng(0).uniform(6, 12, n_genes) + rng.normal(0, 0.5, (n_samples, n_genes))
    X[:, :n_markers] += effect * severity[:, None]
    time, censoring = rng.exponential(20 * np.exp(-2 * severity)), rng.uniform(20, 200, n_samples)
    outcome = {  # rounded, because ties are the hard case for the order
        "labels": {"labels": np.where(severity > 0, "case", "control")},
        "survival": {"time": np.ceil(np.minimum(time, censoring)), "event": time <= censoring},
        "target": {"target": np.round(50 + 10 * severity + rng.normal(0, 3, n_samples)) + 0.5},
    }[kind]
    frame = pd.DataFrame(CONVERSIONS[form](pd.DataFrame(X))).add_prefix("g")
    scale = "ct" if form == "ct" else None
    return fp.Dataset(frame.add_prefix(f"c{seed}s", axis=0), **outcome, scale=scale)


@cache
def fit_model(kind, n_genes, form="log"):
    return factories.build_study(n_genes=n_genes).run(simulate_cohort(kind, 0, form=form)).model


def get_outcome_table(data):
    columns = {name: getattr(data, name) for name in ("labels", "time", "event", "target")}
    return pd.DataFrame({name: column for name, column in columns.items() if column is not None})


def predict_singly(model, X):
    """Return the calls of samples that each form a cohort; NaN for the rejected ones."""
    return model.calls(fp.Dataset(X, cohorts=X.index.to_series()))


@for_each_outcome
@limit_examples(3)
@given(seed=SEEDS, n_copies=st.integers(2, 20), name=COLUMN_NAMES | st.just("patient"))
def test_interval_covers_chance_for_random_patient_outcomes(kind, seed, n_copies, name):
    data, patient = simulate_patients(seed, 24, n_copies, kind)
    estimate = factories.build_study(n_genes=30).run(add_column(data, name, patient)).estimate
    assert estimate.low <= estimate.chance


@for_each_outcome
@limit_examples(3)
@given(seed=SEEDS, form=FORMS, n_genes=st.integers(20, 600))
def test_study_and_estimator_are_invariant_to_order(kind, seed, form, n_genes):
    data = simulate_cohort(kind, seed, 40, n_genes, form=form)
    shuffled, study = shuffle_dataset(data, seed), factories.build_study()
    assert_results_equal(study.run(shuffled), study.run(data))
    estimator = fp.SignatureClassifier if kind == "labels" else fp.SignatureRegressor
    calls = [
        estimator("ct" if form == "ct" else "auto", n_genes=5)
        .fit(cohort.expression, get_outcome_table(cohort).squeeze())
        .calls(data)
        for cohort in (shuffled, data)
    ]
    pd.testing.assert_frame_equal(*calls)


@for_each_outcome
@limit_examples(1)
@given(seeds=st.sets(SEEDS, min_size=5, max_size=5))
def test_estimate_of_40_samples_has_small_standard_deviation_over_seeds(kind, seeds):
    data = simulate_cohort(kind, min(seeds), 40, 60, effect=0.25)
    studies = (fp.Study(n_genes=8, baselines=False, seed=seed) for seed in seeds)
    assert np.std([study.run(data).estimate.value for study in studies], ddof=1) <= 0.015


@for_each_outcome
@limit_examples(2)
@given(seed=SEEDS, form=FORMS)
def test_command_read_and_dataset_agree_and_round_trip(tmp_path_factory, kind, seed, form):
    data, directory = simulate_cohort(kind, seed, form=form), tmp_path_factory.mktemp("interface")
    matrix, sheet, output = directory / "x.csv", directory / "sheet.csv", directory / "out"
    data.expression.T.to_csv(matrix, index_label="gene")
    get_outcome_table(data)[::-1].to_csv(sheet, index_label="sample")
    options = READ_OPTIONS[kind] | ({"scale": "ct"} if form == "ct" else {})
    study = factories.build_study(n_genes=5)
    expected, actual = study.run(data), study.run(fp.read(matrix, sheet, **options))
    assert actual.estimate.value == pytest.approx(expected.estimate.value)
    arguments = ["run", matrix, "--samples", sheet, "--out", output, "--no-baselines"]
    arguments += ["--genes=5", "--validator=kfold(n_splits=3, n_repeats=1)"]
    arguments += [f"--{name}={value}" for name, value in options.items()]
    run = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert run.exit_code == 0, run.output
    for model in actual.model, fp.load(output / "model.fzp"):
        assert model.genes_ == expected.model.genes_
        pd.testing.assert_frame_equal(model.calls(data), expected.model.calls(data))
    metrics = pd.read_table(output / "metrics.tsv", index_col=0)
    np.testing.assert_allclose(metrics["value"], expected.metrics["value"], rtol=1e-3)
    samples = pd.read_table(output / "calls.tsv", index_col=0)
    assert samples.index.tolist() == data.expression.index.tolist()


@for_each_outcome
@limit_examples(5)
@given(rows=st.sets(st.integers(0, 59), min_size=1, max_size=4), value=st.sampled_from([0, np.nan]))
def test_predict_agrees_with_calls_and_names_the_failed_samples(kind, rows, value):
    model = fit_model(kind, 5, "counts")
    X = simulate_cohort(kind, 1, form="counts").expression.copy()
    X.iloc[sorted(rows)] = value
    calls = model.calls(X).iloc[:, 0].dropna()
    assert X.index.difference(calls.index, sort=False).equals(X.index[sorted(rows)])
    with pytest.raises(fp.DataError, match=rf"{'.*'.join(X.index[sorted(rows)])}.*\.calls"):
        model.predict(X)
    assert model.predict(X.loc[calls.index]).tolist() == calls.tolist()


@for_each_outcome
@limit_examples(6)
@given(seed=SEEDS, form=st.sampled_from(["log", "counts", "ct"]), n_genes=PANEL_SIZES)
def test_call_is_independent_of_other_samples_and_genes(kind, seed, form, n_genes):
    model, X = fit_model(kind, n_genes, form), simulate_cohort(kind, seed, form=form).expression
    X = X.copy()
    X.iloc[0] *= np.random.default_rng(seed).uniform(0.93, 1.07, X.shape[1])
    X.loc[X.index[1], model.genes_[0]] = 40 if form == "ct" else np.nan
    alone = [model.calls(X[model.genes_ + model.reference_genes_][k : k + 1]) for k in range(3)]
    pd.testing.assert_frame_equal(pd.concat(alone), model.calls(X)[:3])


@for_each_outcome
@limit_examples(8)
@given(seed=SEEDS, form=FORMS, n_genes=st.integers(8, 200), fraction=st.sampled_from([0.4, 0.8, 1]))
def test_planted_direction_is_reported(kind, seed, form, n_genes, fraction):
    n_markers = min(round(fraction * n_genes), 30)
    data = simulate_cohort(kind, seed, 50, n_genes, n_markers, form, effect=0.7)
    result = factories.build_study(n_genes=3).run(data)
    markers = result.panel[result.panel.index.isin(data.expression.columns[:n_markers])]
    assert len(markers) >= 2
    assert set(markers["direction"]) == {"up"}
    assert kind != "labels" or set(markers["class"]) == {"case"}
    assert result.estimate.low > result.estimate.chance


@for_each_outcome
@limit_examples(12)
@given(
    seed=SEEDS,
    n_genes=st.sampled_from([27, 60, 400]),
    size=st.integers(6, 40),
    trait=st.sampled_from(["low variance", "undetected"]),
    follows_outcome=st.booleans(),
)
def test_quality_control_excludes_blank_sample_and_keeps_group(
    kind, seed, n_genes, size, trait, follows_outcome
):
    data = simulate_cohort(kind, seed, n_genes=n_genes, form="intensity")
    X = data.expression.copy()
    rows = np.argsort(X.iloc[:, :12].sum(axis=1).to_numpy()) if follows_outcome else np.arange(60)
    if trait == "undetected":
        X.iloc[rows[:size], : int(0.4 * n_genes)] = 0
    else:
        X = np.log2(X / X.median())
        X.iloc[rows[:size]] /= 6
    X.iloc[rows[-1]] = 0
    data = attrs.evolve(data, expression=X)
    kept = prepare_cohort(data, resolve_settings(fp.Study(), data)).data.expression.index
    assert X.index.difference(kept).tolist() == [X.index[rows[-1]]]


@for_each_outcome
@limit_examples(5)
@given(n_genes=PANEL_SIZES, decimals=st.integers(2, 4), is_assay=st.booleans())
def test_assess_scores_no_renamed_and_rounded_training_sample(kind, n_genes, decimals, is_assay):
    model, cohorts = fit_model(kind, n_genes), [simulate_cohort(kind, seed) for seed in (0, 1)]
    X = pd.concat([cohort.expression for cohort in cohorts], ignore_index=True).round(decimals)
    outcomes = pd.concat(map(get_outcome_table, cohorts), ignore_index=True)
    X = X[model.genes_ + model.reference_genes_] if is_assay else X
    scored = fp.assess(model, fp.Dataset(X, **outcomes)).scored_patients.index
    assert scored.min() >= 60
    assert len(scored) >= 58  # a new sample may share a split group with a training sample


@for_each_outcome
@limit_examples(3)
@given(forms=st.lists(FORMS, min_size=2, max_size=3))
def test_pooled_model_accepts_each_training_cohort(kind, forms):
    cohorts = {
        f"cohort{seed}": simulate_cohort(kind, seed, 40, form=form)
        for seed, form in enumerate(forms)
    }
    model = factories.build_study(n_genes=10).run(fp.pool(cohorts)).model
    for cohort in cohorts.values():
        assert model.score(cohort, get_outcome_table(cohort).squeeze()) > 0.7


@for_each_outcome
@limit_examples(6)
@given(seed=SEEDS, n_genes=st.sampled_from([20, 30]), offset_sd=st.floats(0.8, 2))
def test_confident_statements_about_foreign_samples_are_mostly_true(kind, seed, n_genes, offset_sd):
    model, data = fit_model(kind, n_genes), simulate_cohort(kind, seed, 80)
    offsets = np.random.default_rng([seed, 1]).normal(0, offset_sd, data.expression.shape)
    offsets[0] = 0  # every other sample is from a laboratory of its own
    X = data.expression + offsets
    calls = predict_singly(model, X[model.genes_ + model.reference_genes_])
    if kind == "labels":
        is_wrong = (calls["call"] != data.labels)[calls["probability"] > 0.9]
    elif kind == "target":
        is_wrong = ~data.target.between(calls["low"], calls["high"])[calls["low"].notna()]
    else:
        has_survived = data.time > model.horizon_
        is_confident = (has_survived | (data.event == 1)) & (abs(calls["survival"] - 0.5) > 0.4)
        is_wrong = ((calls["survival"] > 0.5) != has_survived)[is_confident]
    assert is_wrong.sum() <= 0.1 * len(is_wrong) + 2 * np.sqrt(0.09 * len(is_wrong)) + 1
