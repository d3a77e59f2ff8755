import io
import json
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

import fuzzyplug as fp
from fuzzyplug.io.model_file import archive as model_file
from tests import factories

TEST_DIRECTORY = Path(__file__).parent


def bell(t):
    return 1 / (1 + t**2) ** 2


class RoundingSVC(fp.FuzzySVC):
    def fit(self, X, y):
        return super().fit(np.round(X, 1), y)


class NegatedSVC(fp.FuzzySVC):
    def class_scores(self, X):
        return -super().class_scores(X)


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("model_path") / "model.fzp"
    fp.save(factories.build_study().run(factories.simulate_dataset(n_genes=120)).model, path)
    return path


def write_modified_copy(model_path, directory, change):
    """A copy of the file, after ``change(document, members)``."""
    with zipfile.ZipFile(model_path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members.pop("model.json"))
    change(document, members)
    with zipfile.ZipFile(directory / "other.fzp", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members | {"model.json": json.dumps(document)}).items():
            archive.writestr(name, content)
    return directory / "other.fzp"


def get_member_name(document, key):
    return document["classifier"]["state"][key]["$array"]


def encode_npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize("names", [("a", "b", "c"), (3, 7, 9)])
@pytest.mark.parametrize(
    "settings",
    [
        {"normalize": "intensity", "impute": "knn"},
        {"normalize": "counts", "impute": "floor"},
        {"normalize": "dudoit", "redundancy": "cosine"},
        {"normalize": "panel", "classifier": {"name": "fuzzy-svm", "reference": "sech"}},
        {"classifier": "short-rules"},
        {"classifier": "dlda"},
        {"classifier": "linear-svm", "normalize": fp.ScaleNormalizer("intensity")},
        {"classifier": RoundingSVC()},
        {"normalize": "none", "classifier": fp.FuzzySVC(rules_per_class=None)},
    ],
)
def test_model_round_trips(tmp_path, settings, names):
    data = factories.simulate_dataset((8, 8, 8), 150, names)
    X = (4**data.expression / 200).mask(np.random.default_rng(0).random((24, 150)) < 0.01)
    model = fp.SignatureClassifier(n_genes=9, **settings).fit(X, data.labels)
    fp.save(model, tmp_path / "model.fzp")
    loaded = fp.load(tmp_path / "model.fzp")
    pd.testing.assert_frame_equal(loaded.explain(X).to_frame(), model.explain(X).to_frame())
    assert str(getattr(loaded, "rules_", "")) == str(getattr(model, "rules_", ""))
    assert loaded.reference_genes_ == model.reference_genes_
    assert loaded.versions_ == model.versions_


def test_format_1_demo_model_gives_same_calls():
    expected = pd.read_csv(TEST_DIRECTORY / "format-1/demo.tsv", sep="\t", index_col=0)
    calls = fp.load(TEST_DIRECTORY / "format-1/demo.fzp").explain(fp.golub().expression).calls
    assert calls["call"].tolist() == expected["call"].tolist()
    np.testing.assert_allclose(calls["probability"], expected["probability"], atol=1e-6)


def test_load_requires_plugin_of_reference_function(tmp_path):
    registry = fp.default_registry()
    registry.register(
        factories.build_plugin("lab", reference_functions=[fp.ReferenceFunction("bell", bell, "")])
    )
    study = factories.build_study(classifier={"name": "fuzzy-svm", "reference": "bell"})
    fp.save(
        study.run(factories.simulate_dataset(), registry=registry).model, tmp_path / "model.fzp"
    )
    assert fp.load(tmp_path / "model.fzp", registry).rules_.kernel.mu is bell
    with pytest.raises(fp.SettingError, match="'lab:bell', which is not installed"):
        fp.load(tmp_path / "model.fzp")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d, m: d.update(format=4), "format 4.*newer fuzzyplug"),
        (lambda d, m: d.pop("classifier"), "damaged"),
        (lambda d, m: d["decision"].update(temperature=-1), "damaged"),
        (lambda d, m: m.update({get_member_name(d, "bias"): encode_npy(np.ones(5))}), "damaged"),
        (
            lambda d, m: m.update({d["view"]["inputs"]["$array"]: encode_npy(np.full(12, 10**6))}),
            "damaged",
        ),
        (
            lambda d, m: m.update({get_member_name(d, "weights"): encode_npy(np.array([print]))}),
            "not numeric",
        ),
        (
            lambda d, m: m.update({get_member_name(d, "bias"): encode_npy(np.ones(999))[:200]}),
            "truncated",
        ),
        (
            lambda d, m: d["classifier"]["state"].update(reference="this:s"),
            "'this:s', which is not",
        ),
        (lambda d, m: d["classifier"].update(name="this:s"), "'this:s', which is not installed"),
    ],
)
def test_load_rejects_corrupt_file_without_importing(model_path, tmp_path, change, message):
    with pytest.raises(fp.FuzzyplugError, match=message):
        fp.load(write_modified_copy(model_path, tmp_path, change))
    assert "this" not in sys.modules


def test_load_rejects_truncated_or_oversized_file(model_path, tmp_path, monkeypatch):
    (tmp_path / "half.fzp").write_bytes(model_path.read_bytes()[:2000])
    with pytest.raises(fp.DataError, match="damaged"):
        fp.load(tmp_path / "half.fzp")
    monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", 2**20)
    with pytest.raises(fp.DataError, match="too large"):
        fp.load(
            write_modified_copy(model_path, tmp_path, lambda d, m: m.update(padding=bytes(2**21)))
        )


def test_failed_save_keeps_existing_file(model_path, tmp_path, monkeypatch):
    model = fp.load(model_path)
    (tmp_path / "model.fzp").write_text("old")
    monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", 10)
    with pytest.raises(fp.DataError):
        fp.save(model, tmp_path / "model.fzp")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classifier": "svm"}, "svm cannot give its state"),
        ({"classifier": NegatedSVC()}, "NegatedSVC would score differently"),
        ({"normalize": StandardScaler()}, "StandardScaler.. cannot give its state"),
    ],
)
def test_save_rejects_unserializable_model(tmp_path, settings, message):
    data = factories.simulate_dataset()
    model = fp.SignatureClassifier(n_genes=4, **settings).fit(data.expression, data.labels)
    with pytest.raises(fp.SettingError, match=message):
        fp.save(model, tmp_path / "model.fzp")
    assert not list(tmp_path.iterdir())


def test_load_does_not_unpack_member_with_understated_size(tmp_path):
    with zipfile.ZipFile(tmp_path / "model.fzp", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", bytes(2**26))
        archive.getinfo("model.json").file_size = 100
    tracemalloc.start()
    with pytest.raises(fp.DataError, match="damaged"):
        fp.load(tmp_path / "model.fzp")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22
