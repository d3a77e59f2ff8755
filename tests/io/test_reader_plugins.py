"""Third-party readers registered as plugins."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp
from fuzzyplug.testing import check_component, check_reader

TABLE = "gene\ta\tb\nTP53\t1\t2\nMYC\t3\t4\n"
VALUES = pd.DataFrame([[1, 2], [3, 4]], [7, 8], ["p", "q"])


def read_fixed_content(source):
    metadata = pd.DataFrame({"kind": ["late", "early"], "age": [61.0, np.nan]}, [8, 7])
    return fp.Content(VALUES, metadata, pd.Series({"p": "P1"}), "kind", ["A note."], "ct", ["q"])


def raise_error(source):
    raise RuntimeError("simulated failure")


def build_reader(
    name="custom", read=read_fixed_content, claims=lambda source: source.head == ["CUSTOM"]
):
    return fp.Reader(name, read, "A test format", claims=claims)


def build_registry(*readers):
    registry = fp.default_registry()
    registry.register(SimpleNamespace(fuzzyplug_readers=fp.hookimpl(lambda: readers)), "other")
    return registry


def test_reader_content_propagates_to_dataset(write_file):
    data = fp.read(write_file("CUSTOM\n"), registry=build_registry(build_reader()))
    assert data.expression.to_dict("index") == {"7": {"p": 1, "q": 2}, "8": {"p": 3, "q": 4}}
    assert data.labels.to_dict() == {"7": "early", "8": "late"}
    assert data.samples["age"].dropna().to_dict() == {"8": "61"}
    assert data.symbols.to_dict() == {"p": "P1"}
    assert (data.notes, data.scale, data.housekeeping) == (("A note.",), "ct", ("q",))


def test_reader_can_claim_directory(tmp_path):
    registry = build_registry(build_reader(claims=lambda source: source.path.is_dir()))
    assert fp.read(tmp_path, registry=registry).expression.shape == (2, 2)


def test_builtin_reader_takes_precedence_unless_format_is_set(write_file):
    registry = build_registry(
        build_reader(claims=lambda source: True), build_reader("table", claims=raise_error)
    )
    assert list(fp.read(write_file(TABLE), registry=registry).expression) == ["TP53", "MYC"]
    assert list(fp.read(write_file(TABLE), registry=registry, format="custom").expression) == [
        "p",
        "q",
    ]


def test_failing_claims_does_not_block_other_readers(write_file):
    broken_readers = (
        build_reader("bad", claims=raise_error),
        build_reader("missing", claims="no_such_module:claims"),
    )
    assert (
        fp.read(
            write_file("CUSTOM\n"), registry=build_registry(*broken_readers, build_reader())
        ).scale
        == "ct"
    )
    with pytest.raises(fp.DataError, match=r"(?s)no rows of values.*other:bad.*simulated failure"):
        fp.read(write_file("CUSTOM\n"), registry=build_registry(*broken_readers))


@pytest.mark.parametrize("read", [raise_error, lambda source: VALUES])
def test_read_failure_names_plugin(write_file, read):
    with pytest.raises(fp.PluginError, match="other:custom"):
        fp.read(write_file("CUSTOM\n"), registry=build_registry(build_reader(read=read)))


def test_conflicting_claims_require_format(write_file):
    with pytest.raises(fp.DataError, match=r"custom, duplicate.*format='custom'"):
        fp.read(
            write_file("CUSTOM\n"),
            registry=build_registry(build_reader(), build_reader("duplicate")),
        )


def test_plugin_format_serves_as_sample_sheet(write_file):
    registry = build_registry(build_reader(claims=lambda source: source.path.suffix == ".custom"))
    sheet = write_file(np.random.default_rng(0).bytes(300), "metadata.custom")
    data = fp.read(write_file("gene\t7\t8\nTP53\t1\t2\n"), sheet, "kind", registry=registry)
    assert data.labels.tolist() == ["early", "late"]


def test_unknown_format_suggests_reader_name(write_file):
    with pytest.raises(fp.SettingError, match="Did you mean 'gct'"):
        fp.read(write_file(TABLE), format="gtc.gct")


@pytest.mark.parametrize("name", fp.default_registry().names("reader"))
def test_explicit_format_reads_table_only_if_generic(write_file, name):
    check_component(fp.default_registry().get("reader", name))
    if name in ("table", "xlsx"):
        assert fp.read(write_file(TABLE), format=name).expression.shape == (2, 2)
    else:
        with pytest.raises(fp.DataError, match=r"matrix\.txt"):
            fp.read(write_file(TABLE), format=name)


def read_random_content(source):
    return fp.Content(VALUES + np.random.default_rng().random())


@pytest.mark.parametrize(
    ("faulty_reader", "message"),
    [
        (build_reader(claims=lambda source: True), "claims an empty directory"),
        (build_reader(claims=lambda source: source.head[0] == "CUSTOM"), "IndexError"),
        (build_reader(claims=lambda source: False), "not claimed"),
        (build_reader(read=read_random_content), "second read differs"),
        (build_reader(read=lambda source: VALUES), "must return a fuzzyplug.Content"),
        (build_reader(read=lambda source: fp.Content(VALUES, label="kind")), "label is not in"),
        (build_reader(read=lambda source: fp.Content(VALUES, housekeeping=["z"])), "housekeeping"),
        (
            build_reader(read=raise_error, claims=lambda source: source.path.suffix == ".tsv"),
            "DataError",
        ),
    ],
)
def test_check_reader_detects_faulty_reader(write_file, faulty_reader, message):
    check_reader(build_reader(), [write_file("CUSTOM\n")])
    with pytest.raises(AssertionError, match=message):
        check_reader(faulty_reader, [write_file("CUSTOM\n")])


def test_example_npz_reader_passes_check_reader(tmp_path):
    module_path = Path(__file__).parents[2] / "plugins/example/fuzzyplug_example/npz.py"
    [npz_reader] = runpy.run_path(str(module_path))["fuzzyplug_readers"]()
    path = tmp_path / "cohort.npz"
    np.savez(path, X=np.eye(2), y=["ill", "well"], samples=["a", "b"], genes=["TP53", "MYC"])
    check_reader(npz_reader, [path])
    assert (
        fp.read(path, registry=build_registry(npz_reader), format="other:npz").labels["b"] == "well"
    )
