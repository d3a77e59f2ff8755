import re
import subprocess
import sys
from html import unescape
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp
from fuzzyplug.report.assessment.page import render_assessment_page
from fuzzyplug.report.figures import render_figures
from fuzzyplug.report.output_directory import RESULT_FILES
from fuzzyplug.report.page import render_study_page
from tests import factories

MARKUP_NAMES = [
    "<script>document.title='x'</script>",
    "$x^{$",
    "</text><img src=a onerror=alert(1)>",
]


def simulate_markup_dataset(seed):
    data = factories.simulate_dataset((9, 9, 9), 150, MARKUP_NAMES, effect_size=2.5, seed=seed)
    names = [f"{MARKUP_NAMES[k % 3]}{k}" for k in range(150)]
    frame = pd.DataFrame(data.expression.to_numpy(), names[:27], names)
    return fp.Dataset(frame, data.labels.to_numpy(), notes=MARKUP_NAMES)


@pytest.fixture(scope="module")
def markup_result():
    return factories.build_study(baselines=True).run(simulate_markup_dataset(seed=0))


@pytest.fixture(scope="module")
def output_directory(clinical_result, tmp_path_factory):
    return clinical_result.write(tmp_path_factory.mktemp("results"))


def extract_text(page):
    """Return the visible text of an HTML page, excluding its figures."""
    body = re.sub(r"(?s)<svg.*?</svg>|<style.*?</style>", "", page)
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", body)).split())


def render_page_text(result):
    return extract_text(render_study_page(result, {}, None))


def read_table(directory, name):
    return pd.read_csv(directory / name, sep="\t")


@pytest.mark.parametrize("kind", ["study", "cohort"])
def test_page_is_self_contained_and_escapes_markup(browser, markup_result, tmp_path, kind):
    path = tmp_path / "report.html"
    if kind == "study":
        markup_result.write(tmp_path, command=MARKUP_NAMES[0])
    else:
        assessment = fp.assess(markup_result.model, simulate_markup_dataset(seed=1))
        path.write_text(
            render_assessment_page(assessment, render_figures(assessment, False), MARKUP_NAMES[0]),
            "utf-8",
        )
    page, events = browser.new_page(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda payload: events.append(payload))
    page.on("request", lambda request: events.append(request.url))
    page.goto(path.as_uri())
    assert events == [path.as_uri()]
    assert page.locator("script, img").count() == 0
    assert [title[0] for title in page.locator("h2").all_inner_texts()] == list(
        "12345" + "6" * (kind == "cohort")
    )
    assert page.locator("figure > svg").count() == {"study": 10, "cohort": 8}[kind]
    assert all(name in page.inner_text("body") for name in MARKUP_NAMES)
    assert "$x^{$" in page.locator("#confusion text").all_text_contents()


def test_page_header_fits_one_screen_and_collapsed_rows_are_printed(
    browser, output_directory, clinical_result
):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto((output_directory / "report.html").as_uri())
    assert page.locator("h2").first.bounding_box()["y"] < 720
    header = page.inner_text("header")
    threshold = f"{clinical_result.model.decision_.threshold:.3g}"
    for expected in (
        "positive class is tumour",
        threshold,
        "prevalence of 10%",
        "genes improve on",
    ):
        assert expected in header
    last_gene = page.locator("table:has(th:text-is('FDR')) tr").last
    assert not last_gene.is_visible()
    page.emulate_media(media="print")
    assert last_gene.is_visible()
    page.emulate_media(media="screen")
    page.locator(".collapsible:has(th:text-is('FDR')) summary").click()
    assert last_gene.is_visible()


