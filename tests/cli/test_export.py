"""The commands that hand a model over: export, inspect and predict --patient-reports."""

import json
from pathlib import Path

import pytest

import fuzzyplug as fp
from fuzzyplug.results.formatting import format_metric
from tests import factories
from tests.outcomes.simulation import simulate_cohort


@pytest.fixture(scope="module")
def result():
    data = factories.simulate_dataset((20, 16), 150, effect_size=2)
    return factories.build_study(n_genes=4, positive="tumour", sensitivity=0.9).run(data)


@pytest.fixture(autouse=True)
def model_file(result, command):
    fp.save(result.model, "model.fzp")


def test_export_writes_both_targets_and_overwrites_nothing(command):
    assert command("export", "model.fzp", "model.R", "out/model.xlsx").exit_code == 0
    assert "predict_fuzzyplug <-" in Path("model.R").read_text("utf-8")
    assert Path("out/model.xlsx").is_file()
    run = command("export", "model.fzp", "new.R", "model.R")
    assert (run.exit_code, "already" in run.output, Path("new.R").exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model.fzp", "new.R", "model.py"], "must end in .R or .xlsx"),
        (["absent.fzp", "new.R"], "no such file"),
        (["model.fzp", "model.fzp/new.R"], "is a file, not a directory"),
    ],
)
def test_export_rejects_invalid_path_before_writing(command, arguments, message):
    run = command("export", *arguments)
    assert (run.exit_code, message in run.output, Path("new.R").exists()) == (1, True, False)


def test_inspect_prints_model_card(result, command):
    text = command("inspect", "model.fzp").output
    assert "classification into normal, tumour" in text
    assert "36 samples (normal: 20, tumour: 16)" in text
    assert f"balanced accuracy {format_metric(result.estimate.value, 'accuracy')}" in text
    assert f"panel: {', '.join(result.model.genes_)}" in text
    assert "the call is tumour if its probability is at least" in text
    assert all(word in text for word in ("log-transformed", "Rule 1: IF", "scikit-learn"))


def test_inspect_prints_model_card_as_json(result, command):
    card = json.loads(command("inspect", "model.fzp", "--json").output)
    model, estimate = result.model, result.estimate
    assert (card["genes"], card["reference_genes"]) == (model.genes_, model.reference_genes_)
    assert (card["threshold"], card["positive"]) == (model.decision_.threshold, "tumour")
    assert (card["estimate"]["value"], card["estimate"]["low"]) == (estimate.value, estimate.low)
    assert card["rules"] == model.rules_.sentences(None)


@pytest.mark.parametrize("outcome", ["survival", "regression"])
def test_inspect_describes_other_outcome_types(command, outcome):
    study = factories.build_study(n_genes=3).run(simulate_cohort(outcome))
    fp.save(study.model, "other.fzp")
    card = json.loads(command("inspect", "other.fzp", "--json").output)
    assert (card["outcome"], card["estimate"]["value"]) == (outcome, study.estimate.value)
    assert f"Outcome:           {outcome}" in command("inspect", "other.fzp").output


def test_model_card_limits_the_estimate_to_the_original_model(result, command):
    cohort = factories.simulate_dataset((20, 20), 150, seed=1).expression * 2 + 1
    fp.save(result.model.adapted(cohort), "adapted.fzp")
    fp.save(result.model.with_threshold(specificity=0.99), "strict.fzp")
    assert "before the model was adapted" in command("inspect", "adapted.fzp").output
    assert "not at the current one" not in command("inspect", "adapted.fzp").output
    assert "not at the current one" in command("inspect", "strict.fzp").output


def test_inspect_opens_every_model_of_earlier_formats(command):
    paths = list((Path(__file__).parents[1] / "io" / "model_file").glob("format-[12]/*.fzp"))
    assert all("not recorded" in command("inspect", path).output for path in paths)
    assert all(json.loads(command("inspect", path, "--json").output)["genes"] for path in paths)


def test_predict_writes_patient_reports(command):
    new = factories.simulate_dataset((2, 2), 150, seed=1).expression
    new.T.to_csv("new.csv", index_label="gene")
    arguments = ["predict", "model.fzp", "new.csv", "--patient-reports"]
    for more, directory in [(["--out", "a/calls.tsv"], "a/patient-reports"), (["b"], "b")]:
        assert command(*arguments, *more).exit_code == 0
        assert sorted(path.stem for path in Path(directory).iterdir()) == list(new.index)
    run = command(*arguments, "b", "--out", "c.tsv")
    assert (run.exit_code, Path("c.tsv").exists()) == (1, False)
