"""Outcomes that are random per patient score chance, however the patients are recorded."""

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import fuzzyplug as fp
from fuzzyplug.data.patients.detection import Patients
from fuzzyplug.study.cohort import prepare_cohort
from fuzzyplug.study.splits import build_splits
from tests import factories

SEEDS = st.integers(0, 2**16)
COLUMN_NAMES = st.sampled_from(["mouse", "tube", "line", "x1", "source id"])


def simulate_patients(seed, n_patients, n_copies, kind="labels", noise=1.5, n_genes=300):
    """Return a data set with a random outcome for each patient, and each sample's patient."""
    rng = np.random.default_rng(seed)
    patient = rng.permutation(np.repeat(np.arange(n_patients), n_copies))
    X = rng.normal(0, 0.4, (n_patients, n_genes))[patient] + rng.uniform(5, 12, n_genes)
    X += rng.normal(0, 0.4 * noise, X.shape)
    values = rng.permutation(n_patients)[patient]
    outcome = {
        "labels": {"labels": np.where(values % 2, "responder", "progressor")},
        "target": {"target": values + 0.5},
        "survival": {"time": values + 0.5, "event": values % 4 > 0},
    }[kind]
    return fp.Dataset(pd.DataFrame(X).add_prefix("g").add_prefix("s", axis=0), **outcome), patient


def add_column(data, name, values):
    return attrs.evolve(data, samples=data.samples.assign(**{name: values}))


def is_within_groups(patient, groups):
    return (pd.Series(groups).groupby(patient).nunique() == 1).all()


def get_sources(result):
    return {item.fact: item.source for item in result.resolutions}


@settings(max_examples=25, phases=[Phase.generate])
@given(
    seed=SEEDS,
    n_patients=st.integers(10, 24),
    n_copies=st.integers(2, 20),
    name=COLUMN_NAMES,
    kind=st.sampled_from(["labels", "target", "survival"]),
)
def test_split_groups_contain_patients_under_any_column_name(
    seed, n_patients, n_copies, name, kind
):
    data, patient = simulate_patients(seed, n_patients, n_copies, kind, noise=2)
    patients = Patients.from_dataset(add_column(data, name, [f"m{p}" for p in patient]))
    assert is_within_groups(patient, patients.split_groups)
    assert is_within_groups(patient, patients.sampling_units)


@pytest.mark.parametrize("kind", ["labels", "target", "survival"])
@pytest.mark.parametrize(("n_copies", "name"), [(2, "tube"), (8, "mouse"), (20, "line")])
def test_random_patient_outcomes_score_chance(kind, n_copies, name):
    gains = []
    for seed in range(3):
        data, patient = simulate_patients(seed, 24, n_copies, kind)
        estimate = factories.build_study(n_genes=30).run(add_column(data, name, patient)).estimate
        gains.append(estimate.value - estimate.chance)
    assert np.mean(gains) < 0.12


@settings(max_examples=15, phases=[Phase.generate])
@given(
    seed=SEEDS,
    n_copies=st.integers(2, 8),
    placeholder=st.sampled_from(["control", "healthy donor", "-", "n/a", "0", "P0"]),
)
def test_placeholder_cell_identifies_no_patient(seed, n_copies, placeholder):
    data, patient = simulate_patients(seed, 32, [n_copies] * 20 + [1] * 12)
    is_control = patient >= 20
    data = add_column(
        data, "patient", np.where(is_control, placeholder, [f"P{p + 1}" for p in patient])
    )
    patients = Patients.from_dataset(
        attrs.evolve(data, labels=data.labels.mask(is_control, "control"))
    )
    assert patients.codes.tolist() == pd.factorize(patient)[0].tolist()


@settings(max_examples=8, phases=[Phase.generate])
@given(
    seed=SEEDS,
    n_copies=st.integers(2, 4),
    n_batches=st.integers(2, 16),
    validator=st.sampled_from([{"name": "kfold", "n_repeats": 1}, "loo"]),
)
def test_patients_stay_in_one_fold_with_crossing_batch(seed, n_copies, n_batches, validator):
    data, patient = simulate_patients(seed, 24, n_copies)
    batch = pd.Series(np.arange(len(patient)) % n_batches, data.expression.index, name="batch")
    data = attrs.evolve(add_column(data, "patient", patient), groups=batch)
    study = factories.build_study(validator=validator)
    cohort = prepare_cohort(data, study)
    assert cohort.patients.codes.max() + 1 == 24
    for fold in build_splits(study, cohort, fp.default_registry()).observed.all:
        assert not set(patient[fold.train]) & set(patient[fold.test])


def test_split_groups_hold_in_inner_splits_calibration_folds_and_permutations():
    data, patient = simulate_patients(0, 16, 6)
    data = add_column(add_column(data, "tube", patient), "age", np.arange(96.0))
    study = factories.build_study(permutations=2, covariates="age")
    splits = build_splits(study, prepare_cohort(data, study), fp.default_registry())
    for fold in (fold for folds in (splits.observed, *splits.permuted) for fold in folds.all):
        assert is_within_groups(patient, fold.y)
        for train, test in [(fold.train, fold.test), *fold.inner]:
            assert not set(patient[train]) & set(patient[test])
    result = study.run(data)
    assert is_within_groups(patient, result.out_of_fold.tests.calibration_fold)
    assert result.validation.n_patients == 96
    assert get_sources(result)["split groups"] == "conservative"


@settings(max_examples=15, phases=[Phase.generate])
@given(seed=SEEDS, n_levels=st.integers(2, 5), effect=st.floats(0.2, 1), is_nested=st.booleans())
def test_subtypes_and_batches_are_not_split_groups(seed, n_levels, effect, is_nested):
    rng, level = np.random.default_rng(seed), np.arange(120) % n_levels
    X = rng.normal(0, effect, (n_levels, 300))[level] + rng.normal(size=(120, 300))
    y = level % 2 if is_nested else np.arange(120) // 60
    patients = Patients.from_dataset(fp.Dataset(X, y, samples=pd.DataFrame({"x": level})))
    assert patients.sampling_units.max() + 1 == 120
    assert np.bincount(patients.split_groups).max() <= 3


def test_split_groups_do_not_prevent_requested_fold_count():
    data = factories.simulate_dataset((5, 20), 300)
    data.expression.iloc[1] = data.expression.iloc[0] + np.linspace(0, 0.01, 300)
    data = add_column(data, "patient", np.arange(25))
    result = factories.build_study(validator={"name": "kfold", "n_splits": 5}).run(data)
    assert (result.validation.n_patients, get_sources(result)["patients"]) == (25, "stated")


def test_patient_ids_are_per_cohort_unless_values_agree():
    cohorts = {}
    for seed, name in enumerate("ab"):
        data, patient = simulate_patients(seed, 12, 2)
        cohorts[name] = add_column(data, "patient", patient + 1)
    assert Patients.from_dataset(fp.pool(cohorts)).codes.max() + 1 == 24
    data, patient = simulate_patients(0, 20, 2)
    data = attrs.evolve(data, cohorts=pd.Series(patient).duplicated().to_numpy())
    assert Patients.from_dataset(add_column(data, "patient", patient)).codes.max() + 1 == 20


def test_similar_people_are_counted_separately(shared):
    directory = shared / "transfer" / "tuberculosis" / "india"
    data = fp.read(directory / "expression.tsv.gz", directory / "samples.tsv", "class")
    result = factories.build_study().run(data)
    assert result.validation.n_patients == result.samples["patient"].nunique() == 44
