"""Signatures with weights are fixed scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import fuzzyplug as fp
from tests import factories
from tests.outcomes.simulation import simulate_cohort

WEIGHTS = {"g2": 0.5, "g3": 0.5, "g0": -1.0}
REVERSED = {gene: -weight for gene, weight in WEIGHTS.items()}


def test_weighted_signature_has_the_auc_of_its_sum_and_is_never_flipped():
    data = factories.simulate_dataset((40, 40), effect_size=0.7)
    signatures = {"published": WEIGHTS, "reversed": REVERSED, "refitted": list(WEIGHTS)}
    aucs = factories.build_study(signatures=signatures).run(data).comparisons["auc"]
    expected = roc_auc_score(
        data.labels == "tumour", data.expression[list(WEIGHTS)] @ pd.Series(WEIGHTS)
    )
    assert aucs["published"] == pytest.approx(expected, abs=0.015)
    assert aucs["reversed"] == pytest.approx(1 - aucs["published"])
    assert aucs["refitted"] > 0.6


def test_directions_give_a_risk_score():
    signatures = {"true": {"g0": "up", "g2": "Down"}, "reversed": {"g0": "down", "g2": "UP"}}
    data = simulate_cohort("survival")
    values = factories.build_study(signatures=signatures).run(data).comparisons["value"]
    risk, time = (data.expression["g0"] - data.expression["g2"]).to_numpy(), data.time.to_numpy()
    is_comparable = (data.event.to_numpy() == 1)[:, None] & (time[:, None] < time)
    assert values["true"] == pytest.approx((risk[:, None] > risk)[is_comparable].mean(), abs=0.015)
    assert values["reversed"] == pytest.approx(1 - values["true"])


def test_reversed_signature_does_not_predict_a_target():
    signatures = {"true": {"g0": 1, "g2": -1}, "reversed": {"g0": -1, "g2": 1}}
    values = (
        factories.build_study(signatures=signatures)
        .run(simulate_cohort("regression"))
        .comparisons["value"]
    )
    assert values["true"] > 0.3 > 0.02 > values["reversed"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("g2\t0.5\ng3\t0.5\ng0\t-1\n", WEIGHTS),
        ("gene,weight\r\ng2,0.5\r\ng3,0.5\r\n\r\ng0,\u22121\r\n", WEIGHTS),
        ("Gene;Beta\ng2;0,5\ng3;0,5\ng0;-1\n", WEIGHTS),
        ("symbol,entrez,coef\ng2,7,.5\ng3,8,.5\ng0,9,-1\n", WEIGHTS),
        ("Table 2,,\n,weight,gene\n,0.5,g2\n,0.5,g3\n,-1,g0\n", WEIGHTS),
        ("gene,regulation\ng2,up\ng0,Down\n", {"g2": 1.0, "g0": -1.0}),
        ("gene,entrez\ng2,2099\ng0,5241\n", ("g2", "g0")),
        ("g2\ng0\n", ("g2", "g0")),
    ],
)
def test_signature_file_is_read_and_survives_the_study_file(tmp_path, text, expected):
    (tmp_path / "genes.csv").write_text(text, "utf-8")
    study = fp.Study(signatures={"x": str(tmp_path / "genes.csv")})
    (tmp_path / "study.toml").write_text(study.to_toml())
    assert study.signatures == fp.Study.load(tmp_path / "study.toml").signatures == {"x": expected}


@pytest.mark.parametrize("weights", [{"g0": "sideways"}, {"g0": np.nan}, {"g0": 0}, {}])
def test_invalid_weights_are_rejected(weights):
    with pytest.raises(fp.SettingError, match="signature 'x'"):
        fp.Study(signatures={"x": weights})


def test_weighted_signature_is_rejected_for_three_classes():
    with pytest.raises(fp.SettingError, match="cannot separate 3 classes"):
        fp.Study(signatures={"x": WEIGHTS}).run(factories.simulate_dataset((8, 8, 8)))
