import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone

import fuzzyplug as fp
from fuzzyplug import plots, testing
from fuzzyplug.estimators.capabilities import fit_validated, score_validated
from fuzzyplug.estimators.explanation import build_explanation
from tests import factories, naive

REGISTRY = fp.default_registry()
CLASS_NAMES = np.array(["a", "b", "c"])


def build_classifiers(*names):
    return [REGISTRY.load("classifier", name)() for name in names]


RULE_CLASSIFIERS = [
    fp.FuzzySVC(mu, rules_per_class=n) for mu in naive.REFERENCE_FUNCTIONS for n in (None, 3)
]
RULE_CLASSIFIERS += build_classifiers("short-rules")
EXPLAINABLE_CLASSIFIERS = RULE_CLASSIFIERS + build_classifiers("dlda", "linear-svm")


@pytest.fixture(params=[(14, 9), (9, 12, 8)], ids=["two classes", "three classes"])
def train_test_data(request):
    X, y = factories.simulate_matrix(request.param, 8, effect_size=2)
    return X, CLASS_NAMES[y], factories.simulate_matrix((9, 9, 9), 8, effect_size=4, seed=1)[0]


@pytest.mark.parametrize(
    "classifier", EXPLAINABLE_CLASSIFIERS + build_classifiers("knn", "lvq"), ids=repr
)
def test_set_state_restores_scores(classifier, train_test_data):
    X, y, X_test = train_test_data
    model = clone(classifier).fit(X, y)
    restored = type(model)().set_state(model.get_state(), REGISTRY)
    np.testing.assert_array_equal(restored.class_scores(X_test), model.class_scores(X_test))
    np.testing.assert_array_equal(restored.predict(X_test), model.predict(X_test))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("fuzzy-svm", "inconsistent shapes"),
        ("dlda", "inconsistent shapes"),
        ("short-rules", "inconsistent"),
        ("knn", "inconsistent"),
        ("lvq", "inconsistent"),
    ],
)
def test_set_state_rejects_inconsistent_shapes(name, message, train_test_data):
    (classifier,) = build_classifiers(name)
    state = clone(classifier).fit(*train_test_data[:2]).get_state()
    for key in [key for key, value in state.items() if isinstance(value, np.ndarray)]:
        with pytest.raises(ValueError, match=message):
            type(classifier)().set_state(state | {key: state[key][1:]}, REGISTRY)


@pytest.mark.parametrize("classifier", EXPLAINABLE_CLASSIFIERS, ids=repr)
def test_contributions_sum_to_margin(classifier, train_test_data):
    X, y, X_test = train_test_data
    model = clone(classifier).fit(X, y)
    scores, genes = model.class_scores(X_test), list("ABCDEFGH")
    first, second = np.argsort(-scores, axis=1)[:, :2].T
    calls, rules = pd.DataFrame(index=range(len(X_test))), getattr(model, "rules_", None)
    explanation = build_explanation(model, rules, X_test, calls, first, second, genes, genes)
    np.testing.assert_allclose(explanation.calls["margin"], np.diff(np.sort(scores))[:, -1])
    np.testing.assert_allclose(
        explanation.genes.sum(axis=1), explanation.calls["margin"], atol=1e-10
    )
    assert ("rule" in explanation.calls) == (rules is not None)


@pytest.mark.parametrize("classifier", RULE_CLASSIFIERS, ids=repr)
def test_rescaled_rules_preserve_scores(classifier, train_test_data):
    X, y, X_test = train_test_data
    rules = clone(classifier).fit(X, y).rules_
    offset, factor = X.mean(axis=0), np.array([-2, 0, 1, 0.5, -1, 3, 0, 1])
    values = X_test - offset
    rescaled = rules.rescaled(offset, factor)
    np.testing.assert_allclose(
        rescaled.scores(values), rules.scores(offset + factor * values), atol=1e-9
    )
    before, after = (r.to_frame().dropna().set_index(["rule", "gene"]) for r in (rules, rescaled))
    assert not {"x1", "x6"} & set(after.index.get_level_values("gene"))
    swapped = before["term"].replace({"HIGH": "LOW", "LOW": "HIGH"})
    is_negated = before.index.get_level_values("gene").isin(["x0", "x4"])
    assert is_negated.any()
    assert after["term"][before.index[is_negated]].equals(swapped[is_negated])


