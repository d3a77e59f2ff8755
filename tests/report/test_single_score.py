"""The summary, the report and the commands for survival and continuous outcomes."""

import io
import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import fuzzyplug as fp
from fuzzyplug.model.prediction import predict_samples
from fuzzyplug.report.page import render_study_page
from tests import factories
from tests.outcomes.simulation import simulate_cohort
from tests.report.test_report import extract_text, read_table

OUTCOMES = ["survival", "regression"]
FIGURES = {
    "survival": {"kaplan_meier", "time_auc", "calibration", "decision_curve"},
    "regression": {"predicted", "residuals"},
}
SHARED_FIGURES = {"heatmap", "panel_sizes", "redundancy"}
CONDITION = re.compile(r"(\S+) is (HIGH|LOW) \(range (\S+) to (\S+), weight ([^)]+)\)")


@cache
def run_study(outcome):
    """A study with covariates, both kinds of signature, permutations and several pipelines."""
    study = factories.build_study(
        n_genes=[3, 8],
        filter=["ridge-forward", "correlation"],
        baselines=True,
        covariates="age",
        signatures={"listed": ["g0", "g9"], "weighted": {"g0": 1.0, "g2": -0.5}},
        permutations=2,
    )
    return study.run(simulate_cohort(outcome))


@pytest.fixture(scope="module")
def write_study(tmp_path_factory):
    return cache(lambda outcome: run_study(outcome).write(tmp_path_factory.mktemp(outcome)))


def compute_firing(values, conditions):
    """Evaluate rows of gene, level, low, high and weight as the manual describes."""
    firing = 0
    for gene, level, *numbers in conditions:
        low, high, weight = map(float, numbers)
        membership = ((values[gene] - low) / (high - low)).clip(0, 1)
        firing = firing + weight * (membership if level == "HIGH" else 1 - membership)
    return firing


def get_panel_values(model, X):
    return pd.DataFrame(model.panel_values(X), columns=model.genes_)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_printed_rules_reproduce_the_score(outcome):
    model, X = run_study(outcome).model, simulate_cohort(outcome, seed=1).expression
    values, text = get_panel_values(model, X), " ".join(str(model.rules_).split())
    score = float(re.search(r"ALWAYS \S+ (\S+)", text)[1])
    for antecedent, output in re.findall(r"Rule \d: IF (.*?) THEN .*?\((\S+)\)", text):
        score = score + float(output) * compute_firing(values, CONDITION.findall(antecedent))
    np.testing.assert_allclose(score, model.predict(X), atol=2e-3)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_rules_table_reproduces_the_score_from_measured_values(outcome, write_study):
    table, X = read_table(write_study(outcome), "rules.tsv"), simulate_cohort(outcome, seed=1)
    values = X.expression
    if len(reference := table[table["term"] == "REFERENCE"]):
        offsets = (values[reference["gene"]] - reference["usual"].to_numpy()).mean(axis=1)
        values = values.sub(offsets, axis=0)
    score = table.loc[table["rule"] == 0, "weight"].item()
    for _, rule in table[table["rule"] > 0].groupby("rule"):
        conditions = rule[["gene", "term", "low", "high", "share"]].to_numpy()
        score = score + rule["weight"].iloc[0] * compute_firing(values, conditions)
    model = fp.load(write_study(outcome) / "model.fzp")
    np.testing.assert_allclose(score, model.predict(X.expression), atol=1e-6)


def test_page_formulas_reproduce_risk_group_and_survival(browser):
    result, page = run_study("survival"), browser.new_page()
    page.set_content(render_study_page(result, {}, None))
    X = simulate_cohort("survival", seed=1).expression
    rows = page.locator("#conditions + div tbody tr").all()
    conditions = [row.locator("td").all_text_contents() for row in rows]
    firing = compute_firing(get_panel_values(result.model, X), conditions)
    risk = eval(page.inner_text("#score-formula").partition("=")[2], {"firing": firing})
    formula = page.inner_text("#survival-formula").replace("^", "**")
    cutoffs = list(map(float, re.findall(r"-?\d+\.\d+", page.inner_text("#cutoffs"))[:2]))
    calls = result.model.calls(X)
    np.testing.assert_allclose(risk, calls["risk"], atol=1e-3)
    survival = eval(formula, {"risk": risk, "exp": np.exp})
    is_typical = predict_samples(result.model.model_, X).inflation == 1
    assert is_typical.mean() > 0.8
    np.testing.assert_allclose(survival[is_typical], calls["survival"][is_typical], atol=1e-3)
    groups = np.array(["low", "intermediate", "high"])[np.searchsorted(cutoffs, risk)]
    assert list(groups) == list(calls["risk_group"])


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_summary_page_and_tables_show_the_same_numbers(outcome, write_study):
    result, directory = run_study(outcome), write_study(outcome)
    page = extract_text((directory / "report.html").read_text("utf-8"))
    metrics = read_table(directory, "metrics.tsv").set_index("metric")
    value, low, high = metrics.loc[result.estimate.metric]
    stored = json.loads((directory / "result.json").read_text())
    assert stored["estimate"]["value"] == pytest.approx(value)
    for text in (page, " ".join(str(result).split()), extract_text(result._repr_html_())):
        assert f"{value:.3f} (95% CI {low:.3f} to {high:.3f}" in text
        assert f"difference {stored['added_value']['difference']:+.3f}" in text
        assert "Permutation test: p = 0.333" in text
    for name, value, difference, *_ in read_table(directory, "comparisons.tsv").to_numpy():
        assert f"{name} {value:.3f} {difference:+.3f}" in page
    assert 'the fixed weighted sum of the gene signature "weighted"' in page
    assert 'the same regressor on the gene signature "listed"' in page
    assert not re.search(r"\bclass(es|ifi\w+)?\b|\bnan\b|accuracy", page.partition("study.toml")[0])
    figures = {path.stem for path in (directory / "figures").iterdir()}
    assert figures == set(
        re.findall(r'<figure id="(\w+)"', (directory / "report.html").read_text())
    )
    assert figures == FIGURES[outcome] | SHARED_FIGURES
    combined = fp.load(directory / "combined.fzp").predict(result.data)
    np.testing.assert_allclose(combined, result.combined_model.predict(result.data))


