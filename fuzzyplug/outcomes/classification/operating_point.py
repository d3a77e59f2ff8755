"""Reset a saved classifier's threshold, from the out-of-fold scores that it stores."""

from typing import Any, Self

import attrs
import numpy as np

from fuzzyplug.arrays import Floats, Ints, Labels
from fuzzyplug.errors import SettingError, argument
from fuzzyplug.evaluation.predictions import Predictions, TestIndex
from fuzzyplug.outcomes.classification.decision import Decision
from fuzzyplug.outcomes.classification.objective import Objective
from fuzzyplug.outcomes.classification.threshold import check_sample_size, fit_threshold


@attrs.frozen(eq=False)
class OutOfFoldMargins:
    """For each test of a two-class study: class 1's score minus class 0's, the class, the patient
    (as a number) and the weight. The field names are keys of the model file."""

    margins: Floats
    y: Ints
    patients: Ints
    weights: Floats

    @classmethod
    def from_predictions(cls, predictions: Predictions, pipeline: int) -> Self:
        """Sort the tests by margin, so that their order says nothing about the samples."""
        tests, rows = predictions.tests, np.flatnonzero(predictions.called[pipeline])
        margins = np.diff(predictions.scores[pipeline, rows])[:, 0]
        rows, sample = rows[order := np.argsort(margins)], tests.sample[rows][order]
        patients = np.unique(tests.patients[sample], return_index=True, return_inverse=True)
        anonymous = np.argsort(np.argsort(patients[1]))[patients[2]]
        return cls(margins[order], tests.y[sample], anonymous, predictions.weights[pipeline, rows])

    def get_state(self) -> dict[str, Any]:
        return attrs.asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)


def reset_decision(
    decision: Decision, margins: OutOfFoldMargins | None, objective: Objective, classes: Labels
) -> tuple[Decision, tuple[str, ...]]:
    """Return the decision for ``objective``, and notes that record the change.

    A new prevalence alone changes the probabilities, and no call.
    """
    positive, notes = objective.positive_code, []
    if (
        positive != decision.positive
        and objective.target is None
        and decision.threshold is not None
    ):
        raise SettingError(
            f"The model's threshold is for the class {classes[1 - positive]}. Keep that class as "
            f"{argument('positive')}, or also give {argument('sensitivity')}."
        )
    prior = decision.prevalence
    if prior is not None and positive != decision.positive:
        prior = 1 - prior
    reset = Decision(decision.temperature, positive, objective.prevalence or prior)
    if objective.prevalence:
        notes.append(
            f"The prevalence of {classes[positive]} was reset to {objective.prevalence:.3g}."
        )
    if objective.target is None:
        scores = decision.threshold_margin * (np.arange(2) == positive)
        threshold = decision.threshold and float(reset.compute_probabilities(scores)[positive])
        return attrs.evolve(reset, threshold=threshold), tuple(notes)
    if margins is None:
        raise SettingError(
            "This model does not store out-of-fold scores, as it is not from a study of this "
            f"release. Run the study again, with {argument('sensitivity')} or "
            f"{argument('specificity')}."
        )
    tests = TestIndex.from_cohort(margins.y, margins.y, margins.patients)
    probability = reset.compute_probabilities(np.outer(margins.margins, [0, 1]))[:, positive]
    objective = attrs.evolve(objective, prevalence=reset.prevalence)
    threshold = fit_threshold(tests, tests.sample, margins.weights, probability, objective)
    notes.append(
        f"The threshold was reset to a probability of {threshold:.3g} for {classes[positive]}, for "
        f"a {'sensitivity' if objective.sensitivity else 'specificity'} of {objective.target:g} "
        "on the study's out-of-fold scores. The study's estimate was for the earlier threshold."
    )
    notes += check_sample_size(tests, objective, classes)
    return attrs.evolve(reset, threshold=threshold), tuple(notes)
