import json

import pandas as pd
import pytest


def build_input_args(shared, name):
    directory = shared / "data" / name
    return [
        directory / "expression.tsv.gz",
        "--samples",
        directory / "samples.tsv",
        "--label",
        "class",
    ]


@pytest.mark.parametrize(
    ("name", "extra_args", "min_score"),
    [
        ("leukemia", [], 0.92),
        ("colon", ["--group", "patient"], 0.8),
        ("prostate", [], 0.87),
        ("lymphoma", [], 0.9),
        ("khan", [], 0.95),
    ],
)
def test_default_study_reaches_minimum_score(command, shared, name, extra_args, min_score):
    result = json.loads(
        command("run", *build_input_args(shared, name), *extra_args, "--json").stdout
    )
    assert result["estimate"]["value"] >= min_score
    assert len(result["rules"]) == len(result["estimate"]["recall"])
    assert len(result["genes"]) <= 50
    assert all(f"{gene['name']} is " in " ".join(result["rules"]) for gene in result["panel"])


def test_predict_classifies_leukemia_test_set_in_new_process(command, process, shared):
    expression, _, sheet, *label = build_input_args(shared, "leukemia")
    for split, samples in pd.read_csv(sheet, sep="\t").groupby("split"):
        samples.to_csv(f"{split}.csv", index=False)
    command("run", expression, "--samples", "train.csv", *label, "--out", "out")
    completed = process(
        "predict", "out/model.fzp", expression, "--samples", "test.csv", *label, "--json"
    )
    scored = pd.DataFrame(json.loads(completed.stdout)["calls"]).dropna(subset="class")
    assert len(scored) == 34
    assert (scored["call"] == scored["class"]).sum() >= 31
