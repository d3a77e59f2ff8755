import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import fuzzyplug as fp
from fuzzyplug import testing
from fuzzyplug.estimators.fuzzy_svm.kernel import Kernel
from tests import factories, naive


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_support_vector_model_with_gaussian_reference_matches_rbf_svc(class_weight):
    X, y = factories.simulate_matrix((25, 15), 6, effect_size=1)
    X, X_test = scale(X), scale(factories.simulate_matrix((5, 5), 6, seed=1)[0])
    model = fp.FuzzySVC(width=2, C=5, rules_per_class=None, class_weight=class_weight).fit(X, y)
    svc = SVC(gamma=1 / 4, C=5, class_weight=class_weight).fit(X, y)
    np.testing.assert_allclose(
        model.decision_function(X_test), svc.decision_function(X_test), atol=3e-3
    )
    assert len(model.rules_) == len(svc.support_)


@pytest.mark.parametrize("rules_per_class", [None, 3])
@pytest.mark.parametrize("sizes", [(16, 12), (16, 7, 9)])
@pytest.mark.parametrize("reference", naive.REFERENCE_FUNCTIONS)
def test_exported_rules_reproduce_class_scores(reference, sizes, rules_per_class):
    data = factories.simulate_dataset(sizes, 6)
    model = fp.FuzzySVC(reference, rules_per_class=rules_per_class)
    model.fit(data.expression, data.labels)
    X_test = factories.simulate_dataset((1, 1, 1), 6, seed=1).expression
    table = model.rules_.to_frame()
    score = naive.score_product_rules if rules_per_class is None else naive.score_mean_rules
    expected = pd.DataFrame([score(table, sample) for _, sample in X_test.iterrows()])
    np.testing.assert_allclose(model.class_scores(X_test), expected[model.classes_], atol=1e-9)
    assert (model.rules_.weights > 0).all()
    assert model.rules_.coverage.sum() == sum(sizes)
    assert model.score(data.expression, data.labels) > 0.9


@pytest.mark.parametrize("n_genes", [1, 30, 5000])
@pytest.mark.parametrize("reference", naive.REFERENCE_FUNCTIONS)
def test_auto_width_keeps_mean_firing_near_target(reference, n_genes):
    X, y = factories.simulate_matrix(n_genes=n_genes)
    rules = fp.FuzzySVC(reference, rules_per_class=None).fit(X, y).rules_
    assert 0.55 < rules.firing(X).mean() < 0.85


def test_sentences_state_terms_and_count_omitted_genes():
    data = factories.simulate_dataset((8, 8), 3, markers=2, effect_size=8)
    rules = fp.FuzzySVC().fit(data.expression, data.labels).rules_
    normal_rule = rules.sentences()[0]
    assert "g0 is HIGH (about" in normal_rule
    assert "g2 is LOW (about" in normal_rule
    assert "(1 more gene) THEN tumour (weight" in rules.sentences(2)[1]
    assert "".join(rules.sentences(None)).count(" is ") == rules.n_conditions == 6


def test_rules_report_out_of_fold_counts():
    rules = fp.FuzzySVC().fit(*factories.simulate_matrix()).rules_.with_record([11, 13], [10, 12])
    assert rules.lines()[1].endswith("out of fold: 13 samples, 12 correct")
    assert rules.to_frame().groupby("rule")["right"].first()[[1, 2]].tolist() == [10, 12]


def test_check_mercer_rejects_indefinite_product_kernel(monkeypatch):
    def compute_minimum_kernel(self, X, centres, widths):
        return self.mu((X[:, None] - centres) / widths).min(axis=2)

    monkeypatch.setattr(Kernel, "__call__", compute_minimum_kernel)
    with pytest.raises(AssertionError, match="product kernel"):
        testing.check_mercer("gaussian")


def test_svm_dual_warns_at_iteration_limit(monkeypatch):
    monkeypatch.setattr("fuzzyplug.estimators.fuzzy_svm.dual.MAX_ITERATION_COUNT", 2)
    with pytest.warns(ConvergenceWarning, match="2 iterations"):
        fp.FuzzySVC(rules_per_class=None).fit(*factories.simulate_matrix())


def test_defuzzified_output_matches_predictions():
    X, y = factories.simulate_matrix(effect_size=1)
    model = fp.FuzzySVC().fit(X, y)
    np.testing.assert_array_equal(model.rules_.defuzzified(X).argmax(axis=1), model.predict(X))


def test_fit_rejects_non_mercer_reference_function():
    with pytest.raises(fp.PluginError, match="not positive semi-definite"):
        fp.FuzzySVC(lambda t: np.maximum(1 - t**2, 0)).fit(*factories.simulate_matrix())


@pytest.mark.parametrize("settings", [{"C": 0}, {"width": "wide"}, {"rules_per_class": 2.5}])
def test_fit_names_invalid_parameter(settings):
    with pytest.raises(fp.SettingError, match=next(iter(settings))):
        fp.FuzzySVC(**settings).fit(*factories.simulate_matrix())
