"""The methods text of an external validation, written for use in a paper."""

from fuzzyplug.errors import format_count, format_list
from fuzzyplug.report.methods import SECTION_TYPES
from fuzzyplug.report.statements import describe_units
from fuzzyplug.results.external import ADAPTED, LOCKED, ExternalFindings
from fuzzyplug.results.findings import COMBINED, COVARIATES
from fuzzyplug.results.formatting import format_percentage

MAX_LISTED_COUNT = 30


def build_methods(assessment: ExternalFindings) -> list[str]:
    """Return the paragraphs."""
    paragraphs = [
        _describe_locked_model(assessment),
        *_describe_adaptations(assessment),
        _describe_comparators(assessment),
        _describe_statistics(assessment),
    ]
    return list(filter(None, paragraphs))


def _describe_locked_model(assessment: ExternalFindings) -> str:
    model = assessment.locked_model.model_
    sentences = [
        f"The saved model of {format_count(len(model.panel), 'gene')} (the locked model) was "
        f"applied to each sample independently, without refitting. It used {describe_units(model)}."
    ]
    if model.rescaling is not None:
        record = model.adaptation.describe() if model.adaptation else ""
        sentences += ["It had been adapted before this validation.", record]
    for prefix, part in assessment.parts.items():
        if LOCKED in part.rejections:
            sentences.append(
                f"{prefix}The locked model withheld its calls, so only the discrimination of its "
                "unchanged score is reported."
            )
    return " ".join(filter(None, sentences))


def _describe_adaptations(assessment: ExternalFindings) -> list[str]:
    paragraphs = []
    for prefix, part in assessment.parts.items():
        if ADAPTED in part.rejections:
            paragraphs.append(f"{prefix}An adaptation was attempted and rejected.")
        elif part.name == ADAPTED:
            record, unused = part.model.adaptation_, part.genes.query("weight == 0")["symbol"]
            outcomes = "No outcome of the cohort was used."
            if record.n_bridging:
                outcomes = "Only the bridging samples' labels were used, and those were not scored."
            names = f" ({format_list(unused, MAX_LISTED_COUNT)})" if len(unused) else ""
            paragraphs.append(
                f"{prefix}The adapted model was derived from the validation cohort's expression "
                f"values. {record.describe()} {outcomes} Of the {len(part.genes):,} genes, "
                f"{len(unused) or 'none'} received a weight of 0{names}."
            )
    return paragraphs


def _describe_comparators(assessment: ExternalFindings) -> str:
    parts = assessment.parts.values()
    comparators = {name: item for part in parts for name, item in part.comparators.items()}
    signatures = [
        name for name in comparators if name not in (LOCKED, ADAPTED, COVARIATES, COMBINED)
    ]
    model = assessment.locked_model.model_
    regression = f"{SECTION_TYPES[model.outcome.name].covariate_model} in 10-fold cross-validation"
    sentences = []
    if fixed := [name for name in signatures if not comparators[name].has_calls]:
        objective = getattr(model.outcome.with_calibration(model.calibration), "objective", None)
        direction = (
            model.classes[objective.positive_code] if objective else "a higher risk or value"
        )
        sentences.append(
            f"Signatures with weights ({format_list(fixed, MAX_LISTED_COUNT)}) were scored as the "
            f"weighted sum of log expression, with a higher sum for {direction}. They were neither "
            "refitted nor reversed."
        )
    if listed := [name for name in signatures if name not in fixed]:
        sentences.append(
            f"Signatures without weights ({format_list(listed, MAX_LISTED_COUNT)}) were refitted "
            f"by {regression} within the validation cohort."
        )
    if assessment.covariates is not None:
        sentences.append(
            f"The covariates ({format_list(assessment.covariates.columns, MAX_LISTED_COUNT)}) were "
            f"fitted by {regression} within the validation cohort, alone and together with the "
            f"{assessment.name} model's score."
        )
    return " ".join(sentences)


def _describe_statistics(assessment: ExternalFindings) -> str:
    model = assessment.locked_model.model_
    sentences = [
        "Samples that the model had seen in training were not scored.",
        SECTION_TYPES[model.outcome.name].external_intervals,
        "Differences were paired by patient, with t intervals from the patients' influence values.",
    ]
    if prevalence := getattr(model.calibration, "prevalence", None):
        sentences.append(
            "Probabilities, predictive values and net benefit assume a prevalence of "
            f"{format_percentage(prevalence)} for {model.classes[model.calibration.positive]}."
        )
    if assessment.by_cohort:
        sentences.append(
            "The cohorts were pooled by random-effects meta-analysis (DerSimonian-Laird), on the "
            "arcsine scale for proportions, with the wider of the normal and the Hartung-Knapp "
            "interval."
        )
    return " ".join(sentences)
