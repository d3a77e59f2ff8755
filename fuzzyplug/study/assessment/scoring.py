"""Determine which samples of a validation cohort can be scored, and score them."""

from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Floats, Ints, Labels
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.data.patients.detection import Patients
from fuzzyplug.data.time_units import DAYS_PER_UNIT
from fuzzyplug.errors import DataError, argument, format_count, format_list
from fuzzyplug.evaluation.estimate import Estimate
from fuzzyplug.evaluation.predictions import Predictions, TestIndex
from fuzzyplug.model.model import Model
from fuzzyplug.model.prediction import ModelOutput
from fuzzyplug.outcomes import get_outcome_column, get_outcome_type
from fuzzyplug.outcomes.classification.labels import match_classes
from fuzzyplug.outcomes.protocol import Outcome
from fuzzyplug.results.comparisons import Comparator

MIN_REPORTED_INFLATION = 2  # a sample whose log odds were at least halved is named in a warning


@attrs.frozen(eq=False)
class ScoredCohort:
    """The samples that have an outcome which the model has not seen: ``is_scored``.

    ``tests``, ``patients`` and ``is_called`` cover those alone. The model and every comparator
    are scored on the samples ``is_called``, so that their differences are paired.
    """

    data: Dataset
    outcome: Outcome
    is_scored: Bools
    tests: TestIndex
    patients: Patients
    is_called: Bools

    @classmethod
    def from_output(
        cls, output: ModelOutput, data: Dataset, y: Labels, is_scored: Bools, use_groups: bool
    ) -> Self:
        """If the model calls no sample, all of them are scored, for their discrimination."""
        outcome, y, is_called = output.model.outcome, y[is_scored], output.called[is_scored]
        subset = data if is_scored.all() else data.subset(is_scored)
        patients = Patients.from_dataset(subset, use_groups)
        tests = TestIndex.from_cohort(y, outcome.get_strata(y), patients.sampling_units)
        tests = attrs.evolve(tests, split_groups=patients.split_groups)
        outcome = outcome.with_calibration(output.model.calibration)
        return cls(data, outcome, is_scored, tests, patients, is_called | ~is_called.any())

    @property
    def ids(self) -> pd.Index:
        return self.data.expression.index[self.is_scored]

    def estimate(self, predictions: Predictions, calibration: Any = None) -> Estimate:
        """Return the performance of one pipeline. Without ``calibration``, it is cross-fitted."""
        scored = self.outcome.score(predictions, predictions.get_mask(0), calibration)
        return self.outcome.estimate(scored)

    def score_fixed(self, scores: Floats, calibration: Any) -> Comparator:
        """Return the discrimination of ``scores``, which has a row for each scored sample."""
        predictions = Predictions(self.tests, scores[None], self.is_called[None])
        return Comparator(self.estimate(predictions, calibration), has_calls=False)

    def score_output(self, output: ModelOutput, is_primary: bool) -> Comparator:
        """Score a model. One that is not primary and calls under half has only discrimination."""
        calibration = output.model.calibration
        is_called = output.called[self.is_scored] & self.is_called
        if is_called.sum() <= (0 if is_primary else self.is_called.sum() / 2):
            return self.score_fixed(output.scores[self.is_scored], calibration)
        predictions = output.build_predictions(self.tests, self.is_scored)
        return Comparator(
            self.estimate(attrs.evolve(predictions, called=is_called[None]), calibration)
        )


def check_time_unit(model: Model, data: Dataset) -> list[str]:
    """Reject times in another unit than the model's. Return a warning if one unit is unknown."""
    unit = getattr(model.outcome, "time_unit", data.time_unit)
    if data.time is None or data.time_unit == unit:
        return []
    if data.time_unit is not None and unit is not None:
        factor = DAYS_PER_UNIT[data.time_unit] / DAYS_PER_UNIT[unit]
        raise DataError(
            f"The model's times are in {unit}, and these are in {data.time_unit}. Multiply them by "
            f"{factor:.6g}, and give {argument('time_unit', unit)}."
        )
    remedy = f"give {argument('time_unit')}" if unit else "convert the cohort's times"
    return [
        f"The unit of the {'cohort' if unit else 'model'}'s times is unknown, and is taken to be "
        f"{unit or data.time_unit}. If it is not, {remedy}: every result at the horizon "
        "depends on it."
    ]