def test_survival_page_agrees_with_r_on_the_out_of_fold_risks(write_study, run_r):
    result, directory = run_study("survival"), write_study("survival")
    result.data.samples[["age"]].to_csv(directory.parent / "age.csv")
    script = """library(survival); d <- read.delim("calls.tsv")
        d$age <- read.csv("../age.csv", row.names = 1)[d$sample, "age"]
        cat(exp(coef(coxph(Surv(time, event) ~ scale(risk), d))),
            exp(coef(coxph(Surv(time, event) ~ scale(risk) + age, d)))[1],
            summary(survfit(Surv(time, event) ~ 1, d[d$risk_group == "low", ]), %g)$surv,
            quantile(survfit(Surv(time, 1 - event) ~ 1, d), 0.5)$quantile)"""
    expected = list(map(float, run_r(script % result.estimate.horizon, directory).split()))
    ratios = read_table(directory, "hazard-ratios.tsv")
    np.testing.assert_allclose(ratios["value"], expected[:2], rtol=1e-4)
    page = extract_text((directory / "report.html").read_text("utf-8"))
    assert f"unadjusted {expected[0]:.2f}" in page
    assert f"adjusted for age {expected[1]:.2f}" in page
    assert re.search(rf"low \d+ \d+ [\w. ]+? {expected[2]:.0%}", page)
    assert (
        f"{result.data.event.sum():.0f} events, median follow-up {expected[3]:.3g} months" in page
    )


def test_numbers_at_risk_count_the_patients_of_each_group():
    result = run_study("survival")
    ax = fp.plots.kaplan_meier(result, Figure().add_subplot())
    cells, n_ticks = [text.get_text() for text in ax.texts], len(ax.get_xticks())
    for name, group in result.samples.groupby("risk_group"):
        start = cells.index(name) + 1
        expected = [str((group["time"] >= time).sum()) for time in ax.get_xticks()]
        assert cells[start : start + n_ticks] == expected


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_plots_of_another_outcome_name_the_alternatives(outcome):
    for name in set(fp.plots.__all__) - FIGURES[outcome] - SHARED_FIGURES:
        with pytest.raises(
            fp.FuzzyplugError, match=r"Use plots\.|several cohorts|assess|model\.explain"
        ):
            getattr(fp.plots, name)(run_study(outcome), ax=Figure().add_subplot())


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_pooled_study_is_reported_by_cohort(outcome, tmp_path):
    cohorts = {f"site{seed}": simulate_cohort(outcome, 60, seed=seed) for seed in range(3)}
    result = factories.build_study(n_genes=3, validator="auto").run(fp.pool(cohorts))
    page = (result.write(tmp_path) / "report.html").read_text("utf-8")
    assert 'id="cohorts"' in page
    for name, row in result.cohorts.iterrows():
        assert f"{name} 60 {row.value:.3f}" in extract_text(page)
        assert f"{name} {row.value:.3f}" in " ".join(str(result).split())


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize(
    ("settings", "effect_size", "expected"),
    [
        ({"validator": "holdout", "covariates": "age"}, 1, "held-out samples"),
        ({"regressor": "ridge", "redundancy": "none"}, 1, "has no rules"),
        ({"n_genes": 1}, 0, "Not significantly better than chance"),
    ],
)
def test_report_describes_what_ran(outcome, settings, effect_size, expected, tmp_path):
    data = simulate_cohort(outcome, 60, effect_size=effect_size)
    result = factories.build_study(**settings).run(data)
    page = extract_text((result.write(tmp_path) / "report.html").read_text("utf-8"))
    assert expected in page
    assert not re.search(r"\b(nan|inf|None)\b", page + str(result))


