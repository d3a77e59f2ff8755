import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import fuzzyplug as fp
from fuzzyplug.data.patients import neighbors
from fuzzyplug.data.patients.detection import Patients
from fuzzyplug.data.patients.replicates import compute_fingerprints
from tests import factories

HIGH_NOISE = 2.0  # standard deviations; expression alone then does not reveal the replicates


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def simulate_replicates(rng, copies=3, noise=0.3, n_patients=20, n_genes=600):
    """Return log values with four latent factors, the patient codes, and per-patient labels."""
    factors = rng.normal(size=(n_patients, 4)) @ rng.normal(0, 0.2, (4, n_genes))
    profiles = factors + rng.normal(0, 0.5, (n_patients, n_genes))
    patient = np.repeat(np.arange(n_patients), copies)
    errors = noise * profiles.std(axis=0) * rng.normal(size=(len(patient), n_genes))
    return rng.normal(8, 1.5, n_genes) + profiles[patient] + errors, patient, patient % 2


def detect_patients(X, *args, **options):
    return Patients.from_dataset(fp.Dataset(X, *args, **options)).codes.tolist()


def detect_groups(X, *args, **options):
    patients = Patients.from_dataset(fp.Dataset(X, *args, **options))
    return pd.factorize(patients.split_groups)[0].tolist()


def get_unique_codes(X):
    return list(range(len(X)))


@pytest.mark.parametrize("copies", [2, 3, 4, 8, [3] * 4 + [1] * 16])
@pytest.mark.parametrize("noise", [0.1, 0.4])
@pytest.mark.parametrize("n_genes", [100, 3000])
def test_detection_merges_undeclared_technical_replicates(rng, copies, noise, n_genes):
    X, patient, _ = simulate_replicates(rng, copies, noise, n_genes=n_genes)
    assert detect_groups(X) == patient.tolist()


@pytest.mark.parametrize("copies", [2, 4, 8, 20, [3] * 4 + [1] * 16])
def test_detection_counts_close_replicates_as_one_patient(rng, copies):
    X, patient, y = simulate_replicates(rng, copies, noise=0.25)
    assert detect_patients(X, y) == patient.tolist()


def test_detection_merges_noisy_replicates_in_a_replicated_design(rng):
    X, patient, _ = simulate_replicates(rng, noise=1.05)
    assert detect_groups(X) == patient.tolist()


def test_detection_handles_raw_values_with_missing_values_and_uneven_loading(rng):
    X, patient, _ = simulate_replicates(rng, [2] * 4 + [1] * 16, noise=0.4)
    X = np.exp2(2 * X + rng.normal(0, 2, (len(X), 1)))
    X[rng.random(X.shape) < 0.4] = np.nan
    X[-1], X[0, 0] = np.nan, np.inf
    assert detect_groups(X) == patient.tolist()


def test_detection_merges_lanes_despite_many_unexpressed_genes(rng):
    X, patient, _ = simulate_replicates(rng, 4, noise=0)
    expected = np.c_[np.exp2(X), np.full((len(X), 9000), 0.3)]
    assert (
        detect_groups(rng.poisson(expected * rng.uniform(0.05, 0.5, (len(X), 1))))
        == patient.tolist()
    )


def test_detection_handles_cohorts_on_different_scales(rng):
    X, patient, y = simulate_replicates(rng, 2, n_patients=24)
    cohort = patient // 6
    X = 0.2 * X + rng.normal(0, 1, (4, X.shape[1]))[cohort]
    X[cohort == 0] = np.exp2(5 * X[cohort == 0])
    assert detect_groups(X, y, cohorts=cohort) == patient.tolist()


@pytest.mark.parametrize("column_name", ["source", "isolate:ch1", "cell_line", 7])
def test_detection_uses_any_column_confirmed_by_expression(rng, column_name):
    X, patient, y = simulate_replicates(rng, noise=HIGH_NOISE)
    sheet = pd.DataFrame(
        {"age": patient % 13, "tube": rng.permutation(patient), column_name: patient}
    )
    patients = Patients.from_dataset(fp.Dataset(X, y, samples=sheet))
    assert pd.factorize(patients.sampling_units)[0].tolist() == patient.tolist()
    assert patients.codes.tolist() == get_unique_codes(X)
    assert f"the same '{column_name}'" in patients.notes[-1]
    assert "use_groups=False" in patients.notes[-1]


@pytest.mark.parametrize("template", ["P{p}_{r}", "run{r}-m{p}", "{i}_{p}_L00{r}", "x{r}y{p}z"])
def test_detection_uses_id_substrings(rng, template):
    X, patient, y = simulate_replicates(rng, noise=HIGH_NOISE)
    ids = [template.format(i=i, p=p, r=i % 3) for i, p in enumerate(patient)]
    assert detect_groups(pd.DataFrame(X, ids), y) == patient.tolist()