def test_fast_paths_respect_overridden_fit_and_class_scores():
    class CustomSVC(fp.FuzzySVC):
        def fit(self, X, y):
            self.fit_called_ = True
            return super().fit(X, y)

        def class_scores(self, X):
            return 2 * super().class_scores(X)

    X, y = factories.simulate_matrix()
    model = fit_validated(CustomSVC(), X, y)
    assert model.fit_called_
    np.testing.assert_allclose(
        score_validated(model, X), 2 * fp.FuzzySVC().fit(X, y).class_scores(X)
    )


def test_get_state_requires_registered_reference_function():
    def squared_cauchy(t):
        return 1 / (1 + t**2) ** 2

    registry = fp.default_registry()
    registry.register(
        factories.build_plugin(
            "lab", reference_functions=[fp.ReferenceFunction("b", squared_cauchy, "")]
        )
    )
    model = fp.FuzzySVC("b")
    assert [component.full_name for component in model.look_up(registry)] == ["lab:b"]
    assert clone(model).fit(*factories.simulate_matrix()).get_state()["reference"] == "lab:b"
    with pytest.raises(fp.SettingError, match="not a registered plugin"):
        fp.FuzzySVC(squared_cauchy).fit(*factories.simulate_matrix()).get_state()


@pytest.mark.parametrize("classifier", EXPLAINABLE_CLASSIFIERS, ids=repr)
def test_contributions_use_baseline_on_decision_boundary(classifier):
    X, y = factories.simulate_matrix((30, 12), 2, effect_size=2, markers=1)
    model = clone(classifier).fit(X, y)
    class_means = [X[y == code].mean(axis=0) for code in (0, 1)]
    if getattr(model, "rules_per_class", 1) is None:
        centres = model.rules_.centres
        class_means = [centres[model.predict(centres) == code].mean(axis=0) for code in (0, 1)]
    line = np.linspace(*class_means, 2001)
    baseline = line[np.abs(model.decision_function(line)).argmin()]
    X_test = np.column_stack([line[:, 0], np.full(2001, baseline[1])])
    contributions = model.contributions(X_test, np.ones(2001, int), np.zeros(2001, int))
    assert np.abs(contributions[:, 1]).max() < 0.1 * np.abs(contributions[:, 0]).max()


def test_check_classifier_rejects_incomplete_state_and_wrong_contributions():
    class IncompleteState(REGISTRY.load("classifier", "dlda")):
        def get_state(self):
            return super().get_state() | {"intercept": 0 * self.intercept_}

    class UncentredContributions(REGISTRY.load("classifier", "dlda")):
        def contributions(self, X, first, second):
            return (self.coef_[first] - self.coef_[second]) * X

    with pytest.raises(AssertionError, match="state must"):
        testing.check_classifier(IncompleteState)
    with pytest.raises(AssertionError, match="sum to its margin"):
        testing.check_classifier(UncentredContributions)


def test_contributions_plot_bars_sum_to_margin():
    data = factories.simulate_dataset()
    model = fp.SignatureClassifier(n_genes=20).fit(data.expression, data.labels)
    explanation = model.explain(data.expression)
    ax = plots.contributions(explanation, "s20", Figure().add_subplot())
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(
        explanation.calls["margin"]["s20"]
    )
    assert ax.get_yticklabels()[-1].get_text() == "5 other genes"
    assert "favours tumour >" in ax.get_xlabel()
    with pytest.raises(fp.SettingError, match="no sample 's99'"):
        plots.contributions(explanation, "s99")


@pytest.mark.parametrize("classifier", ["fuzzy-svm", "short-rules"])
def test_rule_plots_draw_every_condition(classifier):
    result = factories.build_study(classifier=classifier, n_genes=4).run(
        factories.simulate_dataset()
    )
    rules = result.model.rules_
    assert (
        len(plots.memberships(result, ax=Figure().add_subplot()).lines) == rules.stated[:, 0].sum()
    )
    image = plots.rule_map(result, Figure().add_subplot()).images[0].get_array()
    assert np.count_nonzero(image) == rules.n_conditions
