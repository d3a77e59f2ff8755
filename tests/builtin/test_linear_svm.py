import numpy as np
import pytest
from fuzzyplug_builtin import linear
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from tests import factories


def assert_matches_libsvm(X, y, X_test, C=1):
    scaler, costs = StandardScaler().fit(X), compute_sample_weight("balanced", y)
    Z, Z_test = scaler.transform(X), scaler.transform(X_test)
    models = [SVC(kernel="linear", C=C, tol=1e-6).fit(Z, y == k, costs) for k in np.unique(y)]
    expected = np.column_stack([model.decision_function(Z_test) for model in models])
    actual = linear.LinearSVM(C).fit(X, y).decision_function(X_test)
    np.testing.assert_allclose(actual, expected[:, 1] if len(models) == 2 else expected, atol=0.02)


@pytest.mark.parametrize(("n_genes", "C"), [(8, 1), (200, 1), (200, 1e-3)])
@pytest.mark.parametrize("sizes", [(40, 20), (20, 25, 12)])
def test_linear_svm_matches_one_vs_rest_libsvm(sizes, n_genes, C):
    X_test = factories.simulate_matrix((5, 5, 5), n_genes, effect_size=2, seed=1)[0]
    assert_matches_libsvm(*factories.simulate_matrix(sizes, n_genes, effect_size=2), X_test, C)


def test_linear_svm_ignores_constant_gene_among_several_blocks():
    X, y = factories.simulate_matrix((10, 10), 1300)
    X[:, 700] = 3.3
    assert_matches_libsvm(X, y, X)
    assert not linear.LinearSVM().fit(X, y).coef_[:, 700].any()


def test_linear_svm_handles_duplicate_sample_with_conflicting_labels():
    X, y = factories.simulate_matrix((15, 15), 200)
    X[-1] = X[0]
    assert_matches_libsvm(X, y, X)


@pytest.mark.parametrize("n_genes", [8, 200])
def test_shrinkage_lda_matches_its_formula(n_genes):
    X, y = factories.simulate_matrix((20, 25, 12), n_genes)
    covariance = sum(np.cov(X[y == k].T, ddof=0) for k in range(3))
    means, std = np.array([X[y == k].mean(axis=0) for k in range(3)]), covariance.diagonal() ** 0.5
    scale = std + np.median(std) / 4
    ridge = 0.5 * ((std / scale) ** 2).sum() / min(X.shape)
    expected = np.linalg.solve(covariance + ridge * np.diag(scale**2), (means - means.mean(0)).T)
    np.testing.assert_allclose(linear.ShrinkageLDA().fit(X, y).coef_, ridge * expected.T)
