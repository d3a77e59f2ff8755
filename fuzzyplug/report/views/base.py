"""What the summary, the page and the output directory need from an outcome type."""

from abc import ABC, abstractmethod
from typing import Any

import pandas as pd

from fuzzyplug.data.scale import SCALES
from fuzzyplug.errors import format_count
from fuzzyplug.model.model import Model
from fuzzyplug.report import statements, tables
from fuzzyplug.results.external import ExternalFindings
from fuzzyplug.results.findings import Findings

type AnyResult = Findings | ExternalFindings


class OutcomeView(ABC):
    """Sentences and tables for one outcome type. Its templates are in ``templates/<name>/``."""

    outcome_options: str  # the options of the command that name the outcome's columns

    @abstractmethod
    def describe_outcome(self, model: Model) -> str:
        """Return what ``model`` predicts, for a title."""

    def describe_task(self, model: Model) -> str:
        return f"predict {self.describe_outcome(model)}"

    @abstractmethod
    def describe_distribution(self, result: Findings) -> str:
        """Return the outcome's counts or range in the study's samples."""

    @abstractmethod
    def describe_metrics(self, estimate: Any, calibration: Any) -> list[str]:
        """State the secondary metrics."""

    def describe_association(self, result: AnyResult) -> list[str]:
        """State the effect of the score on the outcome."""
        return []

    def describe_coding(self, result: AnyResult) -> list[str]:
        """State how the outcome's columns were read."""
        return []

    def describe_calls(self, model: Model) -> list[str]:
        """Explain the columns of the predictions that ``model`` makes."""
        return []

    def describe_external_estimate(self, estimate: Any) -> list[str]:
        samples = format_count(round(estimate.scored.weights.sum()), "sample")
        return statements.describe_estimate(estimate, f"on {samples} of this cohort")

    @abstractmethod
    def format_effects(self, panel: pd.DataFrame) -> pd.DataFrame:
        """Return the direction and the effect size of each gene of ``panel``, as text."""

    @abstractmethod
    def build_context(self, result: AnyResult) -> dict[str, Any]:
        """Return the variables of the outcome's templates."""

    def build_tables(self, result: Findings) -> dict[str, pd.DataFrame]:
        """Return the outcome's tables for the output directory, by file stem."""
        return {"metrics": result.metrics.reset_index()}

    def build_panel_table(self, result: Findings, max_rows: int) -> pd.DataFrame:
        return tables.build_panel_table(result, self.format_effects(result.panel.head(max_rows)))

    def describe_samples(self, result: Findings) -> str:
        """Return, for example, ``72 samples from 70 patients (ALL: 47, AML: 25) and 9 genes``."""
        (n_samples, n_genes), n_patients = (
            result.data.expression.shape,
            result.validation.n_patients,
        )
        patients = f" from {format_count(n_patients, 'patient')}" if n_patients < n_samples else ""
        distribution, genes = self.describe_distribution(result), format_count(n_genes, "gene")
        return f"{n_samples:,} samples{patients} ({distribution}) and {genes}"

    def describe_data(self, result: Findings) -> list[str]:
        """Describe the samples and their units, followed by the notes on joins and exclusions."""
        model = result.model.model_
        scale = f" Detected scale: {SCALES[model.scale]}." if model.scale else ""
        return [
            f"{self.describe_samples(result)}.{scale}",
            *self.describe_coding(result),
            f"Model input: {statements.describe_units(model)}.",
            *result.notes,
        ]
