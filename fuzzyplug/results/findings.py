"""What a study found. The summary, the plots and the report are built from this record."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats, Ints
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.errors import SettingError
from fuzzyplug.estimators.capabilities import Rules
from fuzzyplug.estimators.redundancy.grouping import Grouping
from fuzzyplug.evaluation.estimate import Comparison, Estimate, compare_estimates, replace_nan
from fuzzyplug.evaluation.predictions import Predictions
from fuzzyplug.model.signature import SignatureClassifier
from fuzzyplug.outcomes.classification import curves
from fuzzyplug.results.comparisons import Comparator, build_comparison_table
from fuzzyplug.results.out_of_fold import OutOfFoldPredictions
from fuzzyplug.results.survival import SurvivalAnalysis

RANDOM_PANELS = "random panels of the same size"
SHORT_PANEL = "best short panel"
SHORT_RULES, COVARIATES, COMBINED = "short rules", "covariates", "genes and covariates"


@attrs.frozen(eq=False, kw_only=True)
class ValidationDesign:
    """How the samples were split.

    Attributes
    ----------
    n_folds, n_rounds
        The folds on which the pipeline was selected, and how often each sample was tested in them.
    n_held_out
        The samples reserved for a single test. They were not used for selection or training.
    n_trained
        The samples on which the model was fitted.
    held_out_unit
        ``"cohort"`` if whole cohorts were held out and adapted to, ``"batch"`` if whole batches
        were held out, and otherwise None.
    """

    n_folds: int
    n_rounds: float
    n_patients: int
    n_held_out: int
    n_trained: int
    held_out_unit: str | None


@attrs.frozen(eq=False, repr=False, kw_only=True, slots=False)
class Findings:
    """See `Result`, which documents the attributes."""

    data: Dataset
    estimate: Any
    scores: pd.DataFrame
    model: Any
    combined_model: Any
    short_model: Any
    short_rules: SignatureClassifier | None
    panel: pd.DataFrame
    panel_values: Floats
    stability: float | None
    rivals: dict[str, Estimate]
    null_scores: tuple[float, ...]
    samples: pd.DataFrame
    covariates: pd.DataFrame | None
    cohorts: pd.DataFrame | None
    grouping: Grouping | None
    predictions: OutOfFoldPredictions
    validation: ValidationDesign
    settings: dict[str, Any]
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
    citations: dict[tuple[str, str], str]

    @property
    def rules(self) -> Rules | None:
        """The model's rules, if its classifier has any."""
        rules: Rules | None = self.model.model_.rules
        return rules

    @property
    def resolutions(self) -> tuple[Resolution, ...]:
        """How each fact about the input, such as its scale, was determined."""
        return tuple(self.model.model_.resolutions)

    @cached_property
    def survival(self) -> SurvivalAnalysis | None:
        """For a survival study, the Kaplan-Meier curves and hazard ratios of out-of-fold risks."""
        if self.data.time is None:
            return None
        return SurvivalAnalysis.from_samples(
            self.samples, self.covariates, self.estimate.interval_inflation
        )

    @property
    def chosen(self) -> pd.Series:
        """The chosen pipeline's row of ``scores``."""
        return self.scores[self.scores["chosen"]].iloc[0]

    @property
    def out_of_fold(self) -> Predictions:
        """Every pipeline's scores in every test, in the order of ``scores``."""
        return self.predictions.selection

    @property
    def n_folds(self) -> int:
        """The number of folds on which the pipeline was selected."""
        return self.validation.n_folds

    @property
    def metrics(self) -> pd.DataFrame:
        """Sensitivity, specificity, predictive values, AUC and more: ``value``, ``low``, ``high``.

        With more than two classes they are the means of ``estimate.by_class``.
        """
        return self.estimate.metrics

    @property
    def baselines(self) -> dict[str, float]:
        """The scores of a linear model on many genes and of random panels, on the same folds."""
        names = self.predictions.outcome.linear_baseline[0], RANDOM_PANELS
        return {name: self.rivals[name].value for name in names if name in self.rivals}

    @property
    def comparisons(self) -> pd.DataFrame:
        """Each baseline's ``value`` and ``auc``, and the paired ``difference`` (model minus it)."""
        comparators = {name: Comparator(estimate) for name, estimate in self.rivals.items()}
        discrimination = self.predictions.outcome.discrimination
        return build_comparison_table(Comparator(self.estimate), comparators, discrimination)

    @property
    def added_value(self) -> Comparison | None:
        """What the genes add to the covariates: both together, minus the covariates alone."""
        if COVARIATES not in self.rivals:
            return None
        return compare_estimates(self.rivals[COMBINED], self.rivals[COVARIATES])

    @property
    def p_value(self) -> float | None:
        """The permutation p-value of the estimate, if any permutations were run."""
        n_as_high = sum(score >= self.estimate.value - 1e-9 for score in self.null_scores)
        return (1 + n_as_high) / (1 + len(self.null_scores)) if self.null_scores else None

    def roc(self) -> dict[Any, tuple[Floats, Floats]]:
        """Return the false and true positive rates of each class against the rest."""
        return get_roc_rates(self.estimate)

    def estimate_among(self, rows: Any) -> Estimate:
        """Return the corrected estimate for a study of only these rows of ``scores``."""
        return self.predictions.estimate(self._find_pipelines(rows))

    def compare(self, first: Any, second: Any) -> Comparison:
        """Return the paired difference of two pipelines, ``first`` minus ``second``.

        Each is a row number of ``scores``, or a mask of rows among which the study selects.
        """
        return compare_estimates(self.estimate_among(first), self.estimate_among(second))

    def _find_pipelines(self, rows: Any) -> Ints:
        if isinstance(rows, int | np.integer):
            rows = self.scores.index == rows
        mask = np.asarray(rows.reindex(self.scores.index) if isinstance(rows, pd.Series) else rows)
        if mask.dtype != bool or mask.shape != (len(self.scores),) or not mask.any():
            raise SettingError(
                "Give a row number of result.scores, or a true or false for each row with at least "
                "one true, as in result.scores['filter'] == 't'."
            )
        return np.flatnonzero(mask)

    def to_dict(self) -> dict[str, Any]:
        """Return the content of ``result.json``."""
        model, added = self.model.model_, self.added_value
        return {
            "outcome": model.outcome.name,
            "estimate": self.estimate.to_dict(),
            **({"survival": self.survival.to_dict()} if self.survival else {}),
            "genes": self.model.genes_,
            "reference_genes": self.model.reference_genes_,
            "rules": [] if self.rules is None else self.rules.sentences(None),
            "short_rules": self.short_rules.rules_.sentences(None) if self.short_rules else [],
            "short_panel": self.short_model.genes_ if self.short_model else None,
            "decision": model.calibration.get_state(),
            "panel": to_records(self.panel.reset_index()),
            "stability": self.stability,
            "pipeline": to_records(self.scores[self.scores["chosen"]])[0],
            "baselines": self.baselines,
            "comparisons": replace_nan(self.comparisons).to_dict("index"),
            "added_value": added and added._asdict(),
            "cohorts": None if self.cohorts is None else to_records(self.cohorts.reset_index()),
            "p_value": self.p_value,
            "n_samples": len(self.data.expression),
            "n_patients": self.validation.n_patients,
            "n_genes_read": self.data.expression.shape[1],
            "scale": model.scale,
            "units": model.units,
            "notes": self.notes,
            "cautions": self.cautions,
            "resolutions": [attrs.asdict(resolution) for resolution in self.resolutions],
            "study": self.settings,
            "citations": list(dict.fromkeys(self.citations.values())),
            "versions": model.versions,
        }


def get_roc_rates(estimate: Any) -> dict[Any, tuple[Floats, Floats]]:
    """Return each class's ROC curve, as its false and its true positive rates."""
    return {label: (c.fpr, c.tpr) for label, c in curves.compute_roc_curves(estimate).items()}


def to_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows as plain data, with None for missing values."""
    return list(replace_nan(table).to_dict("records"))
