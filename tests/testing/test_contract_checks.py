import numpy as np
import pytest
from hypothesis import given
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import StratifiedKFold

import fuzzyplug as fp
from fuzzyplug import testing

REGISTRY = fp.default_registry()
gaussian, bw = REGISTRY.load("reference", "gaussian"), REGISTRY.load("filter", "bw")


@pytest.mark.parametrize(
    "component", REGISTRY.components(), ids=lambda c: f"{c.record.kind} {c.full_name}"
)
def test_registered_component_satisfies_contract(component):
    testing.check_component(component)


def test_closure_is_fuzzy_equivalence():
    testing.check_equivalence(fp.closure)


class BatchDependentClassifier(REGISTRY.load("classifier", "dlda")):
    def class_scores(self, X):
        scores = super().class_scores(X)
        return scores - scores.mean(axis=0)


class LeakySplitter:
    def split(self, X, y, groups=None):
        yield np.arange(len(y)), np.arange(3)


def parabola(t):
    return np.maximum(1 - t**2, 0)


@pytest.mark.filterwarnings("ignore:The groups parameter")
@pytest.mark.parametrize(
    ("check", "invalid_target", "message"),
    [
        (testing.check_mercer, parabola, "positive semi-definite"),
        (testing.check_reference_function, parabola, "positive semi-definite"),
        (testing.check_reference_function, lambda t: 0.5 * gaussian(t), "1 at 0"),
        (testing.check_reference_function, lambda t: gaussian(t * (1 + (t > 0))), "even"),
        (testing.check_reference_function, lambda t: np.cos(t), r"within \[0, 1\]"),
        (
            lambda invalid_target: testing.check_reference_function(gaussian, invalid_target),
            gaussian,
            "transform",
        ),
        (testing.check_equivalence, lambda R: R, "transitive"),
        (testing.check_equivalence, np.ones_like, "repeated max-min composition"),
        (testing.check_equivalence, np.array([[1, 0.2], [0.3, 1]]), "symmetric"),
        (testing.check_criterion, lambda X, y: -bw(X, y), "above noise"),
        (testing.check_criterion, lambda X, y: X.std(axis=1), "one score for each gene"),
        (testing.check_criterion, lambda X, y: bw(X, y) + X[0], "order of the samples"),
        (
            testing.check_filter,
            lambda X, y: abs(X[y == 0].mean(0) - X[y == 1].mean(0)) - 3 * X.std(0),
            "above noise",
        ),
        (
            testing.check_filter,
            lambda X, y: np.random.default_rng().random(X.shape[1]),
            "deterministic",
        ),
        (testing.check_filter, lambda X, y, n_genes: np.roll(bw(X, y), n_genes - 2), "n_genes"),
        (testing.check_classifier, DummyClassifier, "well-separated"),
        (testing.check_classifier, BatchDependentClassifier, "other samples"),
        (testing.check_validator, LeakySplitter, "both the training and the test set"),
        (testing.check_validator, StratifiedKFold(3), "both the training and the test set"),
    ],
)
def test_check_detects_contract_violation(check, invalid_target, message):
    with pytest.raises(AssertionError, match=f"(?s){message}.*Smallest counterexample"):
        check(invalid_target)


def test_check_reports_shrunk_counterexample():
    with pytest.raises(AssertionError, match=r"t = \[0\.125\]"):
        testing.check_reference_function(lambda t: gaussian(t * (1 + (t > 0))))


@given(testing.labelled_matrices())
def test_labelled_matrices_match_study_input(data):
    X, y = data
    assert len(X) == len(y)
    assert np.bincount(y).min() >= 3
    assert np.ptp(X, axis=0).min() > 0
