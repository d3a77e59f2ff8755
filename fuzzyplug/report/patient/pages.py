"""Write a page for each sample. A page holds only its own sample's values."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from fuzzyplug.errors import SettingError, format_count
from fuzzyplug.io.atomic import check_output_directory, stage_directory
from fuzzyplug.model.base import BaseSignature
from fuzzyplug.model.prediction import ModelOutput, predict_samples, preprocess_panel
from fuzzyplug.report.environment import environment
from fuzzyplug.report.patient.file_names import build_file_names
from fuzzyplug.report.patient.genes import BAND_SD_COUNT, GeneProfiles
from fuzzyplug.report.patient.results import describe_result
from fuzzyplug.report.patient.rules import MAX_RULE_COUNT, RuleFiring
from fuzzyplug.results.model_card import describe_model

MODEL_FACTS = ("Outcome", "Training cohort", "Estimate", "Genes", "Covariates")


def write_patient_reports(
    model: BaseSignature, X: Any, directory: str | PathLike[str]
) -> list[Path]:
    """Write a printable HTML page for each sample of ``X``, and return their paths in its order.

    ``X`` is as in ``model.calls``. The files are named after the samples, and none is overwritten.
    """
    if not isinstance(model, BaseSignature):
        raise SettingError(
            "Give a SignatureClassifier or SignatureRegressor, such as result.model."
        )
    check_is_fitted(model)
    output, directory = predict_samples(model.model_, X), Path(directory)
    names = build_file_names(output.data.ids, ".html")
    check_output_directory(directory, names, "--patient-reports")
    with stage_directory(directory) as staging_directory:
        for name, page in zip(names, render_patient_pages(output), strict=True):
            (staging_directory / name).write_text(page, "utf-8", "backslashreplace")
    return [directory / name for name in names]


def render_patient_pages(output: ModelOutput) -> Iterator[str]:
    """Yield the page of each sample. One without a call shows only the reason."""
    model, template = output.model, environment.get_template("patient/page.html")
    genes, rules = GeneProfiles.from_output(output), RuleFiring.from_output(output)
    facts, warnings = describe_model(model), _list_warnings(output)
    shared = {
        "facts": {title: facts[title] for title in MODEL_FACTS if title in facts},
        "version": model.versions.get("fuzzyplug"),
        "units": model.units,
        "band_sd_count": BAND_SD_COUNT if genes.sds.any() else 0,
        "max_rule_count": MAX_RULE_COUNT,
    }
    for sample, (sample_id, call) in enumerate(output.build_calls().iterrows()):
        if not output.called[sample]:
            yield template.render(shared, sample_id=sample_id, failure=call["no_call"])
            continue
        result = describe_result(output, sample, call)
        yield template.render(
            shared,
            sample_id=sample_id,
            failure="",
            result=result,
            checks=_describe_checks(output, sample),
            warnings=warnings[sample],
            groups=[result.groups[code] for code in genes.groups[sample]],
            genes=genes.build_rows(sample),
            rules=rules and rules.list_rules(sample),
        )


def _describe_checks(output: ModelOutput, sample: int) -> list[str]:
    model, imputed_count = output.model, output.imputed_counts[sample]
    checks = [
        "The sample passed quality control." if model.qc else "The model has no sample checks.",
        f"Imputed: {imputed_count:,} of {format_count(model.is_active.sum(), 'panel gene')}.",
    ]
    if model.domain is not None and output.inflation[sample] == 1:
        checks.append("The sample is within the model's applicability domain.")
    return checks


def _list_warnings(output: ModelOutput) -> list[list[str]]:
    """Return each sample's warnings. None of them quotes a value or the id of another sample."""
    model, seen = output.model, output.model.training_samples
    shared = list(preprocess_panel(model, output.data)[1])
    if len(output.warnings) > len(shared):
        shared.append("A covariate value that was not seen in training counts as missing.")
    estimate = model.training and model.training.estimate
    if estimate and estimate.low <= estimate.chance:
        shared.insert(0, "The model was not significantly better than chance. Do not rely on it.")
    masks = {
        "The sample is outside the applicability domain: it is unlike most of those that the model "
        "was fitted on. The stated uncertainty has been widened accordingly.": output.inflation > 1,
        "The model was trained on this sample, so its result is not an independent prediction.": (
            seen.match_values(output.data.take(seen.columns), include_replicates=False)
        ),
    }
    return [
        [*shared, *(text for text, mask in masks.items() if mask[sample])]
        for sample in range(len(output.scores))
    ]
