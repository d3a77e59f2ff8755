import attrs
import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp
from fuzzyplug.results.formatting import format_metric, format_threshold
from tests import factories


def get_unwrapped_summary(result):
    return " ".join(str(result).split())


def test_summary_fits_one_screen(clinical_result, pooled_result):
    multiclass_result = factories.build_study(n_genes=40).run(
        factories.simulate_dataset([5] * 20, 60, [f"c{k}" for k in range(20)])
    )
    for result in (clinical_result, pooled_result, multiclass_result):
        lines = str(result).splitlines()
        assert len(lines) <= 40
        assert max(map(len, lines)) <= 100
        for expected in (
            f"{result.estimate.value:.1%}",
            "Panel of",
            result.panel.name.iloc[0],
            "THEN",
        ):
            assert expected in str(result)
    assert "more rules" in str(multiclass_result)


def test_summary_never_truncates_warnings_or_notes(clinical_result):
    notes, warnings = (
        tuple(f"{kind} number {k}." for k in range(40)) for kind in ("Note", "Warning")
    )
    summary = get_unwrapped_summary(attrs.evolve(clinical_result, notes=notes, cautions=warnings))
    assert all(line in summary for line in (*notes, *warnings, "THEN"))


def test_summary_states_positive_class_and_prevalence(clinical_result):
    assert "With tumour as the positive class" in get_unwrapped_summary(clinical_result)
    assert "predictive values assume a prevalence of 10%" in get_unwrapped_summary(clinical_result)
    default_summary = get_unwrapped_summary(
        factories.build_study().run(factories.simulate_dataset((30, 10)))
    )
    assert "assume equal class priors" in default_summary
    assert "the observed prevalence, 25%" in default_summary


def test_summary_default_threshold_matches_predictions():
    data = factories.simulate_dataset((30, 30), effect_size=1)
    result = factories.build_study(positive="tumour", prevalence=0.2).run(data)
    assert "probability threshold for tumour is 0.2." in get_unwrapped_summary(result)
    is_positive = result.model.predict_proba(data.expression)[:, 1] >= 0.2
    assert list(is_positive) == list(result.model.predict(data.expression) == "tumour")


def test_summary_claims_added_value_only_if_significant(clinical_result):
    assert "The genes improve on the covariates (age)" in get_unwrapped_summary(clinical_result)
    data = factories.simulate_dataset((20, 20), effect_size=0)
    sheet = pd.DataFrame({"size": np.arange(40.0)}, data.expression.index)
    result = factories.build_study(covariates="size").run(
        fp.Dataset(data.expression, data.labels, None, sheet)
    )
    assert (
        "The genes do not significantly improve on the covariates (size)"
        in get_unwrapped_summary(result)
    )


def test_summary_lists_score_of_each_held_out_batch():
    data = factories.simulate_dataset((24, 24))
    batches = np.tile(["A", "B", "C"], 16)
    result = factories.build_study(validator="loo").run(
        fp.Dataset(data.expression, data.labels, batches)
    )
    assert "expected in a new batch" in get_unwrapped_summary(result)
    scores = ", ".join(f"{name} {value:.1%}" for name, value in result.cohorts.value.items())
    assert f"By batch: {scores}." in get_unwrapped_summary(result)


@pytest.mark.parametrize(
    ("threshold", "expected"), [(0.20712, "0.207"), (0.999871, "0.99987"), (0.00012345, "0.000123")]
)
def test_format_threshold_keeps_precision_near_zero_and_one(threshold, expected):
    assert format_threshold(threshold) == expected


@pytest.mark.parametrize(
    ("value", "metric", "expected"),
    [(0.996, "ppv", "99.6%"), (1.0, "ppv", "100%"), (0.97, "ppv", "97%"), (0.999, "auc", "0.999")],
)
def test_format_metric_does_not_round_an_imperfect_value_to_perfect(value, metric, expected):
    assert format_metric(value, metric, 0) == expected
