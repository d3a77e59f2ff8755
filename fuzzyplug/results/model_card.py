"""The model card: what a saved model predicts, what it was trained on, and what it needs."""

from math import isclose
from typing import Any

import attrs

from fuzzyplug.data.scale import SCALES
from fuzzyplug.errors import format_count
from fuzzyplug.model.model import Model
from fuzzyplug.outcomes.classification.decision import Decision
from fuzzyplug.outcomes.regression.calibration import COVERAGE
from fuzzyplug.results.assay import build_assay_table
from fuzzyplug.results.formatting import (
    format_interval,
    format_metric,
    format_metric_name,
    format_percentage,
    format_significant,
    format_threshold,
)

NOT_RECORDED = "not recorded in this model"


def build_model_card(model: Model) -> dict[str, Any]:
    """Return the card as plain data, with None for what the model does not record."""
    training, outcome, decision = model.training, model.outcome, model.calibration
    keys = ("sample_count", "patient_count", "outcomes", "cohorts")
    is_classifier = isinstance(decision, Decision)
    has_positive = is_classifier and decision.positive is not None
    return {
        "outcome": outcome.name,
        "classes": model.classes.tolist(),
        **{key: getattr(outcome, key, None) for key in ("target", "horizon", "time_unit")},
        "training": training and {key: getattr(training, key) for key in keys},
        "estimate": training and training.estimate and attrs.asdict(training.estimate),
        "adapted": model.rescaling is not None,
        "estimator": get_estimator_name(model),
        "genes": model.get_ids(model.panel[model.is_active]),
        "reference_genes": model.get_ids(model.preprocessor.reference),
        "assay": build_assay_table(model).to_dict("records"),
        "covariates": model.covariate_model.names if model.covariate_model else [],
        "scale": model.scale,
        "units": model.units,
        "rules": [] if model.rules is None else model.rules.sentences(None),
        "positive": model.classes.tolist()[decision.positive] if has_positive else None,
        "threshold": decision.threshold if is_classifier else None,
        "decision": decision.get_state(),
        "notes": list(model.notes),
        "resolutions": [attrs.asdict(resolution) for resolution in model.resolutions],
        "versions": model.versions,
    }


def describe_model(model: Model) -> dict[str, str]:
    """Return the card as text, by title. The genes and the rules are only counted."""
    roles = build_assay_table(model)["role"].value_counts(sort=False)
    facts = {
        "Outcome": describe_outcome(model),
        "Training cohort": describe_training(model),
        "Estimate": describe_estimate(model),
        "Estimator": get_estimator_name(model),
        "Genes": ", ".join(format_count(count, f"{role} gene") for role, count in roles.items()),
        "Covariates": ", ".join(model.covariate_model.names) if model.covariate_model else "",
        "Scale": describe_scale(model),
        "Normalised values": model.units,
        "Threshold": describe_threshold(model),
        "Versions": ", ".join(f"{name} {version}" for name, version in model.versions.items()),
    }
    return {title: text for title, text in facts.items() if text}


def describe_outcome(model: Model) -> str:
    outcome: Any = model.outcome
    if outcome.name == "survival":
        return f"survival, with a horizon of {outcome.format_time(outcome.horizon)}"
    if outcome.name == "regression":
        return f"regression of {outcome.target}"
    return f"classification into {', '.join(map(str, model.classes))}"


def describe_training(model: Model) -> str:
    if (training := model.training) is None:
        return NOT_RECORDED
    text = format_count(training.sample_count, "sample")
    if training.patient_count not in (None, training.sample_count):
        text += f" from {format_count(training.patient_count, 'patient')}"
    outcomes = ", ".join(
        f"{name}: {f'{value:,}' if isinstance(value, int) else format_significant(value)}"
        for name, value in training.outcomes.items()
    )
    pooled = f", pooled from {', '.join(training.cohorts)}" if training.cohorts else ""
    return f"{text} ({outcomes}){pooled}"


def describe_estimate(model: Model) -> str:
    if model.training is None or (estimate := model.training.estimate) is None:
        return NOT_RECORDED if model.training is None else "none, as no study validated the model"
    metric = estimate.metric
    text = (
        f"{format_metric_name(metric)} {format_metric(estimate.value, metric)} (95% CI "
        f"{format_interval(estimate.low, estimate.high, metric)}; chance level "
        f"{format_metric(estimate.chance, metric, 0)}), {estimate.validation}"
    )
    if model.rescaling is not None:
        text += ", before the model was adapted to another cohort"
    margin = getattr(model.calibration, "threshold_margin", 0)
    if not isclose(margin, estimate.threshold_margin, abs_tol=1e-9):
        text += ", at the study's threshold and not at the current one"
    if estimate.low <= estimate.chance:
        text += "; not significantly better than chance"
    return text


def describe_scale(model: Model) -> str:
    """Return the scale on which new samples must be measured."""
    scales = [SCALES.get(p.scale or "", "as in training") for p in model.platform_models]
    if not model.other_platforms or model.training is None:
        return scales[0]
    pairs = zip(model.training.cohorts, scales, strict=True)
    return "; ".join(f"{cohort}: {scale}" for cohort, scale in pairs)


def describe_threshold(model: Model) -> str:
    """Return how a score becomes a call; "" for regression, which has no threshold."""
    decision = model.calibration
    if model.outcome.name == "survival":
        low, high = map(format_significant, decision.cutoffs)
        return f"the risk group is low up to a risk of {low}, and high above {high}"
    if not isinstance(decision, Decision):
        return ""
    if decision.threshold is None:
        return "none; the call is the class with the highest score"
    return (
        f"the call is {model.classes[decision.positive]} if its probability is at least "
        f"{format_threshold(decision.threshold)}"
    )


def describe_rules(model: Model, max_genes: int | None = None) -> list[str]:
    """Return a paragraph for each rule, and one on how the rules are evaluated."""
    return [] if (rules := model.rules) is None else [*rules.lines(max_genes), rules.legend]


def describe_columns(model: Model) -> dict[str, str]:
    """Return the meaning of each column of ``model.calls``."""
    outcome: Any = model.outcome
    decision = model.calibration
    if outcome.name == "survival":
        columns = {
            "risk": "The risk score. A higher risk means an earlier event.",
            "risk_group": "Low, intermediate or high, by the tertiles of the training cohort.",
            "survival": f"The probability of no event by {outcome.format_time(outcome.horizon)}.",
        }
    elif outcome.name == "regression":
        columns = {
            "prediction": f"The predicted {outcome.target}.",
            "low, high": f"The {COVERAGE:.0%} prediction interval.",
        }
    else:
        columns = {
            "call": "The predicted class.",
            "probability": f"The probability of that class, {describe_priors(model)}.",
        }
        if decision.threshold is not None or decision.prevalence is not None:
            name = f"probability_{model.classes[decision.positive]}"
            columns[name] = "The probability of the positive class."
    return columns | {
        "imputed": "The number of panel genes whose missing value was imputed.",
        "no_call": "Why the sample has no result; empty if it has one.",
    }


def describe_priors(model: Model) -> str:
    """Return the assumption behind a classifier's probabilities."""
    if (prevalence := model.calibration.prevalence) is None:
        return "if the classes are equally frequent"
    positive = model.classes[model.calibration.positive]
    return f"if the prevalence of {positive} is {format_percentage(prevalence)}"


def get_estimator_name(model: Model) -> str:
    return model.estimator_name or type(model.estimator).__name__
