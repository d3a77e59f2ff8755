"""A complete pipeline for a survival or a continuous outcome, as a scikit-learn estimator."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_X_y

from fuzzyplug.arrays import Floats
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.errors import DataError, SettingError
from fuzzyplug.evaluation.predictions import Predictions, TestIndex
from fuzzyplug.model.aligned_input import as_table
from fuzzyplug.model.base import BaseSignature
from fuzzyplug.model.build import build_model
from fuzzyplug.model.pipeline.gene_lists import GeneIds
from fuzzyplug.model.pipeline.runner import Pipeline, fit_pipelines
from fuzzyplug.model.pipeline.training_set import TrainingSet
from fuzzyplug.model.prediction import predict_all_samples
from fuzzyplug.outcomes.protocol import Calibration
from fuzzyplug.outcomes.survival.outcome import Survival
from fuzzyplug.registry import Registry

CALIBRATION_FOLD_COUNT = 5


class SignatureRegressor(BaseSignature, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A pipeline from raw expression values to a risk, or to a value with its interval.

    It is the model of a survival or regression `Study`. Its parameters and attributes are those
    of `SignatureClassifier`, with ``regressor`` and ``regressor_`` in place of the classifier.
    `calls` gives ``risk``, ``risk_group`` and ``survival`` at ``horizon_``; or ``prediction``,
    ``low`` and ``high``.

    Examples
    --------
    >>> import fuzzyplug as fp
    >>> X = fp.golub().expression
    >>> model = SignatureRegressor(n_genes=5).fit(X.drop(columns="M27891_at"), X["M27891_at"])
    >>> list(model.calls(X))
    ['prediction', 'low', 'high', 'imputed', 'no_call']
    """

    def __init__(
        self,
        normalize: Any = "auto",
        impute: str = "auto",
        redundancy: Any = "residual",
        criterion: Any = "correlation",
        filter: Any = "ridge-forward",
        n_genes: int | str = 30,
        regressor: Any = "fuzzy-rules",
        random_state: int | None = 0,
        registry: Registry | None = None,
        candidates: GeneIds = None,
        exclude: GeneIds = None,
        force: GeneIds = None,
        reference_genes: GeneIds = None,
    ) -> None:
        self.normalize = normalize
        self.impute = impute
        self.redundancy = redundancy
        self.criterion = criterion
        self.filter = filter
        self.n_genes = n_genes
        self.regressor = regressor
        self.random_state = random_state
        self.registry = registry
        self.candidates = candidates
        self.exclude = exclude
        self.force = force
        self.reference_genes = reference_genes

    def fit(self, X: Any, y: Any, symbols: Mapping[Hashable, str] | None = None) -> Self:
        """Fit every stage on ``X`` (samples x genes), and calibrate by 5-fold cross-validation.

        ``y`` is a continuous target, or samples x 2 with the time and the event indicator. The
        samples must be independent; a `Study` keeps a patient's samples together.
        """
        pipeline, training, components = self._prepare(_build_dataset(X, y, symbols), "regressor")
        matrix = training.matrix
        matrix.outcome.check_samples(
            training.y, np.arange(len(training.y)), matrix.cohorts, training.data
        )
        [(_, state)] = fit_pipelines([pipeline], training.build_state())
        self.model_ = build_model(training, state, _calibrate(pipeline, training), components)
        return self

    def predict(self, X: Any) -> Floats:
        """Return each sample's ``risk`` or ``prediction``. Raise if `calls` would give none."""
        output = predict_all_samples(self._model, X)
        return np.asarray(output.build_calls().iloc[:, 0], dtype=float)

    def predict_survival(self, X: Any, times: ArrayLike) -> pd.DataFrame:
        """Return samples x times: the probability of no event by each time, in ``time_unit_``."""
        if not isinstance(outcome := self._model.outcome, Survival):
            raise SettingError("predict_survival needs a survival model. Use predict or calls.")
        times, calibration = np.atleast_1d(np.asarray(times, float)), self.model_.calibration
        if not ((times >= 0) & (times <= calibration.max_time)).all():
            raise DataError(
                "times must lie within the training follow-up, from 0 to "
                f"{outcome.format_time(calibration.max_time)}. The model does not extrapolate."
            )
        output = predict_all_samples(self.model_, X)
        survival = calibration.compute_survival(output.scores[:, 0], times, output.inflation)
        return pd.DataFrame(survival, output.data.ids, pd.Index(times, name="time"))

    def score(self, X: Any, y: Any) -> float:
        """Return Harrell's concordance index, or R squared."""
        outcome, data = self._model.outcome, _build_dataset(X, y, None)
        y, output = outcome.encode(data), predict_all_samples(self.model_, X)
        tests = TestIndex.from_cohort(y, outcome.get_strata(y), np.arange(len(y)))
        predictions = Predictions(tests, output.scores[None])
        scored = outcome.score(predictions, predictions.get_mask(0), self.model_.calibration)
        return scored.compute(outcome.table_metrics[0]).value

    regressor_ = property(lambda self: self.model_.estimator)
    horizon_ = property(lambda self: self.model_.outcome.horizon)
    time_unit_ = property(lambda self: self.model_.outcome.time_unit)


def _build_dataset(X: Any, y: Any, symbols: Mapping[Hashable, str] | None) -> Dataset:
    table, name = as_table(X), getattr(y, "name", None)
    is_frame, is_survival = isinstance(table, pd.DataFrame), np.shape(np.asarray(y))[1:] == (2,)
    values, y = check_X_y(
        table.to_numpy() if is_frame else table,
        y,
        dtype=np.float64,
        ensure_all_finite="allow-nan",
        multi_output=is_survival,
        y_numeric=True,
    )
    ids = table.index if is_frame and table.index.is_unique else None
    frame = pd.DataFrame(values, ids, table.columns if is_frame else None, copy=False)
    if is_survival:
        return Dataset(frame, symbols=symbols, time=y[:, 0], event=y[:, 1])
    return Dataset(frame, symbols=symbols, target=pd.Series(y, frame.index, name=name))


def _calibrate(pipeline: Pipeline, training: TrainingSet) -> Calibration:
    """Fit the calibration on out-of-fold scores, from folds that are stratified by outcome."""
    order = np.argsort(training.matrix.ranks)  # so that the order of the rows does not matter
    outcome, y = training.matrix.outcome, training.y[order]
    strata, scores = outcome.get_strata(y), np.empty((len(y), 1))
    folds = np.argsort(np.argsort(strata, kind="stable")) % CALIBRATION_FOLD_COUNT
    for fold in range(CALIBRATION_FOLD_COUNT):
        [(_, state)] = fit_pipelines([pipeline], training.build_state(order[folds != fold]))
        samples = training.matrix.transform(order[folds == fold], state.preprocessors)
        scores[folds == fold] = outcome.compute_scores(state.estimator, samples.values)
    tests = TestIndex.from_cohort(y, strata, np.arange(len(y)))
    return outcome.calibrate(Predictions(tests, scores[None]), 0)
