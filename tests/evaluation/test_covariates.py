import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from fuzzyplug.evaluation.estimate import compare_estimates
from fuzzyplug.model.covariate_model import CovariateModel
from fuzzyplug.outcomes.classification.decision import Decision
from fuzzyplug.outcomes.classification.objective import Objective
from fuzzyplug.outcomes.classification.outcome import Classification
from tests.evaluation.simulation import (
    compute_centroid_scores,
    compute_estimate,
    cross_validate,
    cross_validate_centroids,
    generate_splits,
    make_labels,
    simulate_expression,
)


def compute_covariate_scores(train, y, test, train_scores=None, test_scores=None):
    model = CovariateModel.fit(Classification(np.unique(y)), train, y, train_scores)
    return model.compute_scores(test, test_scores)


def simulate_covariates(y, rng):
    return pd.DataFrame(
        {"age": rng.normal(60 + 8 * y, 10), "stage": rng.choice(["I", "II", "III"], len(y))}
    )


def test_covariate_model_is_balanced_ridge_logistic_regression():
    y = make_labels(30, 15, 20)
    frame = simulate_covariates(y, np.random.default_rng(0))
    X = pd.get_dummies(frame).astype(float)
    X["age"] = (X["age"] - X["age"].mean()) / X["age"].std(ddof=0)
    expected = LogisticRegression(class_weight="balanced", tol=1e-8).fit(X, y).predict_proba(X)
    actual = Decision().compute_probabilities(compute_covariate_scores(frame, y, frame))
    np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1.0, 2, 1, 8, 9, 8]),
        pd.Series(["1", "2", "unknown", "8", "9.5", ">10"]).iloc[[0, 1, 0, 3, 4, 5]],
        pd.Series([1, 2, 3, None, None, None], dtype="Int64"),
        pd.Series([1.0, 2, 3, np.inf, np.inf, np.inf]),
        pd.Series(["x", "x", "x", None, None, None]),
        pd.Series([False, False, False, True, True, True]),
        pd.Series([1, 3, 1, 2, 2, 2], dtype="category"),
    ],
)
def test_encode_covariates_keeps_signal_of_each_column_type(column):
    frame = pd.DataFrame({"it": column.array, "empty": np.nan, "same": 1, "id": list("abcdef")})
    y = make_labels(3, 3)
    assert (compute_covariate_scores(frame, y, frame).argmax(axis=1) == y).all()


def test_encode_covariates_is_per_sample_and_clipped_to_training_range():
    y = make_labels(20, 20)
    frame = simulate_covariates(y, np.random.default_rng(0))
    new = pd.DataFrame({"age": [frame["age"].max(), 999, None], "stage": ["I", "I", "unseen"]})
    batch_scores = compute_covariate_scores(frame, y, new)
    np.testing.assert_allclose(batch_scores[0], batch_scores[1])
    for row in range(3):
        np.testing.assert_allclose(
            compute_covariate_scores(frame, y, new.iloc[[row]])[0], batch_scores[row]
        )


def compute_added_value(effect_size, rng):
    y = make_labels(30, 30)
    X, frame = simulate_expression(y, effect_size, rng), simulate_covariates(y, rng)

    def score_covariates(train, test):
        return compute_covariate_scores(frame.iloc[train], y[train], frame.iloc[test])[None]

    def score_combined(train, test):
        inner = cross_validate_centroids(
            X[train], y[train], list(generate_splits(y[train], rng, 3, 1))
        )
        inner_scores = inner.scores[1, inner.tests.sample.argsort()]
        new = compute_centroid_scores(X[train], y[train], X[test])[1]
        covariates = frame.iloc[train], y[train], frame.iloc[test]
        return compute_covariate_scores(*covariates, inner_scores, new)[None]

    splits = list(generate_splits(y, rng, n_repeats=1))
    model, baseline = (
        cross_validate(y, splits, score) for score in (score_combined, score_covariates)
    )
    return compare_estimates(
        compute_estimate(model, None, Objective("auc")),
        compute_estimate(baseline, None, Objective("auc")),
    )


def test_added_value_is_detected_only_with_gene_signal():
    rng = np.random.default_rng(0)
    assert sum(compute_added_value(0, rng).low > 0 for _ in range(40)) <= 2
    assert sum(compute_added_value(1.5, rng).low > 0 for _ in range(10)) >= 7
