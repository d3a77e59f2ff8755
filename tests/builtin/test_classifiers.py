import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

import fuzzyplug as fp
from tests import factories, naive

REGISTRY = fp.default_registry()


@pytest.fixture(params=[(14, 9), (9, 12, 8)], ids=["two classes", "three classes"])
def train_test_data(request):
    X, y = factories.simulate_matrix(request.param, 8, effect_size=1)
    return X, y, factories.simulate_matrix((20, 20, 20), 8, effect_size=1, seed=1)[0]


def fit_predict(name, X, y, X_test):
    return REGISTRY.load("classifier", name)().fit(X, y).predict(X_test)


def test_knn_matches_scikit_learn(train_test_data):
    X, y, X_test = train_test_data
    np.testing.assert_array_equal(
        fit_predict("knn", *train_test_data), KNeighborsClassifier().fit(X, y).predict(X_test)
    )


def test_knn_rejects_more_neighbors_than_samples():
    with pytest.raises(fp.SettingError, match="from 1 to the 4 training samples"):
        fit_predict("knn", *factories.simulate_matrix((2, 2)), None)


def test_dlda_matches_naive_implementation(train_test_data):
    np.testing.assert_array_equal(
        fit_predict("dlda", *train_test_data), naive.predict_dlda(*train_test_data)
    )


def test_lvq_matches_naive_implementation(train_test_data):
    X, y, _ = train_test_data
    model = REGISTRY.load("classifier", "lvq")(prototypes_per_class=1, epochs=7).fit(X, y)
    order = np.random.RandomState(0).permutation(len(y))
    Z, prototype_codes = scale(X), np.unique(y)
    initial_prototypes = np.array([Z[y == label].mean(axis=0) for label in prototype_codes])
    expected = naive.fit_lvq(Z[order], y[order], initial_prototypes, prototype_codes, 0.02, 7)
    np.testing.assert_allclose(model.prototypes_, expected, atol=1e-9)


def test_every_classifier_is_accurate_in_three_class_study():
    study = factories.build_study(classifier=REGISTRY.names("classifier"), n_genes=6)
    scores = study.run(factories.simulate_dataset((9, 9, 9), effect_size=6)).scores
    assert (scores["balanced_accuracy"] > 0.8).all()
    assert (scores["auc"] > 0.85).all()


def test_svm_warns_at_iteration_limit(monkeypatch):
    monkeypatch.setattr("fuzzyplug_builtin.classifiers.MAX_LIBSVM_ITERATIONS", 5)
    with pytest.warns(ConvergenceWarning):
        factories.build_study(classifier="svm").run(
            factories.simulate_dataset((30, 30), effect_size=0)
        )
