"""Split the data of a validation into cohorts, and combine their assessments."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.data.pooling import pool
from fuzzyplug.data.scale import SCALES
from fuzzyplug.errors import DataError
from fuzzyplug.evaluation.estimate import Estimate, estimate_by_cohort
from fuzzyplug.evaluation.predictions import Predictions, TestIndex
from fuzzyplug.model.model import Model
from fuzzyplug.outcomes.classification.decision import Decision
from fuzzyplug.results.external import ADAPTED, LOCKED
from fuzzyplug.results.external_metrics import POOLED
from fuzzyplug.study.assessment.result import Assessment


def split_cohorts(data: Any) -> dict[str, Dataset]:
    """Return the cohorts by name. Those of a list are numbered from 1."""
    if isinstance(data, Dataset):
        data = [data]
    if isinstance(data, Sequence):
        data = {f"cohort {number}": cohort for number, cohort in enumerate(data, 1)}
    if not isinstance(data, Mapping) or {type(cohort) for cohort in data.values()} != {Dataset}:
        raise DataError("Give assess a model, and a Dataset or a list or dict of Datasets.")
    cohorts = {}
    for name, cohort in data.items():
        if cohort.cohorts is None or cohort.cohorts.nunique(dropna=False) < 2:
            cohorts[str(name)] = cohort
            continue
        names, prefix = cohort.cohorts.astype(object).fillna("none"), f"{name}: " * (len(data) > 1)
        for part in sorted(names.unique(), key=str):
            subset = cohort.subset(names == part)
            scales = subset.samples.reindex(columns=["scale"])["scale"].dropna()
            is_stated = subset.scale is None and len(scales) and scales.iloc[0] in SCALES
            stated = attrs.evolve(subset, scale=scales.iloc[0]) if is_stated else subset
            cohorts[f"{prefix}{part}"] = stated
    if POOLED in cohorts:
        raise DataError(f"A cohort cannot be called {POOLED!r}. Give it another name.")
    return cohorts


def combine_assessments(parts: dict[str, Assessment], source: Any) -> Assessment:
    """``source`` is what `split_cohorts` was given. A Dataset's samples keep their order."""
    first, names = next(iter(parts.values())), list(parts)
    data = pool({name: _reduce_to_panel(part) for name, part in parts.items()})
    ids, sizes = data.expression.index.rename("sample"), [len(p.calls) for p in parts.values()]
    calls = pd.concat([part.calls for part in parts.values()]).set_axis(ids)
    calls.insert(0, "cohort", np.repeat(names, sizes))
    covariates = None
    if first.covariates is not None:
        tables = [np.asarray(part.covariates) for part in parts.values()]
        covariates = pd.DataFrame(np.vstack(tables), ids, first.covariates.columns)
    is_scored = np.concatenate([_get_scored_mask(part) for part in parts.values()])
    estimate = _combine_estimates(first.locked_model.model_, parts.values())
    patients = cohorts = None
    if codes := [part.scored_patients for part in parts.values() if part.comparators]:
        patients = pd.Series(_concatenate_codes(codes), ids[is_scored], name="patient")
    if estimate is not None:
        cohorts = estimate_by_cohort(estimate, calls["cohort"].to_numpy()[is_scored])
    order = ids.get_indexer(source.expression.index) if isinstance(source, Dataset) else slice(None)
    return Assessment(
        model=first.locked_model,
        locked_model=first.locked_model,
        name=ADAPTED if any(part.name == ADAPTED for part in parts.values()) else LOCKED,
        data=source if isinstance(source, Dataset) else data,
        panel_values=np.vstack([part.panel_values for part in parts.values()])[order],
        calls=calls.iloc[order],
        genes=pd.concat({name: part.genes for name, part in parts.items()}, names=["cohort"]),
        covariates=covariates,
        rejections=_find_common_rejections(list(parts.values())),
        notes=_merge_messages({name: part.notes for name, part in parts.items()}),
        cautions=_merge_messages({name: part.cautions for name, part in parts.items()}),
        estimate=estimate,
        cohorts=cohorts,
        scored_patients=patients,
        by_cohort=parts,
    )


def _reduce_to_panel(part: Assessment) -> Dataset:
    """Cohorts need share no gene id, so they are pooled by the model's values of its panel."""
    values = pd.DataFrame(part.panel_values, part.data.expression.index, part.genes.index)
    return attrs.evolve(part.data, expression=values, symbols=None, scale="log", cohorts=None)


def _get_scored_mask(part: Assessment) -> Any:
    return part.calls.index.isin([] if part.scored_patients is None else part.scored_patients.index)


def _concatenate_codes(codes: list[Any]) -> Any:
    """Renumber each cohort's codes, so that no two cohorts share one."""
    starts = np.cumsum([0, *(np.max(part) + 1 for part in codes[:-1])])
    return np.concatenate(
        [start + np.asarray(part) for start, part in zip(starts, codes, strict=True)]
    )


def _combine_estimates(locked: Model, parts: Any) -> Estimate | None:
    """Score the called samples of all the cohorts together."""
    parts = [part for part in parts if part.comparators]
    if not any(part.estimate for part in parts):
        return None
    outcome = locked.outcome
    predictions = [part.comparators[part.name].estimate.scored.predictions for part in parts]
    pairs = list(zip(parts, predictions, strict=True))
    y = np.concatenate([item.tests.y for item in predictions])
    patients = _concatenate_codes([item.tests.patients for item in predictions])
    combined = Predictions(
        TestIndex.from_cohort(y, outcome.get_strata(y), patients),
        np.hstack([_to_locked_scale(item.scores, part) for part, item in pairs]),
        np.hstack([item.called & (part.estimate is not None) for part, item in pairs]),
        inflation=np.hstack([_get_inflation(item) for item in predictions]),
    )
    return outcome.estimate(outcome.score(combined, combined.get_mask(0), locked.calibration))


def _get_inflation(predictions: Predictions) -> Floats:
    inflation = predictions.inflation
    return np.ones(len(predictions.tests.y)) if inflation is None else inflation


def _to_locked_scale(scores: Floats, part: Assessment) -> Floats:
    """Undo an adaptation's change of temperature, about the decision boundary."""
    adapted, locked = (model.model_.calibration for model in (part.model, part.locked_model))
    if not isinstance(locked, Decision):
        return scores
    return locked.divide_margins(scores, adapted.temperature / locked.temperature)


def _find_common_rejections(parts: list[Assessment]) -> dict[str, str]:
    return {
        name: message
        for name, message in parts[0].rejections.items()
        if all(name in part.rejections for part in parts)
    }


def _merge_messages(by_cohort: dict[str, tuple[str, ...]]) -> tuple[str, ...]:
    """Prefix each message with its cohorts, unless it applies to all of them."""
    merged = []
    for message in dict.fromkeys(item for items in by_cohort.values() for item in items):
        names = [name for name, items in by_cohort.items() if message in items]
        merged.append(message if len(names) == len(by_cohort) else f"{', '.join(names)}: {message}")
    return tuple(merged)
