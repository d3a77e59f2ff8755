"""Run a study from the settings to the result."""

from fuzzyplug.data.dataset import Dataset
from fuzzyplug.registry import Registry
from fuzzyplug.study.build_result import build_result
from fuzzyplug.study.cohort import prepare_cohort
from fuzzyplug.study.cross_validation import cross_validate
from fuzzyplug.study.executors import Executor, deduplicate_warnings, get_thread_controller
from fuzzyplug.study.pipelines import build_pipelines
from fuzzyplug.study.refit import fit_models
from fuzzyplug.study.result import Result
from fuzzyplug.study.settings import Settings, resolve_settings
from fuzzyplug.study.splits import build_splits


@deduplicate_warnings()
def run_study(settings: Settings, data: Dataset, registry: Registry, executor: Executor) -> Result:
    """See `Study.run`. Invalid data and settings are rejected before any fold runs."""
    settings = resolve_settings(settings, data)
    cohort = prepare_cohort(data, settings)
    pipelines = build_pipelines(settings, cohort, registry)
    splits = build_splits(settings, cohort, registry)
    validation = cross_validate(pipelines, cohort, splits, executor)
    with get_thread_controller().limit(limits=1):
        selected = validation.predictions.select_pipeline()
        models = fit_models(settings, pipelines, validation, selected, registry)
        return build_result(settings, pipelines, validation, selected, models)
