import pickle

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import fuzzyplug as fp
from tests import factories

ESTIMATORS = [
    fp.FuzzySVC(),
    fp.FuzzySVC("laplace", rules_per_class=None),
    fp.RedundancyReducer(),
    fp.RedundancyReducer("cosine"),
    fp.SignatureClassifier(normalize="none"),
    *(
        fp.default_registry().load("classifier", name)()
        for name in ("linear-svm", "knn", "lvq", "shrinkage-lda", "dlda", "short-rules")
    ),
]


def get_expected_failures(estimator):
    reason = "predict rejects the check's sample that lacks two of its three genes"
    is_signature = isinstance(estimator, fp.SignatureClassifier)
    return {"check_estimators_pickle": reason} if is_signature else {}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=get_expected_failures)
def test_estimator_passes_scikit_learn_checks(estimator, check):
    check(estimator)


def test_signature_classifier_survives_pickling():
    data = factories.simulate_dataset()
    model = fp.SignatureClassifier().fit(data.expression, data.labels)
    assert pickle.loads(pickle.dumps(model)).calls(data).equals(model.calls(data))


def test_estimators_work_in_pipeline_and_grid_search():
    data = factories.simulate_dataset()
    pipeline = Pipeline([("reduce", fp.RedundancyReducer()), ("svc", fp.FuzzySVC())])
    searches = [
        GridSearchCV(pipeline, {"reduce__alpha": [0.9, "auto"], "svc__C": [1, 10]}, cv=3),
        GridSearchCV(fp.SignatureClassifier(), {"n_genes": [2, 4], "filter": ["t", "bw"]}, cv=3),
    ]
    for search in searches:
        assert search.fit(data.expression, data.labels).best_score_ > 0.9


def test_study_model_survives_pickle_round_trip():
    data = factories.simulate_dataset()
    model = factories.build_study().run(data).model
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(*(m.predict_proba(data.expression) for m in (model, restored)))
