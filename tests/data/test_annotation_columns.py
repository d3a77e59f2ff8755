import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp
from fuzzyplug.data.annotation_columns import find_annotation_columns

SAMPLE_COUNT = 40
Y = np.arange(SAMPLE_COUNT) % 2
SYMBOLS = "TP53 MYC EGFR ESR1 KRAS PTEN GAPDH ACTB CD4 CD8A IL6 TNF BRCA1 KRT5 ERBB2 MKI67 GATA3"
IDS = {
    "ensembl": [f"ENSG{number:011}" for number in range(300)],
    "numbered": [f"g{number}" for number in range(300)],
    "probes": [f"{200000 + number}{'_s' * (number % 2)}_at" for number in range(300)],
    "symbols": SYMBOLS.split(),
    "mouse": SYMBOLS.title().split(),
}
VALUES = {
    "log": lambda rng, shape: rng.normal(8, 1, shape),
    "protein": lambda rng, shape: rng.normal(24, 0.5, shape),
    "z": lambda rng, shape: rng.normal(0, 1, shape),
    "counts": lambda rng, shape: rng.poisson(rng.lognormal(4, 2, shape[1]), shape) * 1.0,
}


def build_dataset(ids, values, **columns):
    ids = IDS[ids]
    frame = pd.DataFrame(
        VALUES[values](np.random.default_rng(0), (SAMPLE_COUNT, len(ids))), columns=ids
    )
    for name, column in columns.items():
        frame.insert(len(ids) // 2, name, column)
    return fp.Dataset(frame, Y)


@pytest.mark.parametrize("values", VALUES)
@pytest.mark.parametrize("ids", IDS)
def test_clinical_columns_are_detected_without_false_positives(ids, values):
    rng = np.random.default_rng(1)
    columns = {
        "tumor_purity": rng.uniform(0.2, 0.5, SAMPLE_COUNT) + 0.4 * Y,
        "days_to_death": rng.integers(50, 900, SAMPLE_COUNT) + 900 * Y,
        "patient_number": np.argsort(Y, kind="stable"),
        "Tage bis Tod": rng.integers(50, 900, SAMPLE_COUNT),
        "zz9": 3 + 4 * Y,
        "reinheit": rng.uniform(0.2, 0.9, SAMPLE_COUNT),
        "AGE": rng.integers(30, 80, SAMPLE_COUNT) + 0.5 * (values == "counts"),
        "PSA_level": rng.normal(8, 1, SAMPLE_COUNT),
    }
    assert find_annotation_columns(build_dataset(ids, values)) == {}
    for name, column in columns.items():
        assert list(find_annotation_columns(build_dataset(ids, values, **{name: column}))) == [name]


def test_columns_with_gene_like_ids_are_detected_by_values():
    noisy_copy = np.where(np.arange(SAMPLE_COUNT) < 3, 1 - Y, Y)
    reasons = find_annotation_columns(
        build_dataset("numbered", "log", g900=Y, g901=noisy_copy, g902=np.arange(SAMPLE_COUNT))
    )
    assert "copy of the label" in reasons["g900"]
    assert "2 integer codes" in reasons["g901"]
    assert "numbers the samples" in reasons["g902"]


@pytest.mark.parametrize("name", ["g900", "marker", "up", "XIST", "IFN-gamma", "hsa-miR-21", "GFP"])
@pytest.mark.parametrize("ids", ["numbered", "symbols", "ensembl"])
def test_markers_are_retained(ids, name):
    rng = np.random.default_rng(2)
    for values, column in [
        ("z", rng.normal(6 * Y, 1)),
        ("log", np.where(Y, rng.normal(8, 1, SAMPLE_COUNT), np.nan)),
        ("log", np.where(Y, rng.normal(8, 1, SAMPLE_COUNT), 0)),
        ("protein", np.where(Y, rng.normal(24, 0.5, SAMPLE_COUNT), 0)),
        ("counts", rng.poisson(300 * Y)),
    ]:
        assert find_annotation_columns(build_dataset(ids, values, **{name: column})) == {}


def test_known_symbol_is_retained_at_any_magnitude():
    high = np.random.default_rng(0).normal(20, 1, SAMPLE_COUNT)
    assert list(find_annotation_columns(build_dataset("ensembl", "log", HBB=high, KPS=high))) == [
        "KPS"
    ]


def test_label_copies_are_ignored_if_underpowered_or_common():
    counts = np.random.default_rng(0).poisson(0.4, (6, 5000))
    assert find_annotation_columns(fp.Dataset(counts, [0, 0, 0, 1, 1, 1])) == {}
    rare = np.random.default_rng(0).poisson(0.03, (SAMPLE_COUNT, 5000))
    assert find_annotation_columns(fp.Dataset(rare, [1] + [0] * (SAMPLE_COUNT - 1))) == {}
    assert find_annotation_columns(fp.Dataset(np.outer(Y, np.arange(1, 9)), Y)) == {}


@pytest.mark.parametrize("name", ["asthma", "colon", "khan", "leukemia", "tomlins"])
def test_real_datasets_have_no_annotation_columns(real, name):
    assert find_annotation_columns(real(name)) == {}


@pytest.mark.parametrize("name", ["WBC", "LDH", "Platelets", "Hb", "serum albumin", "hgb"])
@pytest.mark.parametrize("ids", ["symbols", "ensembl", "probes"])
def test_non_gene_id_among_gene_ids_is_metadata_in_any_position(ids, name):
    column = np.random.default_rng(1).normal(8, 1, SAMPLE_COUNT)
    frame = build_dataset(ids, "log", **{name: column}).expression
    for ordered in (frame, frame.sort_index(axis=1)):
        assert list(find_annotation_columns(fp.Dataset(ordered, Y))) == [name]


@pytest.mark.parametrize("name", ["EGFP", "DarkCorner", "Luciferase", "neo", "spike_in_a", "LDH"])
def test_row_of_a_genes_in_rows_file_is_a_gene(tmp_path, name):
    data = build_dataset("ensembl", "log", **{name: np.arange(SAMPLE_COUNT) * 7.3})
    data.expression.add_prefix("S", axis=0).T.to_csv(tmp_path / "matrix.csv")
    data = fp.read(tmp_path / "matrix.csv")
    assert name in data.expression
    assert find_annotation_columns(data) == {}


def test_copy_of_a_numeric_outcome_is_metadata():
    target = np.random.default_rng(1).normal(8, 1, SAMPLE_COUNT)
    frame = build_dataset("numbered", "log", g900=target).expression
    assert list(find_annotation_columns(fp.Dataset(frame, target=target))) == ["g900"]


@pytest.mark.parametrize(
    ("ids", "markers"),
    [
        (IDS["symbols"], ["p53", "IFN-gamma", "E-cadherin", "NT-proBNP"]),
        (IDS["mouse"], ["Hbb-bs", "tdTomato", "Retnla"]),
        ([f"hsa-miR-{number}" for number in range(15)], ["U6", "RNU48"]),
        (["Alanine", "Glycine", "Serine", "Citrate", "Lactate", "Taurine"], ["Uric_acid"]),
    ],
)
def test_abundant_marker_with_atypical_id_is_retained(ids, markers):
    values = np.random.default_rng(0).normal([7] * len(ids) + [16], 1, (SAMPLE_COUNT, len(ids) + 1))
    for name in markers:
        assert (
            find_annotation_columns(fp.Dataset(pd.DataFrame(values, columns=[*ids, name]), Y)) == {}
        )


def test_scale_factors_with_numbered_names_are_detected():
    factors = np.random.default_rng(0).uniform(0.5, 1.5, SAMPLE_COUNT)
    data = build_dataset("ensembl", "log", NormScale_20=factors, NormScale_0_005=factors)
    assert set(find_annotation_columns(data)) == {"NormScale_20", "NormScale_0_005"}
