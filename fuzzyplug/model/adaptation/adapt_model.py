"""Adapt a fitted model to another laboratory, platform or scale."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Ints, Labels, find_indices
from fuzzyplug.data.dataset import Dataset, align_column
from fuzzyplug.data.quality_control.sample_qc import SampleQC, resolve_scale
from fuzzyplug.data.scale import SCALES
from fuzzyplug.errors import (
    DataError,
    SettingError,
    format_list,
    format_suggestion,
    select_wording,
)
from fuzzyplug.model.adaptation.direction import (
    check_bridging_direction,
    check_direction,
    infer_ct_or_log_scale,
)
from fuzzyplug.model.adaptation.record import (
    ABSENT,
    CONSTANT,
    NO_SIGNAL,
    SUBSTITUTED,
    USED,
    AdaptationRecord,
)
from fuzzyplug.model.aligned_input import AlignedInput
from fuzzyplug.model.applicability import ApplicabilityDomain
from fuzzyplug.model.fingerprints import SampleFingerprints
from fuzzyplug.model.missing_genes import resolve_missing_genes
from fuzzyplug.model.model import Model
from fuzzyplug.model.pipeline.preprocessor import Rescaling
from fuzzyplug.model.platforms import normalize_inputs
from fuzzyplug.model.prediction import predict_samples
from fuzzyplug.outcomes.classification.labels import match_classes

MAX_SINGLE_CLASS_FRACTION = 0.93  # of the calls; the remainder may be no more than errors
MIN_CONCLUSIVE_PROBABILITY = 0.7  # of a second class; below it, a note asks the user to confirm


def adapt_model(model: Model, cohort: Any, labels: Any, scale: str | None) -> Model:
    """See `SignatureClassifier.adapted`."""
    if (reference := model.cohort_reference) is None:
        raise DataError(
            "This model comes from fuzzyplug 0.1.0, which stored too little about the training "
            "cohort to adapt it. Run its study again, and adapt the new model."
        )
    if scale is not None and scale not in SCALES:
        raise SettingError(f"There is no scale {scale!r}. {format_suggestion(scale, SCALES)}")
    if isinstance(cohort, Dataset) and cohort.cohorts is not None and cohort.cohorts.nunique() > 1:
        raise DataError(
            f"These samples are of several cohorts ({format_list(cohort.cohorts.dropna().unique())}"
            "), each with its own batch effect. Adapt the model to one cohort at a time."
        )
    data, inputs = AlignedInput.from_data(model, cohort), reference.preprocessor.inputs
    substitutions, _, notes = resolve_missing_genes(model, data)
    known = _encode_bridging_labels(labels, data.ids, model.classes)
    declared = scale or data.scale or infer_ct_or_log_scale(model, data)
    scale = resolve_scale(data.full_matrix, declared, data.ids, setting="scale")
    X = np.hstack([data.take(inputs), data.full_matrix[:, data.is_unused]])
    qc = SampleQC.fit(X[:, : len(inputs)], scale)
    passed = np.array(qc.find_failures(X[:, : len(inputs)])) == ""
    has_classes = bool(len(model.classes))
    codes = known[passed] if has_classes else None

    # A substitute replaces a missing gene permanently, so that the rules name what is measured.
    panel, to_estimator = model.panel.copy(), model.reference_to_estimator
    offset, factor = to_estimator.offset.copy(), to_estimator.factor.copy()
    for gene, column, intercept, slope, _ in substitutions:
        panel[gene], offset[gene], factor[gene] = column, intercept, slope
    indices = find_indices(panel, inputs)

    def score(Z: Floats) -> Floats:
        return model.compute_scores(offset + factor * Z[:, indices])

    adapted, full, adaptation = reference.adapt(X[passed], scale, codes, score, strict=True)
    levels = adapted.preprocessor.transform(data.take(adapted.preprocessor.inputs)[passed]).measured
    if scale == "log" and not declared:
        check_direction(model, data, levels)
    check_bridging_direction(reference.statistics, levels, known[passed])
    if has_classes and (known < 0).all():
        _check_several_classes(model, cohort)

    preprocessor = full.restrict(indices)
    rescaling = Rescaling(
        offset + factor * adaptation.offset[indices], factor * adaptation.factor[indices]
    )
    raw = data.take(preprocessor.inputs)
    calibration = model.calibration
    record = AdaptationRecord(
        genes=_build_gene_table(model, data, panel, adaptation.weights[indices], rescaling),
        scale=scale,
        n_samples=int(passed.sum()),
        n_bridging=int((passed & (known >= 0)).sum()),
        n_excluded=int((~passed).sum()),
        n_markers=adaptation.n_markers,
        sample_ids=tuple(data.ids[passed]),
        bridging_ids=tuple(data.ids[passed & (known >= 0)]),
    )
    if has_classes:
        values = rescaling.transform_checked(preprocessor.transform(raw[passed]).values)
        temperature = adaptation.fit_temperature(model.compute_scores(values))
        calibration = calibration.with_temperature(temperature)
        proportions = zip(
            model.classes.tolist(), adaptation.class_proportions.tolist(), strict=True
        )
        record = attrs.evolve(
            record,
            class_proportions=dict(proportions),
            multiclass_probability=adaptation.multiclass_probability,
            temperature=temperature,
        )
    qc_columns, qc = qc.restrict(find_indices(preprocessor.inputs, inputs))
    normalized = normalize_inputs(preprocessor, raw[passed])
    normalized[:, np.flatnonzero(rescaling.factor == 0)] = np.nan  # a dropped gene is optional
    return attrs.evolve(
        model,
        scale=scale,
        preprocessor=preprocessor,
        rescaling=rescaling,
        substitute_rescaling=Rescaling(offset, factor),
        adaptation=record,
        calibration=calibration,
        substitutes=[np.empty(0, np.intp)] * len(panel),
        substitutions=(),
        cohort_reference=adapted,
        qc=qc,
        qc_columns=inputs[qc_columns],
        domain=ApplicabilityDomain.fit(normalized, adaptation.posterior.argmax(axis=1)),
        other_platforms=(),
        bridging_samples=SampleFingerprints.fit(
            raw[(known >= 0) & passed], preprocessor.inputs, ()
        ),
        notes=(*_build_notes(record), *notes),
    )


def _check_several_classes(model: Model, cohort: Any) -> None:
    """If the unadapted model accepts the cohort, its calls show the class proportions."""
    try:
        calls = predict_samples(model, cohort).build_calls()["call"].value_counts(normalize=True)
    except DataError:
        return
    if len(calls) and calls.iloc[0] >= MAX_SINGLE_CLASS_FRACTION:
        raise DataError(
            f"The model cannot be adapted to this cohort: unadapted, {calls.iloc[0]:.0%} of it is "
            f"called {calls.index[0]}, so it may hold no other class. Predict without adapting, or "
            "add bridging samples, whose classes are known: "
            f"{select_wording('model.adapted(cohort, labels=...)', '--bridge COLUMN')}."
        )


def _encode_bridging_labels(labels: Any, ids: pd.Index, classes: Labels) -> Ints:
    """Return each sample's class code, or -1 if it has no label."""
    if labels is None:
        return np.full(len(ids), -1)
    if not len(classes):
        option = select_wording("labels=", "--bridge")
        raise SettingError(f"Bridging samples need a model of classes. Omit {option}.")
    labels = pd.Series(labels) if isinstance(labels, dict) else labels
    joined = align_column(labels, ids, True, "labels")
    codes = match_classes(joined, classes)
    if len(unknown := joined[joined.notna() & (codes < 0)].unique()):
        raise DataError(
            f"The bridging samples have the label {format_list(unknown)}, which is none of the "
            f"model's classes ({format_list(classes)}). Rename it, or leave them unlabelled."
        )
    return codes


