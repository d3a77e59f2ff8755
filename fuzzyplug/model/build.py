"""Build a `Model` from a fitted pipeline."""

from collections.abc import Iterable
from functools import cache
from importlib import metadata
from platform import python_version

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Ints, append_missing
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.data.genes import lookup_symbols
from fuzzyplug.estimators.class_moments import ClassMoments
from fuzzyplug.model.adaptation.reference import CohortReference
from fuzzyplug.model.fingerprints import SampleFingerprints
from fuzzyplug.model.model import Model
from fuzzyplug.model.pipeline.state import FitState
from fuzzyplug.model.pipeline.training_set import TrainingSet
from fuzzyplug.model.platforms import Platform
from fuzzyplug.model.substitutes import find_panel_substitutes, fit_substitutions
from fuzzyplug.model.training_summary import TrainingSummary
from fuzzyplug.outcomes.protocol import Calibration
from fuzzyplug.registry import Component

ID_SAMPLE_SIZE = 1000  # enough gene ids to recognize their id system


def build_model(
    training: TrainingSet,
    state: FitState,
    calibration: Calibration,
    components: Iterable[Component],
    rule_usage: tuple[Ints, Ints] | None = None,
) -> Model:
    """``components`` are the plugins that were used, whose versions the model records."""
    data, matrix, preprocessor = training.data, training.matrix, state.preprocessor
    substitutes = find_panel_substitutes(state)
    substitutions = fit_substitutions(state, substitutes)
    columns = np.array([substitution.column for substitution in substitutions], dtype=np.intp)
    reference = CohortReference.fit(state, append_missing(state.panel, columns))
    genes = reference.preprocessor.genes
    platforms = {c: Platform.fit(training, state, c, genes) for c in state.preprocessors}
    named = np.concatenate([*(platform.columns for platform in platforms.values()), *substitutes])
    anchor, sketched = platforms.pop(state.anchor), append_missing(preprocessor.inputs, genes)
    sample_ids = data.expression.index[state.rows]
    return Model(
        genes=data.expression.columns,
        symbols=_find_symbols(data, np.unique(named)),
        outcome=matrix.outcome,
        scale=anchor.scale,
        preprocessor=preprocessor,
        estimator=state.estimator,
        estimator_name=state.estimator_name,
        calibration=calibration,
        group_means=ClassMoments.of(state.panel_values, state.groups).mean,
        substitutes=substitutes,
        substitutions=substitutions,
        cohort_reference=reference,
        qc=anchor.qc,
        qc_columns=anchor.qc_columns,
        domain=anchor.domain,
        other_platforms=tuple(platforms.values()),
        training_samples=SampleFingerprints.fit(
            matrix.X[np.ix_(state.rows, sketched)],
            sketched,
            () if sample_ids.dtype.kind == "i" else sample_ids,  # row numbers identify nobody
            n_required=len(preprocessor.inputs),
        ),
        rule_usage=rule_usage,
        training=TrainingSummary.fit(training, state),
        notes=training.notes,
        resolutions=training.resolutions,
        versions=_get_versions() | {c.provider: c.version for c in components if c.version},
    )


def _find_symbols(data: Dataset, columns: Ints) -> dict[int, str]:
    """Return the symbols of ``columns``, from the data set or else from the gene table."""
    ids = data.expression.columns
    known = lookup_symbols(ids[:ID_SAMPLE_SIZE]) if data.symbols is None else data.symbols
    if data.symbols is None and len(known):
        known = lookup_symbols(ids[:ID_SAMPLE_SIZE].append(ids[columns]).unique())
    symbols = pd.Series(ids[columns], columns).map(known[~known.index.duplicated()]).dropna()
    return {int(column): str(symbol) for column, symbol in symbols.items() if symbol}


@cache
def _get_versions() -> dict[str, str]:
    libraries = ("fuzzyplug", "numpy", "scipy", "scikit-learn", "pandas")
    return {name: metadata.version(name) for name in libraries} | {"python": python_version()}
