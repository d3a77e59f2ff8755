import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler, scale

import fuzzyplug as fp
from tests import factories


@pytest.fixture(scope="module")
def data():
    data = factories.simulate_dataset((15, 10, 10), 300)
    data.expression["twin"] = data.expression["g0"] + np.linspace(0, 0.01, 35)
    return data


@pytest.fixture(scope="module")
def model(data):
    return factories.build_study(n_genes=8).run(data).model


@pytest.mark.parametrize("names", [("tumour", "normal"), (3, 7), (True, False)])
def test_predict_returns_original_labels(names):
    data = factories.simulate_dataset(names=names, effect_size=8)
    assert (
        factories.build_study().run(data).model.predict(data.expression).tolist()
        == data.labels.tolist()
    )


def test_class_scores_match_genes_by_id(model, data):
    other = data.expression.iloc[:, ::-1].assign(extra=1.0)
    np.testing.assert_array_equal(model.class_scores(other), model.class_scores(data.expression))


def test_class_scores_average_duplicate_genes(model, data):
    X, gene = data.expression, model.genes_[0]
    duplicated = pd.concat([X.assign(**{gene: X[gene] + 1}), X[[gene]] - 1], axis=1)
    np.testing.assert_allclose(model.class_scores(duplicated), model.class_scores(X))


def test_predict_shows_examples_of_mismatched_ids(model, data):
    with pytest.raises(fp.DataError, match=rf"{model.genes_[0]}.*ENSG_g0"):
        model.predict(data.expression.add_prefix("ENSG_"))


def test_explain_contributions_sum_to_scores(model, data):
    explanation = model.explain(data.expression)
    totals = explanation.contributions.T.groupby(level="class").sum().T
    np.testing.assert_allclose(totals, model.class_scores(data.expression), atol=1e-12)
    assert explanation.calls["call"].tolist() == model.predict(data.expression).tolist()
    owners = model.classes_[model.rules_.owners[explanation.calls["rule"] - 1]]
    assert (owners == explanation.calls["call"]).mean() > 0.9


def test_explain_flags_sample_that_fires_no_rule(model, data):
    new = data.expression.copy()
    new.loc["s0", model.genes_] += 12
    calls = model.explain(new).calls
    assert calls.index[calls["default_only"]].tolist() == ["s0"]
    assert calls.loc["s0", "rule"] == 0


def test_predict_equals_most_probable_class_for_tiny_classes():
    model = fp.Study().run(factories.simulate_dataset((3, 3, 3), effect_size=1)).model
    new = factories.simulate_dataset((30, 30, 30), effect_size=1, seed=1).expression
    probabilities = model.predict_proba(new)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(new))


def test_predict_proba_is_calibrated_on_new_samples():
    model = (
        factories.build_study(n_genes=20)
        .run(factories.simulate_dataset((150, 150), 200, effect_size=0.8))
        .model
    )
    new = factories.simulate_dataset((500, 500), 200, effect_size=0.8, seed=1)
    confidence = model.predict_proba(new.expression).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(new.expression, new.labels), abs=0.08)


@pytest.mark.parametrize("classifier", ["fuzzy-svm", "short-rules", "dlda", "linear-svm"])
def test_explain_gene_contributions_sum_to_margin(data, classifier):
    model = factories.build_study(n_genes=8, classifier=classifier).run(data).model
    second, first = np.sort(model.class_scores(data))[:, -2:].T
    np.testing.assert_allclose(model.explain(data).genes.sum(axis=1), first - second, atol=1e-9)


def test_explain_rejects_classifier_without_contributions(data):
    with pytest.raises(fp.SettingError, match="cannot explain itself"):
        factories.build_study(classifier="knn").run(data).model.explain(data)


def test_transform_selects_panel_columns(model, data):
    X = data.expression
    assert model.feature_names_in_.tolist() == X.columns.tolist()
    assert set(X.columns[model.get_support()]) == set(model.genes_)
    np.testing.assert_array_equal(model.transform(X), X[model.get_feature_names_out()])


def test_fit_and_explain_accept_anndata(data):
    anndata = pytest.importorskip("anndata")
    X = data.expression
    annotated = anndata.AnnData(X.iloc[:, ::-1])
    one, other = (
        fp.SignatureClassifier(n_genes=6).fit(table, data.labels) for table in (X, annotated)
    )
    assert one.genes_ == other.genes_
    pd.testing.assert_frame_equal(one.explain(annotated).calls, one.explain(X).calls)


def test_fit_breaks_gene_ties_by_id():
    data = factories.simulate_dataset(effect_size=6, markers=1)
    X = data.expression.assign(a=data.expression["g0"], z=data.expression["g0"])
    for redundancy in ("none", "residual"):
        model = fp.SignatureClassifier(redundancy=redundancy, n_genes=2)
        panels = [model.fit(X.iloc[:, ::step], data.labels).genes_ for step in (1, -1)]
        assert panels[0] == panels[1]


def test_fit_accepts_only_transformers_that_preserve_genes(data):
    model = fp.SignatureClassifier(StandardScaler(), n_genes=6).fit(data.expression, data.labels)
    np.testing.assert_allclose(model.panel_values(data), scale(data.expression[model.genes_]))
    with pytest.raises(fp.SettingError, match="one finite value for each gene"):
        fp.SignatureClassifier(PCA(5)).fit(data.expression, data.labels)
