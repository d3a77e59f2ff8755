"""The resolutions and the outcome that ``fuzzyplug inspect`` prints."""

import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def panel(tmp_path):
    """A 12-gene panel whose levels fit both Ct and log2 values, with a clinical table."""
    rng, ids = np.random.default_rng(0), [f"s{index}" for index in range(20)]
    values = rng.normal(np.linspace(20, 28, 12)[:, None], 1, (12, 20)).round(2)
    genes = pd.Index([f"gene{index}" for index in range(12)], name="gene")
    pd.DataFrame(values, genes, ids).to_csv(tmp_path / "panel.csv")
    columns = {"OS_MONTHS": range(20), "OS_STATUS": ["Dead", "Alive"] * 10, "age": range(40, 60)}
    pd.DataFrame(columns, pd.Index(ids, name="sample")).to_csv(tmp_path / "clinical.csv")
    return "panel.csv", "--samples", "clinical.csv"


def test_inspect_reports_an_ambiguous_scale(command, panel):
    result = command("inspect", *panel, "--json")
    metadata = json.loads(result.stdout)
    assert (result.exit_code, metadata["scale"]) == (0, "ambiguous")
    assert "--scale" in metadata["cautions"][0]


def test_inspect_prints_a_declared_scale(command, panel):
    output = command("inspect", *panel, "--scale", "ct").stdout
    assert "scale: ct (declared; override with --scale)" in output
    metadata = json.loads(command("inspect", *panel, "--scale", "ct", "--json").stdout)
    record = {"fact": "scale", "value": "ct", "source": "declared", "option": "scale"}
    assert metadata["scale"] == "ct"
    assert record | {"evidence": "", "remedy": ""} in metadata["resolutions"]


def test_inspect_suggests_and_summarises_outcomes(command, panel):
    output = command("inspect", *panel).stdout
    assert "--time OS_MONTHS --event OS_STATUS" in output
    assert "Candidate --target columns\n  age\n" in output
    output = command("inspect", *panel, "--time", "OS_MONTHS", "--event", "OS_STATUS").stdout
    assert "survival of 20 samples, 10 events, median time 9.5 months" in output
    assert "event = Dead; censored = Alive" in output
    outcome = json.loads(command("inspect", *panel, "--target", "age", "--json").stdout)["outcome"]
    assert outcome == {"kind": "regression", "n_samples": 20, "min": 40, "median": 49.5, "max": 59}


def test_inspect_prints_the_patient_resolution(command, panel):
    resolutions = json.loads(command("inspect", *panel, "--json").stdout)["resolutions"]
    assert [item["option"] for item in resolutions if item["fact"] == "patients"] == ["group"]