def test_write_creates_tables_models_and_figures(output_directory, clinical_result):
    expected_files = set(RESULT_FILES) - {"cohorts.tsv", "hazard-ratios.tsv", "short-panel.fzp"}
    assert {file.name for file in output_directory.iterdir()} == expected_files
    metrics = read_table(output_directory, "metrics.tsv").set_index("metric")
    np.testing.assert_allclose(metrics[["value", "low", "high"]], clinical_result.metrics)
    assert metrics["class"]["ppv"] == "tumour"
    assert list(read_table(output_directory, "comparisons.tsv")["compared with"]) == list(
        clinical_result.rivals
    )
    short = fp.load(output_directory / "short-rules.fzp")
    assert set(read_table(output_directory, "short-rules.tsv").query("rule > 0").gene) == set(
        short.genes_
    )

    page = (output_directory / "report.html").read_text("utf-8")
    plot_names = set(fp.plots.__all__) - {
        "cohorts",
        "kaplan_meier",
        "time_auc",
        "predicted",
        "residuals",
        "forest",
        "comparisons",
    }
    assert {f.name for f in (output_directory / "figures").iterdir()} == {
        f"{name}.{kind}" for name in plot_names for kind in ("svg", "pdf")
    }
    for name in plot_names:
        svg = (output_directory / "figures" / f"{name}.svg").read_text("utf-8")
        assert svg in page
        assert ElementTree.fromstring(svg).tag.endswith("}svg")
        pdf = (output_directory / "figures" / f"{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/FontFile" not in pdf  # embedding a font takes as long as five figures


def test_figure_labels_are_within_bounds(browser, markup_result, tmp_path):
    page = browser.new_page()
    page.goto((markup_result.write(tmp_path) / "report.html").as_uri())
    outside = page.evaluate("""() => [...document.querySelectorAll('svg text')].filter(text => {
        const a = text.getBoundingClientRect(), b = text.ownerSVGElement.getBoundingClientRect();
        return a.left < b.left || a.right > b.right || a.top < b.top || a.bottom > b.bottom;
    }).map(text => text.textContent)""")
    assert outside == []


def test_pdf_embeds_fonts_for_non_latin_text_regardless_of_rc_params(tmp_path):
    result = factories.build_study().run(factories.simulate_dataset(names=("норма", "正常")))
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        figures = result.write(tmp_path) / "figures"
    assert ">正常<" in (figures / "confusion.svg").read_text("utf-8")
    assert b"/FontFile" in (figures / "confusion.pdf").read_bytes()


def test_output_directory_module_avoids_slow_imports():
    code = (
        "import sys, fuzzyplug.report.output_directory;"
        "print({'matplotlib', 'jinja2'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_page_abbreviates_long_gene_lists(output_directory):
    text = extract_text((output_directory / "report.html").read_text("utf-8"))
    assert "(59 genes, listed in study.toml)" in text
    assert '"g58"' not in text
    assert '"g58"' in (output_directory / "study.toml").read_text()


def test_point_score_table_reproduces_short_rule_predictions(browser):
    study = factories.build_study(
        baselines=True, positive="tumour", sensitivity=0.95, prevalence=0.1
    )
    result, page = (
        study.run(factories.simulate_dataset((60, 60), effect_size=0.8)),
        browser.new_page(),
    )
    page.set_content(render_study_page(result, {}, None))
    model, X = result.short_rules, result.data.expression
    values, totals = pd.DataFrame(model.panel_values(X), columns=model.gene_names_), {}
    for rule in page.locator(".point-score tbody").all():
        first_row, *rows = (row.locator("td").all_inner_texts() for row in rule.locator("tr").all())
        total = float(first_row[-1])
        for gene, _, points, zero_at, full_at, _ in rows:
            fraction = (values[gene] - float(zero_at)) / (float(full_at) - float(zero_at))
            total = total + float(points) * fraction.clip(0, 1)
        totals[first_row[0].split()[1]] = total
    section = page.inner_text("body").partition("Short rules: an integer point score")[2]
    margin = float(re.search(r"total minus that of normal is at least (\S+)\.\s", section)[1])
    calls = np.where(totals["tumour"] - totals["normal"] >= margin, "tumour", "normal")
    assert list(calls) == list(model.predict(X))
    assert ((totals["tumour"] > totals["normal"]) != (calls == "tumour")).any()
    assert f"{result.rivals['short rules'].value:.1%}" in section


def test_page_shows_accuracy_of_each_rule(clinical_result):
    samples, page = clinical_result.samples, render_page_text(clinical_result)
    for _, rule_samples in samples.groupby("rule"):
        assert (
            f"{(rule_samples['class'] == rule_samples.call).sum()} of {len(rule_samples)} (" in page
        )


class CentroidClassifier(fp.ScoringClassifier):
    """A classifier with gene contributions but no rules."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def class_scores(self, X):
        return -((X[:, None] - self.means_) ** 2).sum(axis=2)

    def contributions(self, X, first, second):
        return (X - self.means_[second]) ** 2 - (X - self.means_[first]) ** 2


@pytest.mark.parametrize(
    ("classifier", "expected_figures", "expected_text"),
    [
        ("short-rules", {"rule_map", "memberships", "contributions"}, "sample's points"),
        (
            CentroidClassifier(),
            {"contributions"},
            "has no rules, but each prediction can be decomposed",
        ),
        ("knn", set(), "has no rules."),
    ],
)
def test_page_sections_follow_classifier_capabilities(
    classifier, expected_figures, expected_text, tmp_path
):
    factories.build_study(classifier=classifier).run(factories.simulate_dataset()).write(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert set(re.findall(r'id="(rule_map|memberships|contributions)"', page)) == expected_figures
    assert expected_text in extract_text(page)
    assert (tmp_path / "rules.tsv").exists() == ("rule_map" in expected_figures)


def test_page_reports_pooled_study_by_cohort(pooled_result, tmp_path):
    page = (pooled_result.write(tmp_path) / "report.html").read_text("utf-8")
    assert 'id="cohorts"' in page
    assert "expected in a new cohort" in extract_text(page)
    assert all(
        f"{name} 30 {row.value:.1%}" in extract_text(page)
        for name, row in pooled_result.cohorts.iterrows()
    )
    assert list(read_table(tmp_path, "cohorts.tsv").cohort) == ["north", "south", "west"]


def test_assessment_page_shows_adaptation_and_adapted_units(site_datasets):
    model = factories.build_study(n_genes=10).run(site_datasets["north"]).model
    counts = fp.Dataset(
        (2 ** site_datasets["south"].expression).round(), site_datasets["south"].labels
    )
    adapted = model.adapted(counts, scale="counts")
    page = extract_text(render_assessment_page(fp.assess(adapted, counts), {}, None))
    assert "The class proportions" in page.partition("1. Performance")[0]
    assert adapted.model_.units in page
    assert adapted.rules_.sentences(6)[0] in page
    assert model.rules_.sentences(6)[0] not in page


@pytest.mark.parametrize("kind", ["unlabeled", "one class", "training set", "no call"])
def test_assessment_page_handles_degenerate_cohorts(kind):
    model, new_data = (
        factories.build_study().run(factories.simulate_dataset()).model,
        factories.simulate_dataset(seed=1),
    )
    incomplete = new_data.expression.copy()
    incomplete.loc["s3", model.genes_] = np.nan
    data, expected_text = {
        "unlabeled": (fp.Dataset(new_data.expression), "No sample could be scored"),
        "one class": (new_data.subset(new_data.labels == "tumour"), "No other class was scored"),
        "training set": (factories.simulate_dataset(), "In the training set, and so not scored"),
        "no call": (
            fp.Dataset(incomplete, new_data.labels),
            "4.2% of the test samples received no",
        ),
    }[kind]
    assert expected_text in extract_text(render_assessment_page(fp.assess(model, data), {}, None))


def test_page_attributes_holdout_estimate_to_final_model():
    page = render_page_text(
        factories.build_study(validator="holdout").run(factories.simulate_dataset((15, 15)))
    )
    assert "on 10 held-out samples" in page
    assert "final model itself, which was selected and fitted on the 20 training samples" in page
    assert "Tsamardinos" not in page


def test_metrics_table_has_rows_for_each_class(markup_result, tmp_path):
    metrics = read_table(markup_result.write(tmp_path), "metrics.tsv")
    recall = metrics[metrics.metric == "sensitivity"].dropna(subset="class")
    np.testing.assert_allclose(recall.value, markup_result.estimate.recall)


def test_repr_html_escapes_names(markup_result):
    for fragment in (markup_result._repr_html_(), markup_result.model.rules_._repr_html_()):
        assert "&lt;script&gt;" in fragment
        assert not re.search("<script|<img", fragment)


def test_report_uses_british_spelling(clinical_result, pooled_result, tmp_path):
    pattern = r"\w*(?:[lmdt][iy]z(?:ed|ing|ation)|labeled|modeled|favor|to normalize)"
    for index, result in enumerate([clinical_result, pooled_result]):
        page = (result.write(tmp_path / str(index)) / "report.html").read_text()
        assert re.findall(pattern, re.sub(r"<[^>]*>", " ", page) + str(result)) == []
