"""Fit pipelines, both in the folds of a study and for its final model."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from fuzzyplug.model.pipeline.state import FitState


class Step(Protocol):
    """One stage of a pipeline."""

    def fit(self, state: FitState) -> FitState:
        """Return ``state`` with what this step has learned. The argument is not modified."""


type Pipeline = tuple[Step, ...]


def fit_pipelines(
    pipelines: Iterable[Pipeline], state: FitState, depth: int = 0
) -> Iterator[tuple[Pipeline, FitState]]:
    """Yield each pipeline with its final state. A common prefix of steps is fitted once."""
    branches: dict[Step, list[Pipeline]] = {}
    for pipeline in dict.fromkeys(pipelines):
        if len(pipeline) == depth:
            yield pipeline, state
        else:
            branches.setdefault(pipeline[depth], []).append(pipeline)
    for step, branch in branches.items():
        yield from fit_pipelines(branch, step.fit(state), depth + 1)
