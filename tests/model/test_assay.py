"""Prediction from the panel and reference genes alone, also when some are absent."""

import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp
from fuzzyplug.results.assay import build_assay_table, build_rules_table
from tests import factories
from tests.outcomes.simulation import simulate_cohort as simulate_outcomes

SCALES = {
    "log": (lambda X: X, lambda X, size: X + np.log2(size)),
    "ct": (lambda X: 35 - X, lambda X, size: X - np.log2(size)),
    "counts": (lambda X: (2**X).round(), lambda X, size: X * size),
    "intensity": (lambda X: 2**X, lambda X, size: X * size),
}


def simulate_cohort(seed):
    data = factories.simulate_dataset((20, 20), 400, markers=6, seed=seed)
    data.expression["twin"] = 1.5 * data.expression["g0"] + np.linspace(0, 0.05, 40)
    return data


@pytest.fixture(scope="module")
def model():
    return factories.build_study(n_genes=10).run(simulate_cohort(0)).model


@pytest.mark.parametrize("scale", SCALES)
def test_class_scores_are_invariant_to_sample_loading(scale):
    to_scale, apply_loading = SCALES[scale]
    data, new = simulate_cohort(0), to_scale(simulate_cohort(1).expression)
    model = fp.SignatureClassifier(scale, n_genes=8).fit(to_scale(data.expression), data.labels)
    assert 1 <= len(model.reference_genes_) <= 10
    assay = new[build_assay_table(model.model_)["gene"]]
    sizes = np.random.default_rng(0).choice([1, 2, 4], (40, 1))
    np.testing.assert_allclose(
        model.class_scores(apply_loading(assay, sizes)), model.class_scores(new)
    )


@pytest.mark.parametrize("scale", SCALES)
def test_rules_table_reproduces_class_scores(scale):
    data, to_scale = simulate_cohort(0), SCALES[scale][0]
    model = fp.SignatureClassifier(scale, n_genes=8).fit(to_scale(data.expression), data.labels)
    table, new = build_rules_table(model.model_), to_scale(simulate_cohort(1).expression)
    references = table[table["term"] == "REFERENCE"].set_index("gene")["usual"]
    value, level = table["formula"][0].split(";")[0].replace("^", "**").split(", where ")
    name, formula = level.split(" = ")
    for sample, expected in zip(new.index[:3], model.class_scores(new), strict=False):
        namespace = {"mean": np.mean, "log2": np.log2, "sqrt": np.sqrt}
        namespace |= {"reference": new.loc[sample, references.index], "usual": references}
        namespace[name] = eval(formula, namespace)
        x = eval(value, namespace | {"x": new.loc[sample, model.genes_]})
        scores = table[table["rule"] == 0].set_index("class")["weight"].copy()
        for _, rule in table[table["rule"] > 0].groupby("rule"):
            values, first = x[rule["gene"]].to_numpy(), rule.iloc[0]
            distance = np.maximum(np.maximum(rule["low"] - values, values - rule["high"]), 0)
            firing = rule["share"] @ np.exp(-((distance / rule["width"]) ** 2))
            scores[first["class"]] += first["intercept"] + first["weight"] * firing
        np.testing.assert_allclose(scores[model.classes_], expected, atol=1e-3)


def test_rules_table_reproduces_threshold():
    data = factories.simulate_dataset((40, 40), effect_size=1)
    model = factories.build_study(positive="normal", sensitivity=0.95).run(data).model
    [(positive, margin)] = (
        build_rules_table(model.model_).query("term == 'THRESHOLD'")[["class", "weight"]].values
    )
    normal, tumour = model.class_scores(data).T
    assert (positive, margin < 0) == ("normal", True)
    np.testing.assert_array_equal(normal - tumour >= margin, model.predict(data) == "normal")


def test_panel_normalizer_requires_only_panel_genes():
    model, new = (
        factories.build_study(normalize="panel", n_genes=10).run(simulate_cohort(0)).model,
        simulate_cohort(1),
    )
    assert model.reference_genes_ == []
    assay = new.expression[model.genes_] + 1
    np.testing.assert_allclose(model.class_scores(assay), model.class_scores(new))


def test_class_scores_substitute_absent_gene(model):
    gene, substitute = ("g0", "twin") if "g0" in model.genes_ else ("twin", "g0")
    new = simulate_cohort(1)
    with pytest.warns(fp.FuzzyplugWarning, match=rf"{substitute} for {gene} \(r = "):
        scores = model.class_scores(new.expression.drop(columns=gene))
    np.testing.assert_allclose(scores, model.class_scores(new), atol=0.1)


def test_assess_reports_margin_loss_of_dropped_gene(model):
    new, gene = simulate_cohort(1), next(g for g in model.genes_[::-1] if not model.substitutes_[g])
    assessment = fp.assess(model, fp.Dataset(new.expression.drop(columns=gene), new.labels))
    assert assessment.estimate.value == 1
    assert any(f"{gene}. That loses" in caution for caution in assessment.cautions)


def test_predict_names_absent_genes_beyond_limit(model):
    X = simulate_cohort(1).expression
    with pytest.raises(fp.DataError, match=r"lack \d of the 10 panel genes.*candidates="):
        model.predict(X.drop(columns=model.genes_[:6]))
    with pytest.raises(fp.DataError, match="10 reference genes"):
        model.predict(X[model.genes_ + model.reference_genes_[:3]])
    with pytest.warns(fp.FuzzyplugWarning, match="2 absent reference genes"):
        model.predict(X[model.genes_ + model.reference_genes_[2:]])


