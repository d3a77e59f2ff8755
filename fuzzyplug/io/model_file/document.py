"""Model format 3: each step's state, under its registered name. The keys here are the format."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.choices import Choice, resolve_choice
from fuzzyplug.data.quality_control.sample_qc import SampleQC
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.errors import SettingError
from fuzzyplug.estimators.capabilities import HasState
from fuzzyplug.estimators.preprocessing.imputer import Imputer
from fuzzyplug.model.adaptation.cohort_statistics import CohortStatistics
from fuzzyplug.model.adaptation.record import AdaptationRecord
from fuzzyplug.model.adaptation.reference import CohortReference
from fuzzyplug.model.applicability import ApplicabilityDomain
from fuzzyplug.model.covariate_model import CovariateModel
from fuzzyplug.model.fingerprints import SampleFingerprints
from fuzzyplug.model.model import Model
from fuzzyplug.model.pipeline.preprocessor import FittedStep, Preprocessor, Rescaling
from fuzzyplug.model.pipeline.transformer import as_normalizer
from fuzzyplug.model.platforms import Platform
from fuzzyplug.model.substitutes import Substitution
from fuzzyplug.model.training_summary import TrainingSummary
from fuzzyplug.outcomes import restore_outcome
from fuzzyplug.outcomes.classification.operating_point import OutOfFoldMargins
from fuzzyplug.registry import Registry

FORMAT = 3
State = dict[str, Any]


def build_document(model: Model, registry: Registry) -> State:
    """Return the model as data, or raise a SettingError that names the part without a state."""
    genes, reference = model.genes, model.cohort_reference
    kind, usage = model.outcome.estimator_kind, model.rule_usage
    return {
        "format": FORMAT,
        "versions": model.versions,
        "notes": list(model.notes),
        "resolutions": [attrs.asdict(resolution) for resolution in model.resolutions],
        "outcome": model.outcome.name,
        "genes": len(genes) if genes.equals(pd.RangeIndex(len(genes))) else _serialize_ids(genes),
        "symbols": [list(pair) for pair in model.symbols.items()],
        **model.outcome.get_state(),
        "scale": model.scale,
        "view": _get_preprocessor_state(model.preprocessor, registry),
        "rescaling": _get_optional_state(model.rescaling),
        "landmark_rescaling": _get_optional_state(model.substitute_rescaling),
        "adaptation": _get_optional_state(model.adaptation),
        kind: _get_named_state(kind, model.estimator_name, model.estimator, registry),
        "decision": model.calibration.get_state(),
        "class_means": model.group_means,
        "substitutes": [columns.tolist() for columns in model.substitutes],
        "bridges": [substitution._asdict() for substitution in model.substitutions],
        "context": reference
        and {
            "view": _get_preprocessor_state(reference.preprocessor, registry),
            "landmarks": reference.statistics.get_state(),
            "rescaling": _get_optional_state(reference.rescaling),
        },
        "screen": _get_optional_state(model.qc),
        "screened": model.qc_columns,
        "domain": _get_optional_state(model.domain),
        "platforms": [_get_platform_state(other, registry) for other in model.other_platforms],
        "training": _get_optional_state(model.training),
        "covariates": _get_optional_state(model.covariate_model),
        "margins": _get_optional_state(model.margins),
        "trained_on": model.training_samples.get_state(),
        "bridged_on": _get_optional_state(model.bridging_samples),
        "record": usage and {"decided": usage[0], "right": usage[1]},
    }


def restore_model(document: State, registry: Registry) -> Model:
    """Return the model that ``document`` describes."""
    genes, context, record = document["genes"], document["context"], document["record"]
    outcome, calibration = restore_outcome(document)
    estimator = document[outcome.estimator_kind]
    return Model(
        genes=pd.RangeIndex(genes) if isinstance(genes, int) else pd.Index(genes),
        symbols={int(column): str(symbol) for column, symbol in document["symbols"]},
        outcome=outcome,
        scale=document["scale"],
        preprocessor=_restore_preprocessor(document["view"], registry),
        rescaling=_restore_optional(Rescaling, document["rescaling"]),
        substitute_rescaling=_restore_optional(Rescaling, document["landmark_rescaling"]),
        adaptation=_restore_optional(AdaptationRecord, document.get("adaptation")),
        estimator=_build_default(outcome.estimator_kind, estimator["name"], registry).set_state(
            estimator["state"], registry
        ),
        estimator_name=estimator["name"],
        calibration=calibration,
        group_means=document["class_means"],
        substitutes=[np.array(columns, dtype=np.intp) for columns in document["substitutes"]],
        substitutions=tuple(Substitution(**state) for state in document["bridges"]),
        cohort_reference=context
        and CohortReference(
            _restore_preprocessor(context["view"], registry),
            CohortStatistics.from_state(context["landmarks"]),
            _restore_optional(Rescaling, context["rescaling"]),
        ),
        qc=_restore_optional(SampleQC, document["screen"]),
        qc_columns=document["screened"],
        domain=_restore_optional(ApplicabilityDomain, document.get("domain")),
        other_platforms=tuple(
            _restore_platform(s, registry) for s in document.get("platforms", ())
        ),
        training=_restore_optional(TrainingSummary, document.get("training")),
        covariate_model=_restore_optional(CovariateModel, document.get("covariates")),
        margins=_restore_optional(OutOfFoldMargins, document.get("margins")),
        training_samples=SampleFingerprints.from_state(document["trained_on"]),
        bridging_samples=_restore_optional(SampleFingerprints, document["bridged_on"]),
        rule_usage=record and (record["decided"], record["right"]),
        resolutions=tuple(Resolution(**state) for state in document["resolutions"]),
        versions=dict(document["versions"]),
        notes=tuple(map(str, document["notes"])),
    )


def _serialize_ids(genes: pd.Index) -> list[Any]:
    return [gene if isinstance(gene, int | float) else str(gene) for gene in genes.tolist()]


def _get_optional_state(record: Any) -> State | None:
    return None if record is None else dict(record.get_state())


def _restore_optional(kind: Any, state: State | None) -> Any:
    return None if state is None else kind.from_state(state)


def _get_platform_state(platform: Platform, registry: Registry) -> State:
    return {
        "scale": platform.scale,
        "preprocessor": _get_preprocessor_state(platform.preprocessor, registry),
        "reference": _get_preprocessor_state(platform.reference_preprocessor, registry),
        "qc": _get_optional_state(platform.qc),
        "qc_columns": platform.qc_columns,
        "domain": _get_optional_state(platform.domain),
    }


def _restore_platform(state: State, registry: Registry) -> Platform:
    return Platform(
        state["scale"],
        _restore_preprocessor(state["preprocessor"], registry),
        _restore_preprocessor(state["reference"], registry),
        _restore_optional(SampleQC, state["qc"]),
        state["qc_columns"],
        _restore_optional(ApplicabilityDomain, state["domain"]),
    )


def _get_preprocessor_state(preprocessor: Preprocessor, registry: Registry) -> State:
    steps = [
        {"kind": step.kind, "width": step.width}
        | _get_named_state(step.kind, step.name, step.transformer, registry)
        for step in preprocessor.steps
    ]
    return {"inputs": preprocessor.inputs, "steps": steps}


def _restore_preprocessor(state: State, registry: Registry) -> Preprocessor:
    steps = []
    for step in state["steps"]:
        kind, name = step["kind"], step["name"]
        transformer: Any
        if kind == "rescaling":
            transformer = Rescaling.from_state(step["state"])
        elif kind == "imputer":
            transformer = Imputer(name).set_state(step["state"], registry)
        else:
            normalizer = as_normalizer(_build_default("normalizer", name, registry), name)
            transformer = normalizer.set_state(step["state"], registry)
        steps.append(FittedStep(kind, name, transformer, step["width"]))
    return Preprocessor(state["inputs"], tuple(steps))


def _get_named_state(kind: str, name: str, part: Any, registry: Registry) -> State:
    """A Python object has no name, and takes that of the nearest registered class."""
    label = name or type(part).__name__
    if not isinstance(part, HasState | Rescaling):
        raise SettingError(f"its {kind} {label} cannot give its state as data.")
    state, wrapped = part.get_state(), getattr(part, "transformer", part)
    for ancestor in () if name else type(wrapped).__mro__:
        for component in registry.components(kind):
            target = component.record.target
            may_match = not isinstance(target, str) or target.endswith(f":{ancestor.__name__}")
            if may_match and component.load() is ancestor:
                return {"name": component.saved_name, "state": state}
    if not name:
        raise SettingError(f"its {kind} {label} is not a registered plugin.")
    return {"name": name, "state": state}


def _build_default(kind: str, name: str, registry: Registry) -> Any:
    """Build a component with default settings, to receive a state."""
    try:
        resolved = resolve_choice(kind, Choice(str(name)), registry)
    except SettingError as error:
        raise SettingError(
            f"The model needs the {kind} {name!r}, which is not installed. Install its plugin, "
            "or give fp.load a registry that has it."
        ) from error
    return resolved.build("set_state")
