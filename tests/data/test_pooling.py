import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp


def make_cohort(genes, ids=("s1", "s2"), labels=("AML", "ALL"), start=0, **options):
    values = start + np.arange(len(ids) * len(genes), dtype=float).reshape(len(ids), -1)
    return fp.Dataset(pd.DataFrame(values, list(ids), genes), labels and list(labels), **options)


def test_pool_keeps_values_of_shared_genes():
    a = make_cohort(["ENSG00000000001.4", "x", "y"], housekeeping=["x", "y"])
    b = make_cohort(["y", "z", "ENSG00000000001.7"], ["t1", "t2"], start=100, symbols={"y": "Y1"})
    data = fp.pool({"a": a, "b": b})
    assert data.expression.to_dict("list") == {
        "ENSG00000000001.4": [0, 3, 102, 105],
        "y": [2, 5, 100, 103],
    }
    assert data.cohorts.to_dict() == {"s1": "a", "s2": "a", "t1": "b", "t2": "b"}
    assert (data.symbols.to_dict(), data.housekeeping, data.groups) == ({"y": "Y1"}, ("y",), None)


def test_pool_keeps_samples_and_patients_distinct():
    paired = make_cohort(["x"], groups=["p", "p"])
    data = fp.pool({"a": paired, "b": paired, "c": make_cohort(["x"])})
    assert list(data.expression.index[:3]) == ["a:s1", "a:s2", "b:s1"]
    assert pd.factorize(data.groups)[0].tolist() == [0, 0, 1, 1, 2, 3]


def test_pool_unifies_class_spellings():
    others = {"b": make_cohort(["x"], labels=["all", "aml "]), "c": make_cohort(["x"], labels=None)}
    data = fp.pool({"a": make_cohort(["x"]), **others})
    assert data.labels.dropna().tolist() == ["AML", "ALL", "ALL", "AML"]
    assert "c have no labels" in " ".join(data.notes)


def test_pool_records_differing_scales_per_sample():
    counts, ct = make_cohort(["x"], scale="counts"), make_cohort(["x"], scale="ct")
    assert fp.pool({"a": ct, "b": ct}).scale == "ct"
    data = fp.pool({"a": counts, "b": ct})
    assert data.scale is None
    assert data.samples["scale"].tolist() == ["counts", "counts", "ct", "ct"]


@pytest.mark.parametrize(
    ("cohorts", "message"),
    [
        ([make_cohort(["x"])], "by name"),
        ({"a": make_cohort(["x"]), "b": "b.tsv"}, "b are not Datasets"),
        ({"a": make_cohort(["x"]), "b": make_cohort(["y"])}, r"'b' \(y\) shares no gene"),
        (
            {"a": make_cohort(["x"]), "b": make_cohort(["x"], labels=["1", "0"])},
            "No class is in two",
        ),
    ],
)
def test_pool_rejects_invalid_cohorts(cohorts, message):
    with pytest.raises(fp.DataError, match=message):
        fp.pool(cohorts)


def test_pool_matches_genes_across_id_systems():
    ensembl = make_cohort(["ENSG00000136997", "ENSG00000141510"], start=100)
    data = fp.pool({"a": make_cohort(["TP53", "EGFR", "MYC"]), "b": ensembl})
    assert data.expression.to_dict("list") == {"TP53": [0, 3, 101, 103], "MYC": [2, 5, 100, 102]}


def test_pool_deduplicates_notes():
    shared_note, unique_note = "Read counts.", "Left out a total."
    data = fp.pool(
        {
            "a": make_cohort(["x"], notes=[shared_note]),
            "b": make_cohort(["x"], notes=[shared_note, unique_note]),
        }
    )
    assert list(data.notes[:2]) == [f"a, b: {shared_note}", f"b: {unique_note}"]
    assert " ".join(data.notes).count(shared_note) == 1


def build_survival_cohort(prefix, time_unit):
    X = pd.DataFrame(np.eye(3), [f"{prefix}{i}" for i in range(3)], ["g0", "g1", "g2"])
    return fp.Dataset(X, time=[1.0, 2.0, 4.0], event=[1, 0, 1], time_unit=time_unit)


def test_pool_converts_times_to_first_unit():
    a, b = build_survival_cohort("a", "months"), build_survival_cohort("b", "years")
    pooled = fp.pool({"a": a, "b": b})
    assert pooled.time.tolist() == pytest.approx([1, 2, 4, 12, 24, 48])
    assert (pooled.time_unit, pooled.event.tolist()) == ("months", [1, 0, 1] * 2)


def test_pool_rejects_unknown_time_unit_beside_known_one():
    with pytest.raises(fp.DataError, match="time_unit"):
        fp.pool({"a": build_survival_cohort("a", "days"), "b": build_survival_cohort("b", None)})


def test_pool_keeps_targets():
    X = pd.DataFrame(np.eye(2), columns=["g0", "g1"])
    pooled = fp.pool({"a": fp.Dataset(X, target=[1.5, 2.5]), "b": fp.Dataset(X)})
    np.testing.assert_array_equal(pooled.target, [1.5, 2.5, np.nan, np.nan])
