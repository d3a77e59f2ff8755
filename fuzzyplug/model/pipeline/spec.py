"""A pipeline's specification, and the factory that turns it into steps."""

from collections.abc import Callable
from typing import Any

import attrs

from fuzzyplug.choices import Choice, ResolvedChoice, resolve_choice
from fuzzyplug.errors import SettingError, format_list, format_suggestion
from fuzzyplug.estimators.preprocessing.imputer import IMPUTATION_METHODS
from fuzzyplug.estimators.redundancy.reducer import SIMILARITIES, RedundancyReducer
from fuzzyplug.model.pipeline.estimator_step import FitEstimator
from fuzzyplug.model.pipeline.preprocess_step import Preprocess
from fuzzyplug.model.pipeline.runner import Pipeline
from fuzzyplug.model.pipeline.selection_steps import GroupGenes, KeepTop, RankGenes, Represent
from fuzzyplug.registry import Component, Registry, default_registry

STAGES = ("normalize", "impute", "redundancy", "criterion", "filter", "classifier")
_FIXED_CHOICES = {"impute": IMPUTATION_METHODS, "redundancy": ("none", *SIMILARITIES)}
_FIXED_SETTINGS = {"redundancy": ("alpha", "n_groups", "ranges")}


def parse_stage(stage: str, value: Any) -> Choice:
    """Parse a choice. For a stage that takes no plugins, also validate it."""
    choice = Choice.parse("none" if value is None else value)
    if stage not in _FIXED_CHOICES:
        return choice
    if choice.name not in _FIXED_CHOICES[stage]:
        hint = format_suggestion(choice.name, _FIXED_CHOICES[stage])
        raise SettingError(f"{stage} cannot be {choice.name!r}. {hint}")
    known = _FIXED_SETTINGS.get(stage, ())
    for key in choice.settings.keys() - known:
        raise SettingError(f"{stage} has no setting {key!r}. {format_suggestion(key, known)}")
    return choice


@attrs.frozen
class PipelineSpec:
    """One choice for each stage. ``estimator_kind`` is the kind of the last component."""

    normalize: Choice
    impute: Choice
    redundancy: Choice
    criterion: Choice
    filter: Choice
    n_genes: int | str
    estimator: Choice
    estimator_kind: str

    def get_parameters(self) -> dict[str, Any]:
        """Return the choices as a user writes them."""
        return self._convert(lambda choice: choice.raw_value)

    def get_labels(self) -> dict[str, Any]:
        """Return the choices as tables show them. Without groups, no criterion is used."""
        labels = self._convert(lambda choice: choice.label)
        return labels | ({"criterion": "none"} if self.redundancy.name == "none" else {})

    def _convert(self, convert: Callable[[Choice], Any]) -> dict[str, Any]:
        choices = attrs.asdict(self, recurse=False)
        choices[choices.pop("estimator_kind")] = choices.pop("estimator")
        return {stage: convert(c) if isinstance(c, Choice) else c for stage, c in choices.items()}


@attrs.define
class StepFactory:
    """Builds steps. Equal choices get the same step object, so that pipelines share its work.

    ``max_genes`` is the length of the rankings, and ``components`` collects the plugins used.
    """

    registry: Registry | None
    seed: int | None
    max_genes: int
    outcome_name: str
    drops_unused: bool = False
    components: list[Component] = attrs.field(factory=list)
    _steps: list[tuple[Any, Any]] = attrs.field(factory=list)

    def build_pipeline(self, spec: PipelineSpec) -> Pipeline:
        """Return all the steps of ``spec``."""
        preprocess = self._get_or_build(
            ("preprocess", spec.normalize, spec.impute),
            lambda: Preprocess(
                self._resolve("normalizer", spec.normalize), spec.impute.name, self.seed
            ),
        )
        grouping = self._build_grouping(spec.redundancy, spec.criterion)
        rank = self._get_or_build(
            ("rank", spec.filter),
            lambda: RankGenes(self._resolve("filter", spec.filter), self.max_genes, self.seed),
        )
        estimator = self.build_estimator(spec.estimator_kind, spec.estimator)
        return (preprocess, *grouping, rank, self.build_cutoff(spec.n_genes), estimator)

    def build_cutoff(self, n_genes: int | str) -> KeepTop:
        """Return the step that truncates the ranking to ``n_genes``."""
        size = self.max_genes if n_genes == "all" else int(n_genes)
        return self._get_or_build(("keep", size), lambda: KeepTop(size))

    def build_estimator(self, kind: str, choice: Choice) -> FitEstimator:
        """Return the last step of a pipeline."""

        def build() -> FitEstimator:
            step = FitEstimator.from_choice(self._resolve(kind, choice), self.seed, self.registry)
            self.components += step.components
            return attrs.evolve(step, drops_unused=step.drops_unused or self.drops_unused)

        return self._get_or_build((kind, choice), build)

    def _build_grouping(self, redundancy: Choice, criterion: Choice) -> Pipeline:
        if redundancy.name == "none":
            return ()
        reducer = RedundancyReducer(redundancy.name, **redundancy.settings)
        return (
            self._get_or_build(("group", redundancy), lambda: GroupGenes(reducer)),
            self._get_or_build(
                ("represent", criterion),
                lambda: Represent(self._resolve("criterion", criterion), self.seed),
            ),
        )

    def _resolve(self, kind: str, choice: Choice) -> ResolvedChoice:
        resolved = resolve_choice(kind, choice, self.registry)
        record = resolved.component and resolved.component.record
        if self.outcome_name not in getattr(record, "outcomes", [self.outcome_name]):
            registry = self.registry or default_registry()
            supported = (
                registry.name_of(component)
                for component in registry.components(kind)
                if self.outcome_name in getattr(component.record, "outcomes", ())
            )
            raise SettingError(
                f"The {kind} {choice.label!r} does not support {self.outcome_name} outcomes. "
                f"Omit it, or choose from: {format_list(supported, 20)}."
            )
        self.components += [resolved.component] if resolved.component else []
        return resolved

    def _get_or_build[S](self, key: Any, build: Callable[[], S]) -> S:
        step: S
        for known, step in self._steps:  # a choice may hold an unhashable object
            if known == key:
                return step
        self._steps.append((key, step := build()))
        return step
