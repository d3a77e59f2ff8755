"""Score published signatures and clinical covariates in a validation cohort.

A signature with weights is a fixed score. A list of genes and the covariates have no weights, so
they get a linear model that is cross-validated within the cohort.
"""

from collections.abc import Iterator, Mapping

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.data.quality_control.sample_qc import resolve_scale
from fuzzyplug.errors import DataError, SettingError
from fuzzyplug.estimators.preprocessing.normalizer import ScaleNormalizer
from fuzzyplug.evaluation.estimate import Estimate
from fuzzyplug.evaluation.predictions import Predictions
from fuzzyplug.model.covariate_model import CovariateModel
from fuzzyplug.model.prediction import ModelOutput
from fuzzyplug.results.comparisons import Comparator
from fuzzyplug.results.external import ADAPTED, LOCKED
from fuzzyplug.results.findings import COMBINED, COVARIATES
from fuzzyplug.study.assessment.scoring import ScoredCohort
from fuzzyplug.study.signatures import Signature, match_signature

FOLD_COUNT = 10


def score_signatures(
    cohort: ScoredCohort, output: ModelOutput, signatures: Mapping[str, Signature], notes: list[str]
) -> Iterator[tuple[str, Comparator]]:
    """Yield each signature's name and result, and append notes on absent genes to ``notes``."""
    if not signatures:
        return
    normalizer, outcome = _fit_normalizer(cohort, output), cohort.outcome
    X = cohort.data.expression.to_numpy()
    for name, signature in signatures.items():
        if name in (LOCKED, ADAPTED, COVARIATES, COMBINED):
            raise SettingError(f"A signature cannot be called {name!r}. Give it another name.")
        columns, weights, absent_notes = match_signature(cohort.data, name, signature)
        notes += absent_notes
        inputs, restricted = normalizer.restricted(columns)
        table = pd.DataFrame(restricted.transform_checked(X[:, inputs])[:, : len(columns)])
        table = table.fillna(table.mean()).fillna(0)[cohort.is_scored]
        if weights is None:
            yield name, Comparator(_cross_validate(cohort, table))
        else:
            yield name, cohort.score_fixed(*outcome.wrap_fixed_score(table.to_numpy() @ weights))


def score_covariates(
    cohort: ScoredCohort, output: ModelOutput, covariates: pd.DataFrame
) -> dict[str, Comparator]:
    """Score the ``covariates`` alone, and together with the model's unchanged scores."""
    table, scores = covariates[cohort.is_scored], output.shrunken_scores[cohort.is_scored]
    return {
        COVARIATES: Comparator(_cross_validate(cohort, table)),
        COMBINED: Comparator(_cross_validate(cohort, table, scores)),
    }


def _fit_normalizer(cohort: ScoredCohort, output: ModelOutput) -> ScaleNormalizer:
    """Keep log values as published. Correct the other scales for each sample's loading."""
    data, X = cohort.data, cohort.data.expression.to_numpy()
    declared = data.scale or (output.model.scale if output.called.any() else None)
    scale = resolve_scale(X, declared, data.expression.index, setting="scale")
    return ScaleNormalizer(scale, "nothing" if scale == "log" else None).fit(X)


def _cross_validate(
    cohort: ScoredCohort, table: pd.DataFrame, model_scores: Floats | None = None
) -> Estimate:
    outcome, y, folds = cohort.outcome, cohort.tests.y, _assign_folds(cohort)
    if np.ptp(folds[cohort.is_called]) == 0:
        raise DataError("One patient is too few to fit covariates or a list of genes. Omit them.")
    parts = []
    for fold in np.unique(folds):
        is_train, is_test = (folds != fold) & cohort.is_called, folds == fold
        train_scores, test_scores = (
            None if model_scores is None else model_scores[mask] for mask in (is_train, is_test)
        )
        model = CovariateModel.fit(outcome, table[is_train], y[is_train], train_scores)
        parts.append(model.compute_scores(table[is_test], test_scores))
    scores = np.vstack(parts)[np.argsort(np.argsort(folds, kind="stable"))]
    tests = attrs.evolve(cohort.tests, fold=folds, is_cross_validated=True)
    return cohort.estimate(Predictions(tests, scores[None], cohort.is_called[None]))


def _assign_folds(cohort: ScoredCohort) -> Ints:
    """Deal the split groups of each stratum to the folds, in the order of their sample ids."""
    order = np.argsort(cohort.ids.astype(str).to_numpy(str), kind="stable")
    groups = pd.factorize(cohort.tests.split_groups[order])[0]
    strata = cohort.tests.strata[order][np.unique(groups, return_index=True)[1]]
    folds = np.argsort(np.argsort(strata, kind="stable")) % FOLD_COUNT
    return np.asarray(folds[groups][np.argsort(order)])