def encode_outcomes(
    model: Model, data: Dataset, cautions: list[str]
) -> tuple[Labels, Bools, pd.DataFrame]:
    """Return the encoded outcomes, the samples that have one, and their columns of ``calls``."""
    outcome: Any = model.outcome
    if (name := get_outcome_type(data).name) != outcome.name:
        raise DataError(
            f"The model is for {outcome.name}, and the cohort's outcome is for {name}. Give the "
            f"cohort the model's type of outcome ({argument('label')}; {argument('time')} and "
            f"{argument('event')}; or {argument('target')}), or none."
        )
    column = get_outcome_column(data)
    assert column is not None
    if not len(model.classes):
        y, has_outcome = outcome.encode(data), column.notna().to_numpy()
        return y, has_outcome, outcome.describe_samples(y).where(pd.Series(has_outcome), axis=0)
    y = _encode_labels(column, model.classes, cautions)
    labels = pd.Series(model.classes[y], column.index, object).where(y >= 0, column)
    return y, y >= 0, labels.to_frame("class")


def _encode_labels(labels: pd.Series, classes: Labels, cautions: list[str]) -> Ints:
    codes = match_classes(labels, classes)
    unknown = labels[labels.notna() & (codes < 0)]
    if len(unknown) and (codes < 0).all():
        raise DataError(
            f"The labels ({format_list(unknown.unique())}) are not the model's classes "
            f"({format_list(classes)}). Rename them, or choose another column with "
            f"{argument('label')}."
        )
    if len(unknown):
        cautions.append(
            f"{format_count(len(unknown), 'sample')} not scored: the model does not know the class "
            f"{format_list(unknown.unique())}."
        )
    return codes


def find_unseen_samples(
    output: ModelOutput, data: Dataset, use_groups: bool
) -> tuple[Bools, list[str]]:
    """Return the samples whose labels the model has not seen, and warnings about the others."""
    model, aligned = output.model, output.data
    is_training, is_bridging = (
        seen.match_values(aligned.take(seen.columns), include_replicates=use_groups)
        if seen
        else np.zeros_like(output.called)
        for seen in (model.training_samples, model.bridging_samples)
    )
    has_same_id = model.training_samples.match_ids(aligned.ids) & ~is_training
    is_seen = is_training | is_bridging
    has_same_patient = np.zeros_like(is_seen)
    if get_outcome_column(data) is not None and is_seen.any() and not is_seen.all():
        patients = Patients.from_dataset(data, use_groups).split_groups
        has_same_patient = np.isin(patients, patients[is_seen]) & ~is_seen
    masks = {
        "In the training set, and so not scored": is_training,
        "Bridging samples, and so not scored": is_bridging,
        "Of a patient whose label the model has seen, and so not scored": has_same_patient,
        "Named like a sample in the training set, but with other values": has_same_id,
    }
    return ~is_seen & ~has_same_patient, _describe_masks(masks, aligned.ids)


def describe_weak_calls(output: ModelOutput, calls: pd.DataFrame) -> list[str]:
    reasons = pd.unique(output.failures[~output.called])
    masks = {f"No call ({reason})": output.failures == reason for reason in reasons}
    masks["Unlike the samples that the model was fitted on, and so less certain"] = (
        output.inflation > MIN_REPORTED_INFLATION
    ) & output.called
    if "default_only" in calls:
        is_default = calls["default_only"].to_numpy() & output.called
        masks["No rule fires, so the call rests on the default rule alone"] = is_default
    return _describe_masks(masks, calls.index)


def _describe_masks(masks: dict[str, Bools], ids: pd.Index) -> list[str]:
    return [
        f"{description}: {mask.sum():,} of {len(ids):,} ({format_list(ids[mask])})."
        for description, mask in masks.items()
        if mask.any()
    ]
