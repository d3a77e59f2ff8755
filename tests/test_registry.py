import json
import subprocess
import sys

import numpy as np
import pytest

import fuzzyplug as fp
from tests import factories

VALID_PLUGIN_SOURCE = """
import fuzzyplug as fp

@fp.hookimpl
def fuzzyplug_filters():
    yield fp.Filter("spread", lambda X, y: X.std(axis=0), "Standard deviation")
"""


def compute_std(X, y):
    return X.std(axis=0)


def build_filter_plugin(provider, name, target=compute_std):
    return factories.build_plugin(provider, filters=[fp.Filter(name, target, "A summary")])


def test_default_registry_loads_builtins_from_entry_point():
    registry = fp.default_registry()
    expected_names = {
        "reference": "gaussian triangular cauchy laplace sech sinc2",
        "criterion": "mi mi-binned kendall snr random correlation",
        "filter": "lda-rfe bw t wilcoxon snr svm-rfe ridge-forward correlation",
        "classifier": "fuzzy-svm short-rules svm linear-svm knn lvq shrinkage-lda dlda cart ann",
        "validator": "auto kfold loo holdout subsample bootstrap",
    }
    for kind, names in expected_names.items():
        builtin_names = [
            c.record.name for c in registry.components(kind) if c.provider == "fuzzyplug"
        ]
        assert builtin_names == names.split()
    assert fp.Registry().components() == []


def test_builtin_keeps_unqualified_name():
    registry = fp.default_registry()
    registry.register(build_filter_plugin("lab", "bw"))
    assert registry.load("filter", "bw") is fp.default_registry().load("filter", "bw")
    assert registry.load("filter", "lab:bw") is compute_std
    assert "lab:bw" not in fp.default_registry().names("filter")


def test_ambiguous_name_raises_only_on_lookup():
    registry = fp.default_registry()
    registry.register(build_filter_plugin("one", "sd"))
    assert registry.load("filter", "sd") is compute_std
    registry.register(build_filter_plugin("two", "sd"))
    with pytest.raises(fp.SettingError, match="'one:sd' or 'two:sd'"):
        registry.load("filter", "sd")
    result = factories.build_study(filter=["bw", "two:sd"]).run(
        factories.simulate_dataset(), registry=registry
    )
    assert set(result.scores["filter"]) == {"bw", "two:sd"}


def test_unknown_name_suggests_closest_match():
    with pytest.raises(fp.SettingError, match="Did you mean 'wilcoxon'"):
        fp.default_registry().load("filter", "wilcox")


@pytest.mark.parametrize(
    ("hooks", "cause"),
    [
        ({"filtres": []}, "Did you mean 'fuzzyplug_filters'"),
        ({"filters": [fp.Criterion("sd", compute_std, "")]}, "must yield Filter records"),
        ({"filters": [fp.Filter("sd", compute_std, "")] * 2}, "twice"),
    ],
)
def test_register_rejects_invalid_plugin_atomically(hooks, cause):
    registry = fp.Registry()
    with pytest.raises(fp.PluginError, match=cause):
        registry.register(
            factories.build_plugin("lab", criteria=[fp.Criterion("ok", compute_std, "")], **hooks)
        )
    assert registry.components() == []


def test_lazy_target_fails_only_on_load():
    registry = fp.Registry()
    registry.register(build_filter_plugin("lab", "sd", "no_such_module:sd"))
    with pytest.raises(fp.PluginError, match=r"lab:sd.*no_such_module"):
        registry.load("filter", "sd")


def test_broken_plugins_are_listed_and_others_load(tmp_path, process):
    factories.install_plugin(tmp_path, "a_broken", "import no_such_module")
    factories.install_plugin(tmp_path, "b_exits", "raise SystemExit('no licence key')")
    factories.install_plugin(
        tmp_path, "good", VALID_PLUGIN_SOURCE, entry_point="builtin"
    )  # a duplicate entry-point name
    listing = json.loads(process("plugins", "--json").stdout)
    causes = {rejection["provider"]: rejection["cause"] for rejection in listing["rejected"]}
    assert "no_such_module" in causes["a_broken"]
    assert "no licence key" in causes["b_exits"]
    assert "no_such_module" in process("plugins").stdout

    data = factories.write_files(tmp_path / "data", factories.simulate_dataset())
    run = process("run", *data, "--filter", "spread,bw", "--genes", "3", "--json")
    assert json.loads(run.stdout)["versions"]["good"] == "1.0"


def test_listing_plugins_imports_no_heavy_library():
    script = (
        "import sys; from fuzzyplug.cli import main; main(['plugins'], standalone_mode=False);"
        "assert not {'numpy', 'sklearn', 'pandas'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (lambda X, y: X.std(axis=1), "shape"),
        (lambda X, y: np.full(X.shape[1], np.nan), "NaN"),
        (lambda X, y: 1 / 0, "ZeroDivisionError"),
        (lambda X, y: X.sort(), "read-only"),
    ],
)
def test_study_error_names_plugin_that_violates_contract(target, message):
    registry = fp.default_registry()
    registry.register(build_filter_plugin("lab", "odd", target))
    with pytest.raises(fp.PluginError, match=f"'odd' of lab.*{message}"):
        factories.build_study(filter="odd").run(factories.simulate_dataset(), registry=registry)


def test_filter_receives_seed_and_max_panel_size_without_constant_genes():
    calls = []

    def record_arguments(X, y, n_genes, random_state):
        calls.append((n_genes, random_state, np.ptp(X, axis=0).min() > 0))
        return X.std(axis=0)

    data = factories.simulate_dataset()
    data.expression["g9"] = 1.0
    for seed in (0, 1):
        factories.build_study(filter=record_arguments, seed=seed).run(data)
    assert max(n for n, _, _ in calls) == 5
    assert len({seed for _, seed, _ in calls}) == 2
    assert all(all_genes_vary for _, _, all_genes_vary in calls)
