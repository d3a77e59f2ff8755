"""Each sample's page shows its own result, holds nothing of another sample, and prints."""

import html
import ntpath
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import fuzzyplug as fp
from fuzzyplug.report.patient.file_names import build_file_names
from fuzzyplug.report.patient.results import format_probability
from tests import factories
from tests.io.export.random_models import build_case
from tests.outcomes.simulation import simulate_cohort

MODEL_FILES = Path(__file__).parents[1] / "io" / "model_file"


@pytest.fixture(scope="module")
def models():
    """A model with the largest default panel, and new samples, for each outcome type."""
    cohorts = {
        "classification": [
            factories.simulate_dataset((15, 15, 15), 150, markers=8, seed=seed) for seed in (0, 1)
        ],
        **{
            name: [simulate_cohort(name, n_genes=150, seed=seed) for seed in (0, 1)]
            for name in ("survival", "regression")
        },
    }
    return {
        name: (
            factories.build_study(n_genes=50 if name == "classification" else 30).run(train).model,
            new.expression[:24],
        )
        for name, (train, new) in cohorts.items()
    }


def read_text(path):
    body = path.read_text("utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


@pytest.mark.parametrize("outcome", ["classification", "survival", "regression"])
def test_page_shows_calls_and_gene_values(models, outcome, tmp_path):
    model, X = models[outcome]
    paths = fp.write_patient_reports(model, X, tmp_path)
    rows = zip(paths, model.calls(X).itertuples(), model.panel_values(X), strict=True)
    for path, call, values in rows:
        text = read_text(path)
        assert path.name == f"{call.Index}.html"
        assert "For research use only" in text
        assert re.search(r"Rules that fired .* IF .* THEN", text)
        for gene, value in zip(model.genes_, values, strict=True):
            assert f" {gene} {value:.2f} " in text
        if outcome == "classification":
            assert f"{call.call} (probability {format_probability(call.probability)})" in text
        elif outcome == "survival":
            probability = format_probability(call.survival)
            assert f"{call.risk_group.capitalize()} risk: probability {probability}" in text
        else:
            shown = re.search(r"target: (\S+) \(90% interval (\S+) to (\S+)\)", text).groups()
            np.testing.assert_allclose(np.array(shown, float), call[1:4], atol=0.5)


def test_curve_follows_predict_survival(models, tmp_path):
    model, X = models["survival"]
    [path] = fp.write_patient_reports(model, X[:1], tmp_path)
    steps = re.search(r'class="sample" d="M0 0([^"]*)"', path.read_text("utf-8"))[1]
    x, y = np.array(re.findall(r"H([\d.]+)V([\d.]+)", steps), float).T
    is_wide = np.diff(x) > 0.5
    times = (x[:-1] + np.diff(x) / 2)[is_wide] / 100 * model.model_.calibration.max_time
    expected = np.asarray(model.predict_survival(X[:1], times))[0]
    assert len(times) > 10
    np.testing.assert_allclose(1 - y[:-1][is_wide] / 100, expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(11))
def test_page_does_not_depend_on_the_other_samples(seed, tmp_path):
    model, X = build_case(seed)
    [alone] = fp.write_patient_reports(model, X[3:4], tmp_path / "alone")
    among_others = fp.write_patient_reports(model, X, tmp_path / "all")[3]
    assert read_text(alone) == read_text(among_others)


def test_page_omits_rule_centres_that_are_training_samples(tmp_path):
    data, new = factories.simulate_dataset(), factories.simulate_dataset(seed=1).expression
    classifier = fp.FuzzySVC(rules_per_class=None)
    model = fp.SignatureClassifier(n_genes=3, classifier=classifier)
    [path] = fp.write_patient_reports(model.fit(data.expression, data.labels), new[:1], tmp_path)
    assert "about" in model.rules_.sentences()[0]
    assert re.search(r"IF g\d+ is \w+ AND g\d+ is \w+ AND g\d+ is \w+ THEN", read_text(path))


def test_page_states_quality_control(tmp_path):
    data, X = (factories.simulate_dataset(n_genes=150, seed=seed) for seed in (0, 1))
    model, X = factories.build_study(n_genes=5).run(data).model, X.expression[:4].copy()
    X.iloc[0], X.iloc[1] = np.nan, data.expression.iloc[0]
    X.loc["s2", model.genes_[0]] = np.nan
    X.loc["s3", model.genes_] += [2, -2, 2, -2, 2]
    blank, training, imputed, atypical = map(
        read_text, fp.write_patient_reports(model, X, tmp_path)
    )
    assert "No call" in blank
    assert "Reason: blank" in blank
    assert "probability" not in blank
    assert "trained on this sample" in training
    assert "trained on this sample" not in imputed
    assert f"{model.genes_[0]} imputed" in imputed
    assert "Imputed: 1 of 5" in imputed
    assert "outside the applicability domain" in atypical


@pytest.mark.parametrize("name", ["format-1/log", "format-2/adapted", "format-2/knn"])
def test_models_of_earlier_formats_have_pages(name, tmp_path):
    model = fp.load(MODEL_FILES / f"{name}.fzp")
    X = np.full((1, model.n_features_in_), np.nan)
    inner = model.model_
    X[0, inner.panel] = inner.to_rule_units(inner.group_means)[0]
    recipe = inner.preprocessor.normalizer.recipe()
    X[0, inner.preprocessor.inputs[recipe.index]] = recipe["usual"]
    [path] = fp.write_patient_reports(model, X, tmp_path)
    assert f"{model.predict(X)[0]} (probability" in read_text(path)


@given(st.lists(st.text() | st.sampled_from(["a", "A", "a/", "a_", "CON", "nul.x", ".."])))
@example(["../x", "a/b", "a_b", "A_B", "a_b", "", "COM1", "-rf", "é" * 300, "é" * 301])
def test_file_names_are_safe_and_distinct(ids):
    names = build_file_names(ids, ".html")
    assert len({name.casefold() for name in names}) == len(ids)
    for name in names:
        assert re.fullmatch(r"[\w+][\w.+()-]*\.html", name)
        assert len(name.encode()) < 255
        assert not ntpath.isreserved(name)


def test_safe_id_keeps_its_own_file_name():
    assert build_file_names(["a/b", "a_b"], ".html") == ["a_b_(2).html", "a_b.html"]


def test_existing_page_is_not_overwritten(models, tmp_path):
    model, X = models["regression"]
    (tmp_path / f"{X.index[1]}.html").write_text("earlier")
    with pytest.raises(fp.SettingError, match="already contains"):
        fp.write_patient_reports(model, X, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_page_prints_on_one_sheet_and_shows_markup_as_text(models, browser, tmp_path):
    sample_id, page = "<script>document.title='x'</script>", browser.new_page()
    for outcome, (model, X) in models.items():
        [path] = fp.write_patient_reports(model, X[:1].set_axis([sample_id]), tmp_path / outcome)
        page.goto(path.as_uri())
        assert page.inner_text("h1") == page.title() == f"Sample {sample_id}"
        for paper in ("A4", "Letter"):
            assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1
