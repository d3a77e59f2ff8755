"""Validate a saved model in one cohort or in several."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import pandas as pd

from fuzzyplug.data.dataset import Dataset
from fuzzyplug.errors import DataError, SettingError, argument
from fuzzyplug.evaluation.estimate import estimate_by_cohort
from fuzzyplug.model.base import BaseSignature
from fuzzyplug.model.explanation import explain_output
from fuzzyplug.model.signature import SignatureClassifier
from fuzzyplug.outcomes import get_outcome_column
from fuzzyplug.results.external import ADAPTED, LOCKED
from fuzzyplug.results.gene_effects import build_gene_table
from fuzzyplug.study.assessment import scoring
from fuzzyplug.study.assessment.application import Application, apply_model
from fuzzyplug.study.assessment.cohorts import combine_assessments, split_cohorts
from fuzzyplug.study.assessment.comparators import score_covariates, score_signatures
from fuzzyplug.study.assessment.result import Assessment
from fuzzyplug.study.cohort import select_columns
from fuzzyplug.study.settings import parse_names
from fuzzyplug.study.signatures import Signature, parse_signatures


@attrs.frozen(eq=False, kw_only=True)
class _Options:
    """See `assess`."""

    use_groups: bool
    adapt: bool
    bridge: Any
    signatures: dict[str, Signature] = attrs.field(converter=parse_signatures)
    covariates: tuple[str, ...] = attrs.field(converter=parse_names)
    subgroups: tuple[str, ...] = attrs.field(converter=parse_names)


def assess(
    model: BaseSignature,
    data: Dataset | Sequence[Dataset] | Mapping[str, Dataset],
    use_groups: bool = True,
    *,
    adapt: bool = False,
    bridge: Any = None,
    signatures: Mapping[str, Any] | None = None,
    covariates: str | Sequence[str] | None = None,
    subgroups: str | Sequence[str] | None = None,
    prevalence: float | None = None,
    positive: Any = None,
) -> Assessment:
    """Apply a model to new cohorts without refitting it, and score it if they have outcomes.

    Parameters
    ----------
    data
        A cohort, a list or dict of cohorts, or a Dataset with ``cohorts``.
    use_groups
        ``False`` treats each sample as a separate patient.
    adapt
        Also adapt the model to each cohort, without its outcomes. The calls and the estimate are
        then those of the adapted model, and the locked model is a comparator.
    bridge
        The labels of bridging samples for the adaptation, by sample id. They are not scored.
    signatures, covariates
        Comparators, as in `Study`.
    subgroups
        Columns of the sample sheet, for whose levels the metrics are also computed. A measurement
        is split at its median.
    prevalence, positive
        The prevalence of the positive class in the target population, which changes probabilities
        and predictive values but no call; and that class, by default the model's.
    """
    if not isinstance(model, BaseSignature):
        raise DataError("Give assess a model, such as result.model, and a Dataset.")
    cohorts = split_cohorts(data)
    options = _Options(
        use_groups=use_groups,
        adapt=adapt or bridge is not None,
        bridge=bridge,
        signatures=signatures,
        covariates=covariates,
        subgroups=subgroups,
    )
    if prevalence is not None or positive is not None:
        if not isinstance(model, SignatureClassifier):
            names = f"{argument('prevalence')} and {argument('positive')}"
            raise SettingError(f"{names} apply only to a model of two classes. Omit them.")
        model = model.with_threshold(prevalence=prevalence, positive=positive)
    parts = {}
    for name, cohort in cohorts.items():
        try:
            parts[name] = _assess_cohort(model, cohort, options)
        except (DataError, SettingError) as error:
            if len(cohorts) == 1:
                raise
            raise type(error)(f"In the cohort {name}: {error}") from error
    assessment = combine_assessments(parts, data) if len(parts) > 1 else parts.popitem()[1]
    if assessment.comparisons is None and (assessment.calls["no_call"] != "").all():
        for message in reversed(assessment.rejections.values()):  # there is nothing to report
            raise DataError(message)
    return assessment


def _assess_cohort(model: BaseSignature, data: Dataset, options: _Options) -> Assessment:
    covariates, subgroups = (
        select_columns(data, n) for n in (options.covariates, options.subgroups)
    )
    cautions = scoring.check_time_unit(model.model_, data)
    application = apply_model(model, data, options.adapt, options.bridge)
    output = application.output
    explanation = explain_output(output) if len(output.model.classes) else None
    calls = (explanation.calls if explanation else output.build_calls()).rename_axis("sample")
    is_scored, seen_cautions = scoring.find_unseen_samples(output, data, options.use_groups)
    cautions += [*seen_cautions, *_describe_rejections(application), *output.warnings]
    if application.name not in application.rejections:
        cautions += scoring.describe_weak_calls(output, calls)
    y = None
    if get_outcome_column(data) is not None:
        y, has_outcome, columns = scoring.encode_outcomes(output.model, data, cautions)
        calls = pd.concat([columns.set_axis(calls.index), calls], axis=1)
        is_scored &= has_outcome
    elif options.signatures or options.covariates or options.subgroups:
        raise DataError(
            "Signatures, covariates and subgroups need the cohort's outcomes. Name their column "
            f"with {argument('label')}, {argument('target')}, or {argument('time')} and "
            f"{argument('event')}."
        )
    assessment = Assessment(
        model=application.model,
        locked_model=model,
        name=application.name,
        data=data,
        panel_values=output.values,
        calls=calls,
        genes=build_gene_table(model.model_, output, y, is_scored),
        covariates=covariates,
        subgroup_columns=subgroups,
        rejections=application.rejections,
        notes=(
            *(output.model.notes if output.model.rescaling else ()),
            *data.notes,
            *output.data.notes,
        ),
        cautions=tuple(cautions),
    )
    if y is None or not is_scored.any():
        return assessment
    cohort = scoring.ScoredCohort.from_output(output, data, y, is_scored, options.use_groups)
    return _add_performance(assessment, application, cohort, options.signatures)


def _add_performance(
    assessment: Assessment,
    application: Application,
    cohort: scoring.ScoredCohort,
    signatures: dict[str, Signature],
) -> Assessment:
    notes, batches = [*assessment.notes, *cohort.patients.notes], cohort.patients.batches
    comparators = {
        name: cohort.score_output(output, is_primary=name == application.name)
        for name, output in application.outputs.items()
    }
    cautions = list(assessment.cautions)
    comparators |= score_signatures(cohort, application.output, signatures, cautions)
    if assessment.covariates is not None:
        comparators |= score_covariates(cohort, application.output, assessment.covariates)
    estimate, has_calls = comparators[application.name]
    by_batch = None
    if has_calls and batches is not None and batches.nunique() > 1:
        by_batch = estimate_by_cohort(estimate, batches.astype(str).to_numpy())
    return attrs.evolve(
        assessment,
        estimate=estimate if has_calls else None,
        cohorts=by_batch,
        scored_patients=pd.Series(
            cohort.patients.codes, cohort.ids.rename("sample"), name="patient"
        ),
        comparators=comparators,
        notes=tuple(dict.fromkeys(notes)),
        cautions=tuple(cautions),
    )


def _describe_rejections(application: Application) -> list[str]:
    """The locked model's rejection is no warning once the adapted model has made the calls."""
    rejections = application.rejections if application.name == LOCKED else {}
    if ADAPTED in rejections and rejections[ADAPTED] == rejections.get(LOCKED):
        return [f"The model makes no calls, and cannot be adapted. {rejections[LOCKED]}"]
    headings = {LOCKED: "The locked model makes no calls.", ADAPTED: "There is no adapted model."}
    return [f"{headings[name]} {message}" for name, message in rejections.items()]
