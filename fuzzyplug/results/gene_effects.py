"""The table of a saved panel's genes in a validation cohort."""

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Floats, Ints, Labels, find_indices
from fuzzyplug.model.model import Model
from fuzzyplug.model.prediction import ModelOutput

GROUP_NAMES = {"survival": "high risk", "regression": "high values"}  # of the upper half


def build_gene_table(
    locked: Model, output: ModelOutput, y: Labels | None, is_scored: Bools
) -> pd.DataFrame:
    """Return a row for each gene of the ``locked`` panel. ``output`` may be of an adapted model.

    An effect is the mean of the group ``effect_in`` minus that of the other groups, in standard
    deviations within the groups.
    """
    model, is_present = output.model, output.data.has(locked.panel)
    marked, training_effect = _compute_training_effects(locked)
    cohort_effect = np.full(len(marked), np.nan)
    if y is not None and is_scored.any():
        groups, values = model.outcome.get_group_codes(y[is_scored]), output.values[is_scored]
        sign = -1 if output.data.scale == "ct" != model.scale else 1  # Ct values, read unadapted
        cohort_effect = sign * _compute_cohort_effects(values, groups, marked)
    substitutes = np.array(model.get_names(model.panel), object)
    substitutes[model.panel == locked.panel] = None
    for item in reversed(model.substitutions):
        if not is_present[item.gene] and output.data.has(np.array([item.column]))[0]:
            substitutes[item.gene] = model.get_names([item.column])[0]
    weights = model.adaptation.genes["weight"].to_numpy() if model.adaptation else model.is_active
    table = {
        "symbol": locked.get_names(locked.panel),
        "present": is_present,
        "substitute": substitutes,
        "effect_in": GROUP_NAMES.get(model.outcome.name) or locked.classes[marked],
        "training_effect": training_effect,
        "cohort_effect": np.where(is_present, cohort_effect, np.nan),
        "weight": 1.0 * weights * (is_present | pd.notna(substitutes)),
    }
    return pd.DataFrame(table, pd.Index(locked.get_ids(locked.panel), name="gene"))


def _compute_training_effects(model: Model) -> tuple[Ints, Floats]:
    """Return the group that each gene marks, and its effect; NaN for a model of format 1."""
    means = model.group_means
    contrasts = _contrast_groups(means)
    marked = np.abs(contrasts).argmax(axis=0)
    if len(means) == 2:
        objective = getattr(model.outcome.with_calibration(model.calibration), "objective", None)
        marked[:] = objective.positive_code if objective else 1
    if model.cohort_reference is None:
        return marked, np.full(len(marked), np.nan)
    statistics, genes = model.cohort_reference.statistics, model.cohort_reference.preprocessor.genes
    columns = find_indices(model.panel, genes[: statistics.n_model_genes])
    effects = _contrast_groups(statistics.class_means) / statistics.within_sd
    return marked, effects[marked, columns]


def _compute_cohort_effects(values: Floats, groups: Ints, marked: Ints) -> Floats:
    """A gene's effect is NaN if the cohort lacks its group, or has no other."""
    means = pd.DataFrame(values).groupby(groups).mean()
    if not 1 < len(means) < len(values):
        return np.full(len(marked), np.nan)
    residuals = values - means.loc[groups].to_numpy()
    sd = np.sqrt((residuals**2).sum(axis=0) / (len(values) - len(means)))
    contrasts = pd.DataFrame(_contrast_groups(means.to_numpy()), means.index).reindex(marked)
    return np.asarray(contrasts.to_numpy().diagonal() / np.where(sd > 1e-12, sd, np.nan))


def _contrast_groups(means: Floats) -> Floats:
    """Return each group's mean minus the mean of the other groups' means."""
    return np.asarray((means - means.mean(axis=0)) * len(means) / (len(means) - 1))
