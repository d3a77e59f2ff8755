"""Properties over families of inputs that can silently give a wrong study."""

import attrs
import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import fuzzyplug as fp
from fuzzyplug.data.patients.detection import Patients
from tests import factories
from tests.data.test_annotation_columns import IDS
from tests.study.test_invariants import KINDS, SEEDS, limit_examples
from tests.study.test_null_outcome import add_column, simulate_patients


@limit_examples(15)
@given(
    seed=SEEDS,
    n_samples=st.integers(6, 60),
    first_id=st.sampled_from([0, 1]),
    first_row=st.sampled_from([0, 1]),
    id_column=st.sampled_from(["sample", "id", "array", "Sample_Name", "chip"]),
)
def test_sheet_is_joined_on_ids_and_not_on_row_numbers(
    tmp_path_factory, seed, n_samples, first_id, first_row, id_column
):
    directory, rng = tmp_path_factory.mktemp("sheet"), np.random.default_rng(seed)
    ids = np.arange(n_samples) + first_id
    matrix = pd.DataFrame(rng.normal(8, 1, (len(IDS["symbols"]), n_samples)), IDS["symbols"], ids)
    matrix.to_csv(directory / "x.csv", index_label="gene")
    sheet = pd.DataFrame({id_column: ids, "class": np.where(ids % 2, "tumour", "normal")})
    sorted_sheet = sheet.sort_values("class").set_axis(np.arange(n_samples) + first_row)
    sorted_sheet.to_csv(directory / "sheet.csv")
    data = fp.read(directory / "x.csv", directory / "sheet.csv", "class")
    assert data.labels.tolist() == sheet["class"].tolist()


@limit_examples(20)
@given(
    name=st.sampled_from(["WBC", "BMI", "LDH", "ECOG", "RBC", "HGB", "PLT", "Hb", "OS"]),
    position=st.sampled_from([0, 7, len(IDS["symbols"])]),
    is_file=st.booleans(),
)
def test_clinical_column_among_gene_symbols_stays_out_of_panel(
    tmp_path_factory, name, position, is_file
):
    symbols = IDS["symbols"]
    data = factories.simulate_dataset(n_genes=len(symbols))
    X = data.expression.set_axis(symbols, axis=1)
    values = np.random.default_rng(0).normal(7, 0.3, len(X)) + 4 * (data.labels == "tumour")
    X.insert(position, name, values)
    data = fp.Dataset(X, data.labels)
    if is_file:
        path = tmp_path_factory.mktemp("table") / "table.csv"
        X.assign(diagnosis=data.labels).to_csv(path, index_label="sample")
        data = fp.read(path, label="diagnosis")
    assert name not in fp.SignatureClassifier(n_genes=3).fit(data.expression, data.labels).genes_


@limit_examples(10)
@given(
    kind=st.sampled_from(KINDS),
    sizes=st.lists(st.integers(8, 20), min_size=2, max_size=4),
    n_copies=st.integers(1, 4),
    name=st.sampled_from(["patient", "subject_id", "donor"]),
    is_declared=st.booleans(),
)
def test_patient_ids_are_per_cohort(kind, sizes, n_copies, name, is_declared):
    cohorts = {}
    for seed, size in enumerate(sizes):
        data, patient = simulate_patients(seed, size, n_copies, kind)
        data = add_column(data, name, patient + 1)
        groups = data.samples[name] if is_declared else None
        cohorts[f"cohort{seed}"] = attrs.evolve(data, groups=groups)
    assert Patients.from_dataset(fp.pool(cohorts)).codes.max() + 1 == sum(sizes)


@limit_examples(10)
@given(seed=SEEDS, n_samples=st.integers(20, 80), n_factors=st.integers(1, 6))
def test_samples_that_share_latent_factors_count_as_separate_patients(seed, n_samples, n_factors):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_samples, n_factors)) @ rng.normal(0, 0.6, (n_factors, 400))
    X += rng.normal(rng.uniform(5, 12, 400), 0.5, X.shape)
    patients = Patients.from_dataset(fp.Dataset(X, np.arange(n_samples) % 2))
    assert patients.codes.max() + 1 == n_samples


@limit_examples(4)
@given(labels=st.lists(st.integers(-9, 9), min_size=2, max_size=3, unique=True))
def test_numeric_classes_are_written_as_numbers(tmp_path_factory, labels):
    data = factories.simulate_dataset((8,) * len(labels), names=labels)
    directory = tmp_path_factory.mktemp("written") / "out"
    factories.build_study().run(data).write(directory)
    assert pd.read_table(directory / "calls.tsv")["class"].tolist() == data.labels.tolist()


@limit_examples(4)
@given(
    seed=SEEDS,
    sizes=st.lists(st.integers(6, 14), min_size=2, max_size=3),
    n_genes=st.integers(3, 60),
)
def test_figures_show_the_reported_recall_and_panel_size(seed, sizes, n_genes):
    data = factories.simulate_dataset(sizes, 40, effect_size=1, seed=seed)
    validator = {"name": "kfold", "n_splits": 3, "n_repeats": 2}
    result = factories.build_study(n_genes=n_genes, validator=validator).run(data)
    confusion, curve = (Figure().add_subplot() for _ in range(2))
    cells = [text.get_text().split() for text in fp.plots.confusion(result, ax=confusion).texts]
    recalls = [cell[1] for cell in cells[:: len(sizes) + 1]]
    assert recalls == [f"{recall:.0%}" for recall in result.estimate.recall]
    lines = fp.plots.panel_sizes(result, ax=curve).lines
    [marker] = [line for line in lines if line.get_marker() == "o"]
    assert list(marker.get_xdata()) == [len(result.model.genes_)]
