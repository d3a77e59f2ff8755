"""What splitting, fitting, model selection and the model file need from an outcome type."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import pandas as pd

from fuzzyplug.arrays import Bools, Floats, Ints, Labels
from fuzzyplug.choices import Choice
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.estimators.capabilities import Rules
from fuzzyplug.evaluation.estimate import Estimate
from fuzzyplug.evaluation.predictions import Predictions
from fuzzyplug.evaluation.scored import ScoredPredictions


class Calibration(Protocol):
    """Maps an estimator's scores to predictions. It is fitted on out-of-fold scores."""

    def get_state(self) -> dict[str, Any]:
        """Return the calibration as plain data."""


class Outcome(Protocol):
    """An outcome type with a study's settings for it. It holds no sample's outcome.

    ``y`` is a one-dimensional array with an entry per sample, in the outcome's own encoding.
    ``scores`` are samples x score columns, from `compute_scores`.
    """

    @property
    def name(self) -> str:
        """The outcome type, which selects the report's sections."""

    @property
    def metric(self) -> str:
        """The name of the primary metric."""

    @property
    def table_metrics(self) -> Sequence[str]:
        """The metrics that ``Result.scores`` lists for each pipeline."""

    @property
    def discrimination(self) -> str:
        """The metric that depends only on the scores' order or spacing, and not on calibration."""

    @property
    def estimator_kind(self) -> str:
        """The kind of component that ends a pipeline."""

    @property
    def panel_sizes(self) -> Sequence[int]:
        """The panel sizes that a study compares by default, in increasing order."""

    @property
    def full_panel_size(self) -> int:
        """The panel size that must gain one point of the metric in model selection."""

    @property
    def min_redundant_correlation(self) -> float:
        """The lowest residual correlation at which genes are redundant by default."""

    @property
    def linear_baseline(self) -> tuple[str, Choice]:
        """The name and the estimator of the linear baseline, on many genes."""

    @property
    def short_rules(self) -> Choice | None:
        """The estimator of the short rules that are scored beside the model."""

    def configure(self, settings: Any) -> Outcome:
        """Return the outcome with those of a `Study`'s settings that concern it."""

    def with_calibration(self, calibration: Any) -> Outcome:
        """Return the outcome with the settings that a saved model's calibration records."""

    def encode(self, data: Dataset) -> Labels:
        """Return the outcomes ``y`` of ``data``."""

    def check_samples(self, y: Labels, patients: Ints, cohorts: Ints, data: Dataset) -> None:
        """Raise a DataError if these samples cannot be cross-validated."""

    def get_target(self, y: Labels) -> Labels:
        """Return ``y`` as criteria and filters receive it."""

    def get_strata(self, y: Labels) -> Ints:
        """Return the codes by which splits and bootstrap resamples are stratified."""

    def get_stratum_names(self, strata: Ints) -> Labels:
        """Return the labels of ``strata``, which validators receive as ``y``."""

    def get_group_codes(self, y: Labels) -> Ints:
        """Return the groups that genes are contrasted between: classes, or halves by outcome."""

    def get_testable_mask(self, y: Labels, cohorts: Ints) -> Bools:
        """Return the samples that may be test samples."""

    def fit_estimator(self, estimator: Any, X: Floats, y: Labels) -> Any:
        """Fit ``estimator`` in place, and return it."""

    def build_fixed_score(self, weights: Floats) -> Any:
        """Return the unfitted estimator whose score is ``X @ weights``."""

    def wrap_fixed_score(self, score: Floats) -> tuple[Floats, Calibration]:
        """Return a published signature's score as ``scores``, with a neutral calibration."""

    def compute_scores(self, estimator: Any, X: Floats) -> Floats:
        """Return a fitted estimator's scores."""

    def fit_linear_model(self, X: Floats, y: Labels) -> tuple[Floats, Floats]:
        """Return the coefficients (columns x scores) and intercepts of a ridge model."""

    def score(
        self, predictions: Predictions, weights: Floats, calibration: Any = None
    ) -> ScoredPredictions:
        """Weight the pipelines' predictions. Without ``calibration``, it is cross-fitted."""

    def score_for_selection(self, predictions: Predictions, pipeline: int) -> ScoredPredictions:
        """Return one pipeline's predictions as model selection scores them."""

    def estimate(self, scored: Any) -> Estimate:
        """Return the performance estimate for the result of `score`."""

    def calibrate(self, predictions: Predictions, pipeline: int) -> Calibration:
        """Fit a pipeline's calibration on all its out-of-fold scores."""

    def adjust_rules(self, rules: Rules, calibration: Any) -> Rules:
        """Return an estimator's rules as the model shows them."""

    def build_calls(self, calibration: Any, scores: Floats, inflation: Floats) -> pd.DataFrame:
        """Return the leading columns of ``calls``. ``inflation`` multiplies the variances."""

    def build_sample_table(
        self, predictions: Predictions, pipeline: int, calibration: Any = None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the leading and trailing columns of ``Result.samples``."""

    def count_rule_usage(
        self, estimator: Any, X: Floats, samples: pd.DataFrame
    ) -> tuple[Ints, tuple[Ints, Ints]] | None:
        """Return each sample's deciding rule, and each rule's sample and correct counts."""

    def describe_genes(self, X: Floats, y: Labels, is_log2: bool) -> Mapping[str, Any]:
        """Return the columns of ``Result.panel`` that give each gene's direction and effect."""

    def compute_p_values(self, X: Floats, y: Labels) -> Floats:
        """Return the p-value of each gene's marginal association with the outcome."""

    def get_state(self) -> dict[str, Any]:
        """Return the outcome's keys of the model file."""
