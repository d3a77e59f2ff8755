import numpy as np
import pytest
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

import fuzzyplug as fp


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("C", [0.001, 1, 30])
@pytest.mark.parametrize("seed", range(5))
def test_svm_dual_matches_scikit_learn_optimum(kernel, C, seed):
    rng = np.random.default_rng(seed)
    positive = np.arange(40) < 13
    X = rng.normal(size=(40, 4)) + positive[:, None]
    X[-1] = X[0]  # an identical sample in both classes
    gram, weights = pairwise_kernels(X, metric=kernel), rng.uniform(0.5, 2, 40)
    svc = SVC(kernel="precomputed", C=C, tol=1e-8).fit(gram, positive, weights)

    coefficients, bias = fp.svm_dual(gram, positive, C * weights)

    np.testing.assert_allclose(gram @ coefficients + bias, svc.decision_function(gram), atol=0.01)
    assert coefficients.sum() == pytest.approx(0, abs=1e-9)
    assert (np.where(positive, coefficients, -coefficients) >= 0).all()
    assert (abs(coefficients) <= C * weights).all()
