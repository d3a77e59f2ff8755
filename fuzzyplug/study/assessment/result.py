"""The public `Assessment` class."""

from os import PathLike
from pathlib import Path

import attrs

from fuzzyplug.results.external import ExternalFindings


@attrs.frozen(eq=False, repr=False, kw_only=True, slots=False)
class Assessment(ExternalFindings):
    """A model's predictions for new cohorts, and its performance there if they have outcomes.

    Attributes
    ----------
    model, locked_model
        The model that made the calls, and the one that was given. They differ after an adaptation
        to one cohort.
    calls
        As in `Explanation` (or `SignatureClassifier.calls`, for a model that cannot explain
        itself), with each sample's ``class``, ``time`` and ``event``, or ``target`` if it has one.
    estimate
        The score in the study's metric, or None if no sample got a call. It counts the samples
        that have a call and an outcome, which the model has not seen.
    genes
        A row for each gene of the saved panel: whether it is ``present``, its ``substitute``, its
        ``training_effect`` and ``cohort_effect``, and its ``weight``, which is 1 if unchanged.
    rejections
        Why the ``"locked"`` or the ``"adapted"`` model made no calls.
    cohorts, by_cohort
        For several cohorts: a table of their estimates, and the `Assessment` of each.
    scored_patients
        The patient code of each sample that was scored.
    """

    def verdict(self) -> list[str]:
        """Return sentences on the model's performance."""
        from fuzzyplug.report.assessment.summary import describe_performance

        return describe_performance(self)

    def write(self, directory: str | PathLike[str], command: str | None = None) -> Path:
        """Write report.html, metrics.tsv, calls.tsv, genes.tsv and the figures to ``directory``.

        It never overwrites a file. ``command`` is recorded in the report.
        """
        from fuzzyplug.report.assessment.output_directory import write_assessment

        return write_assessment(self, Path(directory), command)

    def __repr__(self) -> str:
        from fuzzyplug.report.assessment.summary import format_summary

        return format_summary(self) or repr(self.calls)
