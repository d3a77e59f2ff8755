"""The pipelines of a study and their baselines, with every component name resolved."""

from itertools import product

import attrs
import pandas as pd

from fuzzyplug.choices import Choice
from fuzzyplug.errors import SettingError
from fuzzyplug.model.pipeline.runner import Pipeline
from fuzzyplug.model.pipeline.selection_steps import KeepListed, KeepStrongest, RankRandomly
from fuzzyplug.model.pipeline.spec import PipelineSpec, StepFactory
from fuzzyplug.registry import Component, Registry
from fuzzyplug.results.findings import COMBINED, COVARIATES, RANDOM_PANELS, SHORT_PANEL, SHORT_RULES
from fuzzyplug.study.cohort import StudyCohort
from fuzzyplug.study.settings import Settings
from fuzzyplug.study.signatures import match_signature

# On public data a linear model is no better on all the genes, and far slower.
LINEAR_BASELINE_SIZE = 1000
MAX_GENES_PER_SAMPLE = (
    2  # in a default panel that is large; fewer samples cannot rank so many genes
)


@attrs.frozen(eq=False)
class StudyPipelines:
    """All that a worker needs, besides the samples and a fold.

    Attributes
    ----------
    specs, candidates
        The pipelines to select from, as specifications and as steps.
    baselines
        By name, the baseline of each candidate. They share steps where they can.
    """

    specs: list[PipelineSpec]
    candidates: list[Pipeline]
    baselines: dict[str, list[Pipeline]]
    covariates: pd.DataFrame | None
    components: list[Component]
    notes: list[str]


def build_pipelines(settings: Settings, cohort: StudyCohort, registry: Registry) -> StudyPipelines:
    """Build every combination of the settings' choices."""
    outcome, lists = cohort.outcome, cohort.training.matrix.gene_lists
    n_allowed, n_forced, kind = len(lists.allowed), len(lists.forced), outcome.estimator_kind
    is_auto = settings.n_genes == ("auto",)
    max_size = max(2 * outcome.full_panel_size, MAX_GENES_PER_SAMPLE * len(cohort.training.y))
    requested = [s for s in outcome.panel_sizes if s <= max_size] if is_auto else settings.n_genes
    sizes = [size if size == "all" else min(max(size, n_forced), n_allowed) for size in requested]
    specs = [
        PipelineSpec(normalize, impute, redundancy, criterion, ranking, size, estimator, kind)
        for normalize, impute, redundancy in product(
            settings.normalize, settings.impute, settings.redundancy
        )
        # Without redundancy groups, the criterion has no effect.
        for criterion in settings.criterion[: 1 if redundancy.name == "none" else None]
        for ranking, size, estimator in product(
            settings.filter, dict.fromkeys(sizes), getattr(settings, kind)
        )
    ]
    short_pool_size = min(outcome.full_panel_size, n_allowed)  # the genes offered to short rules
    largest = max(n_allowed if size == "all" else size for size in sizes)
    max_genes = max(largest, short_pool_size * (settings.baselines and bool(outcome.short_rules)))
    factory = StepFactory(registry, cohort.seed, max_genes, outcome.name, drops_unused=is_auto)
    candidates = [factory.build_pipeline(spec) for spec in specs]

    baselines: dict[str, list[Pipeline]] = {}
    linear_name, linear_choice = outcome.linear_baseline
    if settings.baselines:
        linear = KeepStrongest(LINEAR_BASELINE_SIZE), factory.build_estimator(kind, linear_choice)
        rank_randomly = RankRandomly(cohort.seed)
        baselines[linear_name] = [(steps[0], *linear) for steps in candidates]
        baselines[RANDOM_PANELS] = [(steps[0], rank_randomly, *steps[-2:]) for steps in candidates]
        if (choice := outcome.short_rules) is not None:
            short = factory.build_cutoff(short_pool_size), factory.build_estimator(kind, choice)
            baselines[SHORT_RULES] = [(*steps[:-2], *short) for steps in candidates]
    notes: list[str] = []
    for name, genes in settings.signatures.items():
        if name in (linear_name, RANDOM_PANELS, SHORT_PANEL, SHORT_RULES, COVARIATES, COMBINED):
            raise SettingError(f"A signature cannot be called {name!r}. Give it another name.")
        columns, weights, absent_notes = match_signature(cohort.data, name, genes)
        listed, notes = KeepListed(columns), notes + absent_notes
        if weights is None:
            baselines[name] = [(steps[0], listed, steps[-1]) for steps in candidates]
        else:
            fixed = factory.build_estimator(kind, Choice(outcome.build_fixed_score(weights)))
            baselines[name] = [(steps[0], listed, fixed) for steps in candidates]
    return StudyPipelines(
        specs, candidates, baselines, cohort.covariates, factory.components, notes
    )
