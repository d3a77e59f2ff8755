"""Sentences about a result, shared by the text summary, the notebook view and the HTML report."""

from fuzzyplug.errors import format_count, format_list
from fuzzyplug.evaluation.estimate import Estimate, compare_estimates
from fuzzyplug.model.model import Model
from fuzzyplug.results.findings import COMBINED, COVARIATES, SHORT_PANEL, Findings
from fuzzyplug.results.formatting import (
    format_difference,
    format_interval,
    format_metric,
    format_metric_name,
    format_paired_difference,
)


def describe_units(model: Model) -> str:
    return "values as given" if model.units == "as given" else model.units


def describe_panel(result: Findings) -> str:
    title = f"Panel of {format_count(len(result.panel), 'gene')}"
    if result.stability is None:
        return title
    return f"{title} (stability {result.stability:.2f}; 1 = identical in all folds, 0 = chance)"


def describe_interval(estimate: Estimate) -> str:
    return f"95% CI {format_interval(estimate.low, estimate.high, estimate.metric)}"


def describe_estimate(estimate: Estimate, scope: str) -> list[str]:
    """State the estimate, preceded by a warning if its interval does not exceed chance level."""
    metric = estimate.metric
    sentence = (
        f"{format_metric_name(metric, capitalize=True)} {scope}: "
        f"{format_metric(estimate.value, metric)} ({describe_interval(estimate)}; "
        f"chance level {format_metric(estimate.chance, metric, 0)})."
    )
    warning = (
        "Not significantly better than chance: the confidence interval does not lie above the "
        "chance level. Do not rely on the panel or the rules."
    )
    return [sentence] if estimate.low > estimate.chance else [warning, sentence]


def describe_study_estimate(result: Findings) -> list[str]:
    """State the estimate of a study and the population that it applies to."""
    estimate, validation = result.estimate, result.validation
    if validation.n_held_out:
        scope = f"on {format_count(validation.n_held_out, 'held-out sample')}"
        return [
            *describe_estimate(estimate, scope),
            "This estimate applies to the final model itself, which was selected and fitted on "
            f"the {validation.n_trained:,} training samples only.",
        ]
    if validation.held_out_unit == "cohort":
        return [
            *describe_estimate(estimate, "expected in a new cohort"),
            "Each test cohort was held out in turn, and the model was adapted to it without its "
            "outcomes.",
        ]
    scope = "in a new batch" if validation.held_out_unit else "on new patients"
    return describe_estimate(estimate, f"expected {scope}")


def describe_no_calls(estimate: Estimate) -> list[str]:
    if not estimate.uncalled:
        return []
    fraction = f"{estimate.uncalled:.1%}" if estimate.uncalled >= 0.001 else "Less than 0.1%"
    return [f"{fraction} of the test samples received no call and are excluded from the metrics."]


def describe_added_value(result: Findings) -> list[str]:
    """State whether the genes improve on the covariates, if the study has covariates."""
    if (comparison := result.added_value) is None:
        return []
    metric, names = result.estimate.metric, format_list(result.settings["covariates"], 8)
    before, after = (format_metric(result.rivals[n].value, metric) for n in (COVARIATES, COMBINED))
    difference, low, high = (format_difference(value, metric) for value in comparison[1:])
    verb = "improve" if comparison.low > 0 else "do not significantly improve"
    return [
        f"The genes {verb} on the covariates ({names}): {format_metric_name(metric)} changes from "
        f"{before} to {after} (difference {difference}, 95% CI {low} to {high})."
    ]


def describe_model_selection(result: Findings) -> list[str]:
    """State the selected pipeline's uncorrected score, if there were several pipelines."""
    if (n_pipelines := len(result.scores)) < 2:
        return []
    metric, folds = result.estimate.metric, format_count(result.n_folds, "fold")
    score = f"scored {format_metric(result.chosen[metric], metric)} in {folds}"
    if result.validation.n_held_out:
        return [f"The pipeline selected among {n_pipelines:,} {score} of the training samples."]
    return [f"Corrected for selection among {n_pipelines:,} pipelines; the selected one {score}."]


def describe_short_panel(result: Findings) -> list[str]:
    """Offer the best short panel beside a large one, with the paired loss in performance."""
    if result.short_model is None:
        return []
    names, metric = result.short_model.gene_names_, result.estimate.metric
    value, *loss = compare_estimates(result.estimate, result.rivals[SHORT_PANEL])
    return [
        f"The best short panel (short-panel.fzp) has {format_count(len(names), 'gene')} and scores "
        f"{format_metric(value, metric)}. The selected {len(result.panel):,} genes gain "
        f"{format_paired_difference(loss[0], loss[1], loss[2], metric)}."
    ]


def describe_permutation_test(result: Findings) -> list[str]:
    if result.p_value is None:
        return []
    permutations = format_count(len(result.null_scores), "permutation")
    return [f"Permutation test: p = {result.p_value:.3g} ({permutations})."]