def _build_gene_table(
    model: Model, data: AlignedInput, measured: Ints, weights: Floats, rescaling: Rescaling
) -> pd.DataFrame:
    """Return `AdaptationRecord.genes`. ``measured`` is the panel with its substitutes."""
    is_absent = np.isnan(data.take(measured)).all(axis=0)
    conditions = [is_absent, np.isnan(weights), weights == 0, measured != model.panel]
    columns = {
        "name": model.get_names(model.panel),
        "measured_as": model.get_ids(measured),
        "status": np.select(conditions, [ABSENT, CONSTANT, NO_SIGNAL, SUBSTITUTED], USED).tolist(),
        "weight": np.nan_to_num(weights),
        "offset": rescaling.offset,
        "factor": rescaling.factor,
    }
    return pd.DataFrame(columns, pd.Index(model.get_ids(model.panel), name="gene"))


def _build_notes(record: AdaptationRecord) -> list[str]:
    notes, genes = [record.describe()], record.genes
    if (record.multiclass_probability or 1) < MIN_CONCLUSIVE_PROBABILITY:
        notes.append(
            "Confirm that the cohort holds more than one class, as the evidence for that is weak. "
            f"If it may not, add bridging samples: {select_wording('labels=', '--bridge COLUMN')}."
        )
    if len(unused := genes[genes["weight"] == 0]):
        names = format_list(unused["name"] + " (" + unused["status"] + ")", len(unused))
        notes.append(
            f"{len(unused):,} of the {len(genes):,} panel genes got a weight of 0 in this cohort, "
            f"and so leave the rules: {names}."
        )
    return notes