def write_cohort(name, data, **columns):
    """Write a matrix and a sheet of ``columns``; return the arguments that name both files."""
    data.expression.T.to_csv(f"{name}.tsv", sep="\t", index_label="gene")
    pd.DataFrame(columns).to_csv(f"{name}.csv", index_label="sample")
    return [f"{name}.tsv", "--samples", f"{name}.csv"]


FAST_OPTIONS = ["--genes", 3, "--validator", "kfold(n_splits=3, n_repeats=1)", "--no-baselines"]


def test_run_reports_competing_events_and_exclusions(command):
    data = simulate_cohort("survival")
    status, time = data.event.astype(int), data.time.copy()
    status.iloc[::10], time.iloc[1], time.iloc[2] = 2, -3, 0
    arguments = write_cohort("a", data, months=time, status=status, censored=1 - data.event)
    arguments += [*FAST_OPTIONS, "--out", "out"]
    for options, expected in [
        (["--time", "months", "--event", "status"], "--event-values"),
        (["--time", "months", "--event", "censored"], "--event-values"),
        (["--label", "months"], "--time"),
    ]:
        rejected = command("run", *arguments, *options)
        assert (rejected.exit_code, expected in rejected.output) == (1, True)
    arguments += ["--time", "months", "--event", "status", "--event-values", 1]
    assert "not within the follow-up" in command("run", *arguments, "--horizon", 500).output
    summary = " ".join(command("run", *arguments).stdout.split())
    page = extract_text(Path("out/report.html").read_text("utf-8"))
    for text in (summary, page):
        assert "Event coding: event = 1; censored = 0, 2." in text
        assert "Other events are censored" in text
        assert "their time is negative: s0_1" in text
        assert "119 samples" in text
    assert "cause-specific" in page


def test_predict_gives_risk_group_and_survival_and_checks_the_time_unit(command, write_study):
    model, data = write_study("survival") / "model.fzp", simulate_cohort("survival", seed=1)
    columns = {"months": data.time, "days": data.time * 30.4, "time": data.time}
    columns |= {"short": data.time.clip(upper=5), "early": data.event * (data.time < 5)}
    arguments = [model, *write_cohort("new", data, **columns, dead=data.event)]
    run = command("predict", *arguments[:2])
    calls = pd.read_csv(io.StringIO(run.stdout), sep="\t", index_col=0)
    expected = fp.load(model).calls(data.expression)
    np.testing.assert_allclose(
        calls[["risk", "survival"]], expected[["risk", "survival"]], atol=1e-4
    )
    assert list(calls["risk_group"]) == list(expected["risk_group"])
    assert f"no event by {run_study('survival').estimate.horizon:g} months" in " ".join(
        run.stderr.split()
    )

    def predict(time, event="dead"):
        run = command("predict", *arguments, "--time", time, "--event", event)
        return " ".join(run.stderr.split())

    assert "The model's times are in months, and these are in days" in predict("days")
    assert "is taken to be months. If it is not, give --time-unit" in predict("time")
    assert "Harrell's C on 120 samples" in predict("months")
    assert "is undefined" in predict("short", "early")


def test_predict_keeps_the_precision_of_a_small_target(command):
    data, new = simulate_cohort("regression"), simulate_cohort("regression", seed=1)
    arguments = write_cohort("a", data, dose=data.target * 1e-7)
    assert (
        command("run", *arguments, "--target", "dose", *FAST_OPTIONS, "--out", "out").exit_code == 0
    )
    arguments = write_cohort("b", new, dose=new.target * 1e-7)
    run = command("predict", "out/model.fzp", *arguments, "--target", "dose", "--out", "calls.tsv")
    assert "R squared on 120 samples" in run.stdout
    calls, columns = pd.read_table("calls.tsv"), ["prediction", "low", "high"]
    expected = fp.load("out/model.fzp").calls(new.expression)
    np.testing.assert_allclose(calls[columns], expected[columns], rtol=1e-6)
    assert calls["target"].between(calls["low"], calls["high"]).mean() > 0.8


def test_survival_analysis_counts_each_patient_once():
    data = simulate_cohort("survival", 60)
    repeats = data.expression.iloc[:20] + np.random.default_rng(0).normal(0, 0.3, (20, 60))
    X, rows = pd.concat([data.expression, repeats.add_suffix("b", axis=0)]), np.arange(80) % 60
    outcome = {"time": data.time.to_numpy()[rows], "event": data.event.to_numpy()[rows]}
    result = factories.build_study().run(fp.Dataset(X, groups=rows, **outcome))
    assert list(result.samples.loc[X.index, "patient"]) == list(X.index[rows])
    assert f"80 samples from 60 patients ({data.event.sum():.0f} events" in str(result)
