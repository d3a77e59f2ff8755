"""The public `Result` class: the findings of a study, with their display and output."""

from os import PathLike
from pathlib import Path

import attrs

from fuzzyplug.report import summary
from fuzzyplug.results.findings import Findings
from fuzzyplug.study.settings import Settings


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Result(Findings):
    """The result of `Study.run`. Print it for a summary.

    Attributes
    ----------
    estimate
        The expected performance on new patients, corrected for model selection.
    scores
        A row for each pipeline with its uncorrected scores. The highest of them is optimistic.
    model
        The selected pipeline, refitted on the samples of ``data`` that were not held out.
    combined_model
        The model of the genes and the covariates together, if the study had covariates.
    short_model
        If ``n_genes="auto"`` selected over 30 genes, the best model of at most 30.
    short_rules
        The model of short rules that was scored beside it, if the study had baselines.
    panel
        A row for each gene: the ``class`` that it marks, in which ``direction`` and by what
        ``difference``, the ``frequency`` with which the folds selected it, and its ``substitutes``.
    panel_values
        The panel's normalised values, as samples x genes.
    stability
        Nogueira's index of the folds' panels: 1 if they agree, 0 by chance.
    rivals
        The estimate of each baseline, signature and model of covariates; see `comparisons`.
    null_scores
        The estimate for each permutation of the labels; see `p_value`.
    samples
        Each tested sample's out-of-fold ``call`` and ``probability`` (of the ``positive`` class
        if the study names one, or else of the call), the fraction of its tests that were
        ``correct``, its ``patient`` and ``folds``, and its score and probability for each class.
        With rules, also the final model's ``rule`` for that call.
    cohorts
        The score in each cohort or batch, if there are several.
    notes, cautions
        What was read, joined and excluded; and what could make the estimate misleading.
    """

    study: Settings

    def write(self, folder: str | PathLike[str], command: str | None = None) -> Path:
        """Write the report, the model and the tables into a directory without earlier results.

        The report quotes ``command`` as the way to repeat the run. There is no ``model.fzp`` for a
        model that `save` would reject.
        """
        from fuzzyplug.report.output_directory import (
            write_output_directory,  # matplotlib is slow to import
        )

        return write_output_directory(self, self.study.to_toml(), Path(folder), command)

    def __repr__(self) -> str:
        return summary.format_text_summary(self)

    def _repr_html_(self) -> str:
        return summary.format_html_summary(self)
