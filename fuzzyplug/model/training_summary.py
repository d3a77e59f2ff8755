"""What a model records about its training cohort and its estimate. It holds no sample's values."""

from typing import Any, Self

import attrs
import numpy as np

from fuzzyplug.arrays import Floats
from fuzzyplug.estimators.class_moments import ClassMoments
from fuzzyplug.model.pipeline.state import FitState
from fuzzyplug.model.pipeline.training_set import TrainingSet


@attrs.frozen
class StudyEstimate:
    """A study's `Estimate` without its predictions.

    ``validation`` says how it was obtained, and ``threshold_margin`` at which operating point.
    """

    metric: str
    value: float
    low: float
    high: float
    chance: float
    validation: str
    threshold_margin: float


@attrs.frozen(eq=False, kw_only=True)
class TrainingSummary:
    """The field names are keys of the model file.

    Attributes
    ----------
    outcomes
        The size of each class, the number of ``events``, or the target's ``mean`` and ``sd``.
    cohorts
        In a pooled model, the name of the anchor cohort, and then those of the other platforms.
    group_sds
        The standard deviations around `Model.group_means`.
    patient_count, estimate
        None unless a study fitted the model.
    """

    sample_count: int
    outcomes: dict[str, float]
    cohorts: list[str]
    group_sds: Floats
    patient_count: int | None = None
    estimate: StudyEstimate | None = None

    @classmethod
    def fit(cls, training: TrainingSet, state: FitState) -> Self:
        """Summarise the samples that ``state`` was fitted on."""
        y, names, cohorts = state.y, training.data.cohorts, []
        outcomes: dict[str, float]
        if len(classes := getattr(state.matrix.outcome, "classes", ())):
            outcomes = {str(label): int((y == code).sum()) for code, label in enumerate(classes)}
        elif state.matrix.outcome.name == "survival":
            outcomes = {"events": int(y["event"].sum())}
        else:
            outcomes = {"mean": y.mean().item(), "sd": y.std(ddof=1).item()}
        if names is not None and len(state.preprocessors) > 1:
            codes = dict.fromkeys([state.anchor, *state.preprocessors])
            cohorts = [str(names[state.matrix.cohorts == code].iloc[0]) for code in codes]
        return cls(
            sample_count=len(y),
            outcomes=outcomes,
            cohorts=cohorts,
            group_sds=np.sqrt(ClassMoments.of(state.panel_values, state.groups).variance),
        )

    def get_state(self) -> dict[str, Any]:
        # As pairs, because a class label must not be read as a key of the file.
        return attrs.asdict(self) | {"outcomes": [list(pair) for pair in self.outcomes.items()]}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        estimate = state["estimate"] and StudyEstimate(**state["estimate"])
        fields: dict[str, Any] = {"outcomes": dict(state["outcomes"]), "estimate": estimate}
        return cls(**state | fields)
