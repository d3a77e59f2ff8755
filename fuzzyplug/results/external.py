"""What an external validation found. Its plots and its report are built from this record."""

from functools import cached_property
from typing import Any

import attrs
import pandas as pd

from fuzzyplug.arrays import Floats
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.evaluation.estimate import Comparison, compare_estimates, replace_nan
from fuzzyplug.results import external_metrics
from fuzzyplug.results.characteristics import build_characteristics_table
from fuzzyplug.results.comparisons import Comparator, build_comparison_table
from fuzzyplug.results.findings import COMBINED, COVARIATES, get_roc_rates, to_records
from fuzzyplug.results.survival import SurvivalAnalysis

LOCKED, ADAPTED = "locked", "adapted"


@attrs.frozen(eq=False, repr=False, kw_only=True, slots=False)
class ExternalFindings:
    """See `Assessment`, which documents the public attributes.

    ``name`` is that of ``model``: `LOCKED` or `ADAPTED`. ``comparators`` has those two, the
    signatures and the covariates. ``covariates`` and ``subgroup_columns`` are of the sample sheet.
    """

    model: Any
    locked_model: Any
    name: str
    data: Dataset
    panel_values: Floats
    calls: pd.DataFrame
    genes: pd.DataFrame
    rejections: dict[str, str]
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
    estimate: Any = None
    cohorts: pd.DataFrame | None = None
    scored_patients: pd.Series | None = None
    comparators: dict[str, Comparator] = attrs.Factory(dict)
    covariates: pd.DataFrame | None = None
    subgroup_columns: pd.DataFrame | None = None
    by_cohort: dict[str, Any] = attrs.Factory(dict)

    @property
    def discrimination(self) -> str:
        """The name of the metric of discrimination."""
        return str(self.locked_model.model_.outcome.discrimination)

    @property
    def parts(self) -> dict[str, Any]:
        """Each cohort's findings, by the prefix of a sentence about it."""
        return {f"{name}: ": part for name, part in self.by_cohort.items()} or {"": self}

    @property
    def metrics(self) -> pd.DataFrame | None:
        """As `Result.metrics`, if the cohort could be scored."""
        return self.estimate.metrics if self.estimate else None

    @cached_property
    def comparisons(self) -> pd.DataFrame | None:
        """As `Result.comparisons`, with rows for the locked and the adapted model too.

        A difference is the assessed model (adapted, if it was) minus the row. For several cohorts
        each entry is pooled by a random-effects meta-analysis.
        """
        if self.by_cohort:
            return external_metrics.pool_comparisons(self)
        if not self.comparators:
            return None
        model = self.comparators[self.name]
        return build_comparison_table(model, self.comparators, self.discrimination)

    @property
    def added_value(self) -> Comparison | None:
        """The discrimination of the score and the covariates, minus that of the covariates."""
        if COVARIATES not in self.comparators:
            return None
        both, alone = (self.comparators[name].estimate for name in (COMBINED, COVARIATES))
        return compare_estimates(both, alone, self.discrimination)

    @cached_property
    def metric_table(self) -> pd.DataFrame:
        """Every metric by ``cohort``, ``model`` and ``subgroup``: the content of metrics.tsv."""
        return external_metrics.build_metric_table(self)

    @property
    def subgroups(self) -> pd.DataFrame:
        """The rows of `metric_table` that are for a subgroup."""
        return self.metric_table[self.metric_table["subgroup"] != external_metrics.ALL]

    @cached_property
    def characteristics(self) -> pd.DataFrame | None:
        """The baseline characteristics of the scored patients, by class or by cohort."""
        if self.scored_patients is None:
            return None
        ids, groups = self.scored_patients.drop_duplicates().index, None
        if self.by_cohort or "class" in self.calls:
            groups = self.calls.loc[ids, "cohort" if self.by_cohort else "class"]
        sheet = self.data.samples.loc[ids]
        is_grouping = [groups is not None and sheet[name].equals(groups) for name in sheet]
        return build_characteristics_table(sheet.loc[:, [not x for x in is_grouping]], groups)

    @cached_property
    def survival(self) -> SurvivalAnalysis | None:
        """For a scored survival cohort, the Kaplan-Meier curves and hazard ratios of its risks."""
        if self.data.time is None or self.estimate is None:
            return None
        samples = self.calls.join(self.scored_patients, how="inner")
        return SurvivalAnalysis.from_samples(samples, self.covariates, 1.0)

    def roc(self) -> dict[Any, tuple[Floats, Floats]]:
        """Return the ROC curve of each class against the rest."""
        return get_roc_rates(self.estimate) if self.estimate else {}

    def to_dict(self) -> dict[str, Any]:
        """Return what ``--json`` prints."""
        comparisons = self.comparisons
        return {
            "calls": to_records(self.calls.reset_index()),
            "estimate": self.estimate.to_dict() if self.estimate else None,
            "comparisons": None
            if comparisons is None
            else replace_nan(comparisons).to_dict("index"),
            "metrics": to_records(self.metric_table),
            "genes": to_records(self.genes.reset_index()),
            "cautions": self.cautions,
            "notes": self.notes,
        }
