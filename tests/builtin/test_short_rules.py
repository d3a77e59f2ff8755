import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fuzzyplug as fp
from tests import factories

ShortRules = fp.default_registry().load("classifier", "short-rules")
CONDITION = re.compile(r"(\w+) is (?:HIGH|LOW) \((\d+) points?, from (\S+) to (\S+)\)")


def predict_from_text(text, sample):
    """Predict the class of ``sample`` from the printed rules alone, in exact arithmetic."""
    offsets = re.search(r"ALWAYS (.*)", text)[1].split(", ")
    totals = {label: Fraction(offset) for label, offset in map(str.split, offsets)}
    for conditions, label in re.findall(r"IF (.*) THEN (\w+)", text):
        for gene, points, none_at, full_at in CONDITION.findall(conditions):
            membership = (Fraction(str(sample[gene])) - Fraction(none_at)) / (
                Fraction(full_at) - Fraction(none_at)
            )
            totals[label] += int(points) * min(max(membership, 0), 1)
    return max(totals, key=totals.get)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-4, 0), (300, 1e6)])
@pytest.mark.parametrize("sizes", [(20, 12), (12, 9, 15, 8)])
def test_printed_rules_reproduce_predictions(sizes, scale, shift):
    data = factories.simulate_dataset(sizes, 40, effect_size=1, markers=8)
    model = ShortRules().fit(data.expression * scale + shift, data.labels)
    X_test = (
        factories.simulate_dataset((30,) * 4, 40, effect_size=0.5, markers=8, seed=1).expression
        * scale
        + shift
    )
    expected = [predict_from_text(str(model.rules_), sample) for _, sample in X_test.iterrows()]
    assert expected == model.predict(X_test).tolist()
    assert len(set(expected)) == len(sizes)

    table = model.rules_.to_frame()
    assert table[table["rule"] > 0].groupby("class").size().between(1, 5).all()
    assert (table["weight"] % 1 == 0).all()
    assert (table.dropna().eval("full_at > none_at") == (table.dropna()["term"] == "HIGH")).all()


def test_tie_predicts_first_class():
    state = {"classes": ["a", "b"], "points": [[3], [-3]], "start": [0, 0], "means": [[1], [0]]}
    model = ShortRules().set_state(state | {"low": [0.1], "high": [0.7]})
    assert model.predict([[0.4]])[0] == predict_from_text(str(model.rules_), {"x0": 0.4}) == "a"
    model = ShortRules().set_state(state | {"low": [0.1], "high": [0.5]})
    assert model.predict([[0.3]])[0] == predict_from_text(str(model.rules_), {"x0": 0.3}) == "a"


@given(st.lists(st.integers(2, 15), min_size=2, max_size=5), st.integers(1, 30), st.integers(0, 99))
def test_point_signs_match_class_mean_differences(sizes, n_genes, seed):
    X, y = factories.simulate_matrix(sizes, n_genes, effect_size=seed % 4, seed=seed)
    rules = ShortRules().fit(X, y).rules_
    means = np.array([rules.compute_ramps(X[y == code]).mean(axis=0) for code in range(len(sizes))])
    assert (rules.points * (means - means.mean(axis=0)) >= 0).all()


def test_joint_fit_avoids_duplicate_genes_across_classes():
    X, y = factories.simulate_matrix((60, 60), 40, effect_size=1, markers=10)
    assert len(ShortRules().fit(X, y).genes_used_) >= 9


def test_points_separate_least_separated_classes():
    rng = np.random.default_rng(0)
    y = np.arange(900) % 3
    X = rng.normal(size=(900, 30))
    X[:, :25] += 4 * (y == 0)[:, None]
    X[:, 25:] += 1.2 * (y == 1)[:, None]
    assert ShortRules().fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.88


def test_keep_genes_preserves_scores():
    X, y = factories.simulate_matrix((20, 20, 20), 50, effect_size=1)
    model = ShortRules().fit(X, y)
    scores, used_genes = model.class_scores(X), model.genes_used_
    assert len(used_genes) <= 15
    np.testing.assert_allclose(model.keep_genes(used_genes).class_scores(X[:, used_genes]), scores)