def test_model_matches_ensembl_ids_to_symbols_and_probes():
    ids = {"g0": "ENSG00000141510", "g1": "ENSG00000091831", "g2": "ENSG00000136997"}
    data = factories.simulate_dataset(n_genes=3, effect_size=6, markers=1)
    model = fp.SignatureClassifier().fit(data.expression.rename(columns=ids), data.labels)
    assert set(model.gene_names_) == {"TP53", "ESR1", "MYC"}
    symbols = pd.Series(["TP53", "ESR1", "MYC"], ["1_at", "2_at", "3_at"])
    probes = fp.Dataset(data.expression.set_axis(symbols.index, axis=1), symbols=symbols)
    expected = model.class_scores(data.expression.to_numpy())
    for X in (data.expression.set_axis(symbols, axis=1), probes):
        np.testing.assert_array_equal(model.class_scores(X), expected)


def test_absent_marker_is_not_taken_for_undetected():
    data = factories.simulate_dataset((20, 20), 60, effect_size=0)
    X = data.expression.copy()
    X.iloc[:20, :42] = np.nan
    model = fp.SignatureClassifier(n_genes=3).fit(X, data.labels)
    assert model.score(X[model.genes_ + model.reference_genes_], data.labels) == 1


def compute_inflation(table, values):
    """Evaluate the applicability domain of a rules table, on normalised values by gene."""
    rows = table[table["domain_weight"] > 0].set_index("gene")
    deviations = rows.filter(like="domain_mean").sub(values[rows.index], axis=0).abs()
    distance = deviations.mul(rows["domain_weight"], axis=0).mean().min()
    return max(distance / table.set_index("term").loc["DOMAIN_CUTOFF", "weight"], 1) ** 4


@pytest.mark.parametrize("classifier", ["fuzzy-svm", "short-rules"])
def test_rules_table_reproduces_probabilities(classifier):
    data = factories.simulate_dataset((40, 40), 150, effect_size=1.5)
    settings = {"positive": "tumour", "sensitivity": 0.95, "prevalence": 0.2}
    model = factories.build_study(classifier=classifier, n_genes=5, **settings).run(data).model
    table = build_rules_table(model.model_)
    constants, fill, usual = (
        table[table["rule"].isna()].set_index(key)[column].dropna()
        for key, column in [("term", "weight"), ("gene", "fill"), ("gene", "usual")]
    )
    new = factories.simulate_dataset((4, 4), 150, effect_size=1.5, seed=1).expression
    new += np.random.default_rng(0).normal(size=new.shape) * np.linspace(0, 1, 8)[:, None]
    new.loc["s0", model.genes_[0]] = np.nan
    inflations = []
    for sample, expected in model.calls(new)["probability_tumour"].items():
        x = new.loc[sample] - (new.loc[sample, usual.index] - usual).mean()
        scores = table[table["rule"] == 0].set_index("class")["weight"].copy()
        for _, rule in table[table["rule"] > 0].groupby("rule"):
            values, first = x.fillna(fill)[rule["gene"]].to_numpy(), rule.iloc[0]
            if classifier == "short-rules":
                ramps = (values - rule["none_at"]) / (rule["full_at"] - rule["none_at"])
                scores[first["class"]] += rule["weight"] @ ramps.clip(0, 1)
                continue
            distance = values - np.clip(values, rule["low"], rule["high"])
            firing = rule["share"] @ np.exp(-((distance / rule["width"]) ** 2))
            scores[first["class"]] += first["intercept"] + first["weight"] * firing
        inflations.append(inflation := compute_inflation(table, x))
        margin = (scores["tumour"] - scores["normal"] - constants["THRESHOLD"]) / inflation
        odds = np.exp((margin + constants["THRESHOLD"]) / constants["TEMPERATURE"])
        odds *= constants["PREVALENCE"] / (1 - constants["PREVALENCE"])
        assert odds / (1 + odds) == pytest.approx(expected, abs=1e-6)
    assert min(inflations) == 1 < max(inflations)


def test_rules_table_reproduces_survival_and_intervals():
    for outcome in ("survival", "regression"):
        model = factories.build_study(n_genes=5).run(simulate_outcomes(outcome)).model
        new = simulate_outcomes(outcome, seed=1).expression
        table, calls = build_rules_table(model.model_), model.calls(new)
        constants = table[table["rule"].isna()].set_index("term")["weight"]
        usual = table.set_index("gene").get("usual", pd.Series(dtype=float)).dropna()
        x = new.sub((new[usual.index] - usual).mean(axis=1).fillna(0), axis=0)
        inflation = x.apply(lambda values, table=table: compute_inflation(table, values), axis=1)
        if outcome == "regression":
            half_width = constants["HALF_WIDTH"] * np.sqrt(inflation)
            np.testing.assert_allclose(calls["prediction"] + half_width, calls["high"])
            continue
        predictor = constants["HAZARD_SLOPE"] * (calls["risk"] - constants["HAZARD_CENTRE"])
        hazard = constants["BASELINE_HAZARD"] * np.exp(predictor / inflation)
        np.testing.assert_allclose(np.exp(-hazard), calls["survival"])
        assert (calls["risk"] > constants["HIGH_CUTOFF"]).equals(calls["risk_group"] == "high")


def test_assay_table_has_the_genes_of_the_short_rules():
    result = factories.build_study(n_genes=2, baselines=True).run(simulate_cohort(0))
    table = build_assay_table(result.model.model_, result.short_rules.model_).set_index("gene")
    assert list(table.index[table["role"] == "panel"]) == result.model.genes_
    assert "short rules" in table["role"].to_numpy()
    new = simulate_cohort(1).expression
    pd.testing.assert_frame_equal(*map(result.short_rules.calls, (new[table.index], new)))
