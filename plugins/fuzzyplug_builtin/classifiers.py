"""scikit-learn classifiers with defaults for expression data. Other settings pass through."""

from typing import Any

from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

MAX_LIBSVM_ITERATIONS = 10**7  # libsvm's default; without a limit, a large C may never converge


def build_svm(class_weight: Any = "balanced", **settings: Any) -> Pipeline:
    """Return an ``SVC`` on standardised genes."""
    settings.setdefault("max_iter", MAX_LIBSVM_ITERATIONS)
    return make_pipeline(StandardScaler(), SVC(class_weight=class_weight, **settings))


def build_cart(class_weight: Any = "balanced", **settings: Any) -> DecisionTreeClassifier:
    """Return an unpruned decision tree."""
    return DecisionTreeClassifier(class_weight=class_weight, **settings)


def build_ann(**settings: Any) -> Pipeline:
    """Return an ``MLPClassifier`` on standardised genes, with ten hidden units and weight decay."""
    defaults = {"hidden_layer_sizes": (10,), "alpha": 1.0}
    defaults |= {"solver": "lbfgs", "tol": 1e-3, "max_iter": 2000}
    return make_pipeline(StandardScaler(), MLPClassifier(**defaults | settings))
