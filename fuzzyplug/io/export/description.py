"""The text that accompanies an export: what the model is, and what the export does not check."""

from typing import Self

import attrs

from fuzzyplug.data.scale import PCR_CYCLE_COUNT
from fuzzyplug.model.model import Model
from fuzzyplug.results.model_card import describe_columns, describe_model, describe_rules

LIMITS = (
    "A sample gets no call if a gene is absent or listed twice, if a value is text, if the sample "
    "is blank, if no reference gene was measured, or if over a third of the panel is missing. "
    "Other missing values are imputed.",
    "Not checked: whether the values are on the model's scale and platform, whether a library "
    "has too few reads, whether too many genes are undetected, and whether the cohort has a batch "
    "effect. Where `fuzzyplug predict` withholds a call for these reasons, this export gives a "
    "number. It also does not recognise a sample that the model was trained on.",
    "Genes are matched by their exact ids. Symbols and substitute genes are not used.",
)
POOLED_LIMIT = (
    "The model was trained on several cohorts. Each sample is normalised like the cohort in which "
    "its values are most likely, among those for which it has at least half of the reference genes."
)


@attrs.frozen
class Description:
    """``facts`` and ``columns`` map names to sentences. The other fields are paragraphs."""

    facts: dict[str, str]
    rules: list[str]
    columns: dict[str, str]
    limits: list[str]

    @classmethod
    def from_model(cls, model: Model) -> Self:
        limits = [*LIMITS, POOLED_LIMIT] if model.other_platforms else [*LIMITS]
        if model.scale == "ct":
            limits.append(f"Enter a well without amplification as {PCR_CYCLE_COUNT}, not as text.")
        return cls(describe_model(model), describe_rules(model), describe_columns(model), limits)


def format_single_line(text: str) -> str:
    """Return ``text`` with a space for each line break or other unprintable character."""
    return "".join(character if character.isprintable() else " " for character in text)