def test_detection_ignores_sex_subtype_batch_and_label(rng):
    X, _, _ = simulate_replicates(rng, 1, n_patients=80)
    row = np.arange(80)
    sheet = pd.DataFrame({"sex": row % 2, "batch": row % 5, "kind": row // 40, "sub": row // 8})
    for name, size in {"sex": 0.3, "batch": 0.3, "kind": 0.3, "sub": 0.2}.items():
        X += rng.normal(0, size, (10, X.shape[1]))[sheet[name]]
    assert detect_groups(X, sheet["kind"], samples=sheet) == get_unique_codes(X)


@pytest.mark.parametrize(("n_batches", "size", "shift"), [(6, 10, 1.0), (12, 8, 0.6)])
def test_detection_ignores_small_batches(rng, n_batches, size, shift):
    batch = np.repeat(np.arange(n_batches), size)
    X = rng.normal(0, shift, (n_batches, 600))[batch] + rng.normal(size=(len(batch), 600))
    assert detect_patients(
        X, np.arange(len(X)) % 2, samples=pd.DataFrame({"x": batch})
    ) == get_unique_codes(X)


def test_detection_merges_many_lanes_of_few_patients(rng):
    X, patient, y = simulate_replicates(rng, 8, noise=0.2, n_patients=6)
    assert detect_groups(X, y) == patient.tolist()


def test_detection_handles_patients_numbered_per_class(rng):
    X, patient, y = simulate_replicates(rng, noise=HIGH_NOISE, n_patients=24)
    sheet = pd.DataFrame({"number": patient // 2})
    assert detect_groups(X, y, samples=sheet) == patient.tolist()


def test_detection_ignores_shared_outlier_values(rng):
    X = rng.normal(size=(200, 100))
    X[:2, :3] += 20
    assert detect_patients(X) == get_unique_codes(X)


def test_detection_handles_cohorts_too_small_to_standardize(rng):
    X, patient, y = simulate_replicates(rng, 2)
    assert detect_groups(X, y, cohorts=patient) == patient.tolist()


def test_detection_keeps_singletons_in_a_replicated_design(rng):
    X, patient, _ = simulate_replicates(rng, [4] * 15 + [1] * 15, n_patients=30)
    assert detect_patients(X) == patient.tolist()


def test_detection_does_not_count_cages_as_patients(rng):
    kind = np.arange(600) // 20
    X = rng.normal(0, 0.4, (30, 300))[kind] + rng.normal(size=(600, 300))
    assert detect_patients(
        X, samples=pd.DataFrame({"cage": np.arange(600) // 4})
    ) == get_unique_codes(X)


def test_detection_confirms_no_random_column(rng):
    X, _, y = simulate_replicates(rng, 1, n_patients=16)
    sheet = pd.DataFrame(rng.integers(12, size=(16, 60)))
    assert detect_groups(X, y, samples=sheet) == get_unique_codes(X)


@pytest.mark.parametrize("sizes", [[6] * 25, [20, 20, 3, 4], [30, 30]])
@pytest.mark.parametrize("spread", [0.5, 5])
def test_detection_does_not_merge_homogeneous_classes(rng, sizes, spread):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(0, spread, (len(sizes), 500))[y] + rng.normal(size=(len(y), 500))
    assert detect_groups(X, y, samples=pd.DataFrame({"copy": y + 100})) == get_unique_codes(X)


def test_detection_notes_a_class_that_resembles_replicates(rng):
    X, patient, _ = simulate_replicates(rng, [3] + [1] * 19)
    (note,) = Patients.from_dataset(fp.Dataset(X, patient == 0)).notes
    assert "as homogeneous as technical replicates (0, 1, 2)" in note


def test_detection_finds_no_chance_replicates_with_few_genes(rng):
    assert all(detect_patients(rng.normal(size=(40, 10))) == list(range(40)) for _ in range(3))


def test_patient_column_merges_with_groups_without_similarity(rng):
    X, _, _ = simulate_replicates(rng, 1, n_patients=12)
    row, groups = np.arange(12), pd.Series([None, "a", "a", *[None] * 9], name="subject")
    sheet = pd.DataFrame({"Patient ID": row // 2, "donor": np.where(row % 2, "ill", "well")})
    patients = Patients.from_dataset(fp.Dataset(X, row % 2, groups, sheet))
    assert patients.codes.tolist() == [0, 0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    assert patients.declared_codes.tolist() == [0, 1, 1, *range(2, 11)]


def test_large_groups_are_batches_unless_single_class_or_named_as_patients(rng):
    X, patient, y = simulate_replicates(rng)
    batch = pd.Series(np.arange(60) % 3, name="run")
    patients = Patients.from_dataset(fp.Dataset(X, y, batch))
    assert patients.batches.tolist() == batch.tolist()
    assert patients.codes.tolist() == patient.tolist()
    assert patients.declared_codes.tolist() == get_unique_codes(X)
    for groups in (patient % 4, batch.rename("donor"), patient // 2):
        patients = Patients.from_dataset(fp.Dataset(X, y, groups))
        assert patients.batches is None
        assert patients.declared_codes.tolist() == list(groups)


def test_use_groups_false_merges_only_identical_samples(rng):
    X, patient, y = simulate_replicates(rng)
    X[5] = [float(f"{value:.6g}") for value in X[0]]
    data = fp.Dataset(X, y, patient, pd.DataFrame({"patient": patient}))
    patients = Patients.from_dataset(data, use_groups=False)
    assert patients.codes.tolist() == [0, 1, 2, 3, 4, 0, *range(5, 59)]
    assert patients.declared_codes.tolist() == get_unique_codes(X)
    assert patients.notes == (
        "2 samples count as 1 patient, since they have identical values: 0 = 5.",
    )


def test_fingerprint_collision_does_not_merge_samples(rng):
    X = rng.poisson(2, (10, 100)).astype(float)
    X[:, :30] = 0
    X[0, :30] = 1000
    assert Patients.from_dataset(fp.Dataset(X), use_groups=False).notes == ()


def test_fingerprints_match_the_model_file_format():
    assert compute_fingerprints(np.array([[1 / 3, np.nan, 1e7]])) == ["67fb30d5ed67ad91"]


@pytest.mark.parametrize("X", [np.zeros((4, 100)), np.full((4, 30), np.nan), np.ones((1, 1))])
def test_detection_accepts_degenerate_matrices(X):
    assert detect_groups(X) == get_unique_codes(X)


@pytest.mark.parametrize("limit", [0, 40, np.nan, np.linspace(1, 2, 12)])
@pytest.mark.parametrize("n_undetected", [4, 12, 30])
def test_detection_does_not_merge_samples_with_no_detected_gene(rng, limit, n_undetected):
    X = rng.normal(20, 2, (60, 12))
    X[:n_undetected] = limit
    patients = Patients.from_dataset(fp.Dataset(X, np.arange(60) // 30))
    assert patients.codes.tolist() == get_unique_codes(X)
    assert len(set(patients.split_groups[:n_undetected])) == n_undetected


def test_independent_samples_are_rarely_clustered(rng):
    """The samples have latent factors, which make some of them close by chance."""
    counts = []
    for _ in range(20):
        X = rng.normal(size=(50, 3)) @ rng.normal(size=(3, 300)) + rng.normal(size=(50, 300))
        counts.append(max(detect_groups(X)) + 1)
    assert np.mean(counts) > 0.99 * 50


def test_neighbor_graph_matches_naive_implementation(rng, monkeypatch):
    monkeypatch.setattr(neighbors, "BLOCK_VALUE_COUNT", 200)
    Z = rng.normal(size=(30, 60))
    expected = squareform(pdist(Z, "cosine")) + np.diag(np.full(30, np.inf))
    graph = neighbors.NeighborGraph.from_profiles(Z)
    np.testing.assert_array_equal(graph.indices, expected.argsort(axis=1)[:, :20])
    np.testing.assert_allclose(graph.distances, np.sort(expected, axis=1)[:, :20])


def test_inspect_lists_patients(rng, command, tmp_path):
    X, _, y = simulate_replicates(rng, [2] + [1] * 19)
    data = fp.Dataset(pd.DataFrame(X).add_prefix("g").add_prefix("s", axis=0), y)
    arguments = factories.write_files(tmp_path, data)
    assert "s0 = s1" in command("inspect", *arguments).output
    summary = json.loads(command("inspect", *arguments, "--json").stdout)
    assert (summary["n_patients"], summary["patients"]) == (20, [["s0", "s1"]])


@pytest.mark.parametrize("name", ["asthma", "lymphoma", "brain", "leukemia", "tox171", "tomlins"])
def test_detection_counts_each_real_sample_as_a_patient(real, name):
    codes = Patients.from_dataset(real(name)).codes
    assert codes.max() + 1 == len(codes)


def test_detection_merges_real_technical_replicates(shared):
    directory = shared / "cases" / "technical_replicates"
    data = fp.read(directory / "train.tsv", directory / "samples.tsv", "condition")
    assert Patients.from_dataset(data).codes.tolist() == list(range(8)) * 3


@pytest.mark.parametrize("per_class", [5, 8])
def test_detection_ignores_subtype_ids_in_a_small_study(real, per_class):
    X, y = real("khan").expression, real("khan").labels
    for seed in range(6):
        sample_ids = y.groupby(y).sample(per_class, random_state=seed).index
        notes = Patients.from_dataset(fp.Dataset(X.loc[sample_ids], y)).notes
        assert not any("common id substring" in note for note in notes)
