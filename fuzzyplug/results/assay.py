"""What a targeted assay needs: the genes to measure, and the complete rules."""

from typing import Any

import numpy as np
import pandas as pd

from fuzzyplug.model.model import Model
from fuzzyplug.outcomes.classification.decision import Decision
from fuzzyplug.outcomes.survival.calibration import HazardCalibration


def get_gene_roles(model: Model) -> dict[int, str]:
    """Return the role of each column that a prediction depends on, starting with the panel."""
    roles = dict.fromkeys(model.panel[model.is_active].tolist(), "panel")
    roles |= dict.fromkeys(model.preprocessor.reference.tolist(), "reference")
    for platform in model.platform_models:
        for column in platform.preprocessor.reference.tolist():
            roles.setdefault(column, "pooled reference")
    for platform in model.platform_models:
        for column in platform.preprocessor.inputs[len(model.panel) :].tolist():
            roles.setdefault(column, "imputation")
    return roles


def build_assay_table(model: Model, short_rules: Model | None = None) -> pd.DataFrame:
    """Return a row for each gene to measure, with its role and its substitutes."""
    columns, roles = map(list, zip(*get_gene_roles(model).items(), strict=True))
    substitutes = dict(zip(model.panel, map(model.get_ids, model.substitutes), strict=True))
    table = pd.DataFrame(
        {
            "gene": model.get_ids(columns),
            "name": model.get_names(columns),
            "role": roles,
            "substitutes": [substitutes.get(column, []) for column in columns],
        }
    )
    if short_rules is None:
        return table
    others = build_assay_table(short_rules).assign(role="short rules")
    return pd.concat([table, others[~others["gene"].isin(table["gene"])]], ignore_index=True)


def compute_threshold_margin(model: Model) -> float | None:
    """Return the margin that the positive class needs: in scores, or in a point score's points."""
    if getattr(model.calibration, "threshold", None) is None or model.rules is None:
        return None
    return float(model.calibration.threshold_margin * _compute_points_per_score(model))


def build_rules_table(model: Model) -> pd.DataFrame:
    """Return the rules, with all else that leads from a raw value ``x`` to a prediction.

    ``formula`` gives the values that the rules are written in. The constants of the calibration
    and those of each gene are in rows without a rule, which their ``term`` identifies.
    """
    assert model.rules is not None
    parts = [model.rules.to_frame().astype({"rule": "Int64"}), _list_constants(model)]
    table = pd.concat([*parts, _list_gene_constants(model)], ignore_index=True)
    if (formula := getattr(model.preprocessor.normalizer, "formula_", None)) is None:
        return table
    return table.assign(formula=formula.replace("weight", "reference_weight"))


def _compute_points_per_score(model: Model) -> float:
    """Return the factor from class scores to the units of the rules; 1 except for a point score."""
    rules = model.rules
    assert rules is not None
    if "full_at" not in (frame := rules.to_frame()):
        return 1.0
    means = model.to_rule_units(model.group_means)
    max_points = frame[frame["rule"] > 0].groupby("rule")["weight"].sum()
    points = rules.firing(means)[:, max_points.index - 1] @ max_points.to_numpy()
    return float(points.sum() / (rules.votes(means).sum() or 1))


def _list_constants(model: Model) -> pd.DataFrame:
    """Return a row for each constant of the calibration, with its value as ``weight``."""
    calibration, positive = model.calibration, None
    constants: dict[str, Any]
    if isinstance(calibration, Decision):
        positive = None if calibration.positive is None else model.classes[calibration.positive]
        constants = {
            "TEMPERATURE": calibration.temperature * _compute_points_per_score(model),
            "THRESHOLD": compute_threshold_margin(model),
            "PREVALENCE": calibration.prevalence,
        }
    elif isinstance(calibration, HazardCalibration):
        constants = {
            "INTERMEDIATE_CUTOFF": calibration.cutoffs[0],
            "HIGH_CUTOFF": calibration.cutoffs[1],
            "HAZARD_SLOPE": calibration.slope,
            "HAZARD_CENTRE": calibration.centre,
            "HORIZON": calibration.horizon,
            "BASELINE_HAZARD": calibration.horizon_hazard,
        }
    else:
        constants = {"HALF_WIDTH": calibration.half_width}
    constants["DOMAIN_CUTOFF"] = model.domain and model.domain.cutoff
    return pd.DataFrame(
        {"term": term, "weight": value}
        | ({"class": positive} if term in ("THRESHOLD", "PREVALENCE") else {})
        for term, value in constants.items()
        if value is not None
    )


def _list_gene_constants(model: Model) -> pd.DataFrame:
    """Return a ``PANEL`` row for each panel gene, and a ``REFERENCE`` row for each reference."""
    preprocessor, indices = model.preprocessor, np.flatnonzero(model.is_active)
    table = pd.DataFrame({"term": "PANEL", "fill": preprocessor.imputer.fill_[indices]}, indices)
    if hasattr(preprocessor.normalizer, "recipe"):
        recipe = preprocessor.normalizer.recipe().rename(columns={"weight": "reference_weight"})
        table = pd.concat([table, recipe.assign(term="REFERENCE")]) if len(recipe) else table
    indices = table.index.to_numpy(np.intp)
    columns = preprocessor.inputs[indices]
    fields: dict[str, Any] = {"gene": model.get_ids(columns), "name": model.get_names(columns)}
    if model.domain is not None:
        # A panel gene that is also a reference has two rows, and counts once.
        fields["domain_weight"] = model.domain.weights[indices] * ~table.index.duplicated()
        for number, means in enumerate(model.domain.means, start=1):
            fields[f"domain_mean_{number}"] = means[indices]
    return table.assign(**fields)
