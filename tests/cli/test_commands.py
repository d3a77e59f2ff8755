import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp
from fuzzyplug.report.output_directory import RESULT_FILES
from tests import factories

FAST_OPTIONS = ["--genes", "3,6", "--validator", "kfold(n_splits=3, n_repeats=1)"]


@pytest.fixture
def input_args(tmp_path):
    return factories.write_files(tmp_path / "data", factories.simulate_dataset(effect_size=6))


@pytest.fixture
def model_file(tmp_path):
    fp.save(
        factories.build_study(n_genes=3).run(factories.simulate_dataset(effect_size=6)).model,
        tmp_path / "model.fzp",
    )
    return "model.fzp"


def read_table(path):
    return pd.read_csv(path, sep="\t", index_col=0)


def test_demo_prints_summary_and_writes_results(command):
    stdout = command("demo").stdout
    assert all(part in stdout for part in ("Balanced accuracy", "Panel of", "THEN AML", "Golub"))
    file_names = {file.name for file in Path("fuzzyplug-results").iterdir()}
    optional_files = {"cohorts.tsv", "combined.fzp", "hazard-ratios.tsv", "short-panel.fzp"}
    assert file_names == set(RESULT_FILES) - optional_files


def test_run_is_reproducible_from_study_file_and_never_overwrites(command, input_args):
    first = command(
        "run", *input_args, *FAST_OPTIONS, "--filter", "t,bw", "--seed", 3, "--json"
    ).stdout
    assert json.loads(first) == json.loads(Path("fuzzyplug-results/result.json").read_text())
    assert (
        command("run", *input_args, "--study", "fuzzyplug-results/study.toml", "--json").stdout
        == first
    )
    assert Path("fuzzyplug-results-2/model.fzp").exists()
    rejected = command("run", *input_args, "--out", "fuzzyplug-results")
    assert (rejected.exit_code, "would be overwritten" in rejected.stderr) == (1, True)


def test_inspect_escapes_names_outside_locale_encoding(process, tmp_path, monkeypatch):
    args = factories.write_files(tmp_path, factories.simulate_dataset(names=["正常", "tumour"]))
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert r"\u6b63\u5e38 12" in process("inspect", *args).stdout


def test_run_reports_why_model_cannot_be_saved(command, input_args):
    output = command("run", *input_args, *FAST_OPTIONS, "--classifier", "svm(C=3)", "--out", "out")
    assert "model.fzp was not written" in output.stdout
    assert set(read_table("out/scores.tsv")["classifier"]) == {"svm(C=3)"}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--samples", "absent.tsv"], "absent.tsv"),
        (["--label", "kinds"], "Did you mean 'kind'"),
        (["--filter", "wilcox"], "Did you mean 'wilcoxon'"),
        (["--classifier", "knn(k=3)"], "no setting 'k'"),
        (["--classifier", "svm(C=-1)"], "'C' parameter"),
        (["--validator", "kfold(n_splits=20)"], "too few for 20 folds"),
        (["--genes", "0"], "--genes must be"),
        (["--genes", "five"], "5,10,20"),
        (["--study", "hajilo-1"], "Did you mean 'hajiloo-1'"),
        (["--jobs", "0"], "jobs"),
        (["--classes", "tumour"], "two classes"),
    ],
)
def test_run_reports_invalid_option_without_traceback(command, input_args, args, message):
    output = command("run", *input_args, *args)
    assert output.exit_code != 0
    assert message in output.stderr
    assert not list(Path().glob("fuzzyplug-results*"))


def test_run_reports_line_of_non_numeric_value(command, input_args):
    lines = input_args[0].read_text().splitlines()
    lines[4] = lines[4].rpartition("\t")[0] + "\tfailed"
    input_args[0].write_text("\n".join(lines))
    assert "line 5" in command("run", *input_args).stderr


def test_predict_classifies_and_scores_cohort(command, model_file, tmp_path):
    new_data = factories.simulate_dataset(effect_size=6, seed=1)
    new_data.expression.loc["s0"] = np.nan
    args = factories.write_files(tmp_path / "new", new_data)
    assert command("predict", model_file, args[0]).stdout.startswith("sample\tcall\tprobability")
    stdout = command("predict", model_file, *args, "--out", "cohort/calls.tsv").stdout
    assert "23 of 23 correct" in stdout
    assert "No call" in stdout
    assert read_table("cohort/calls.tsv")["call"].isna().tolist() == [True] + [False] * 23
    assert "External validation" in Path("cohort/report.html").read_text()
    assert (
        json.loads(command("predict", model_file, *args, "--json").stdout)["estimate"]["value"] == 1
    )


def test_output_tables_escape_spreadsheet_formulas(command, tmp_path):
    data = factories.simulate_dataset(names=("-ve", "+ve"))
    frame = data.expression.add_prefix("=").add_prefix("@", axis=0)
    args = factories.write_files(tmp_path / "data", fp.Dataset(frame, data.labels.to_numpy()))
    command("run", *args, *FAST_OPTIONS, "--out", "out")
    command("predict", "out/model.fzp", *args, "--out", "out/new.tsv")
    tables = [pd.read_csv(path, sep="\t") for path in Path("out").glob("*.tsv")]
    cells = [c for frame in tables for c in frame.to_numpy().ravel() if isinstance(c, str)]
    assert len(tables) >= 6
    assert {"'@s0", "'-ve", "'+ve"} <= set(cells)
    assert not [cell for cell in cells if cell[0] in "=+-@"]


def test_inspect_reports_shape_scale_and_label_columns(command, input_args):
    metadata = json.loads(command("inspect", *input_args, "--json").stdout)
    assert (metadata["n_samples"], metadata["n_genes"], metadata["scale"]) == (24, 30, "log")
    assert "kind: normal 12, tumour 12" in command("inspect", *input_args[:3]).stdout


def test_plugins_check_reports_property_and_counterexample(process, tmp_path):
    source = (
        "import fuzzyplug as fp\n@fp.hookimpl\ndef fuzzyplug_reference_functions():\n"
        "    yield fp.ReferenceFunction('cap', lambda t: (1 - t * t).clip(0), '')"
    )
    factories.install_plugin(tmp_path, "lab", source)
    completed = process("plugins", "check", "lab")
    assert completed.returncode == 1
    assert "positive semi-definite" in completed.stdout
    assert "Smallest counterexample" in completed.stdout
