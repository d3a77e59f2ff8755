"""The record of how one fact about the input was determined."""

from typing import Literal

import attrs

from fuzzyplug.errors import argument

type ResolutionSource = Literal["declared", "stated", "verified", "conservative"]


@attrs.frozen
class Resolution:
    """One fact about the input, such as its orientation, scale or patient column.

    Parameters
    ----------
    fact, value
        What was resolved, and to what: ``"scale"`` and ``"ct"``.
    source
        ``"declared"`` by an option, ``"stated"`` by the file, or ``"verified"`` as the only
        interpretation that fits the input. ``"conservative"`` marks a choice that concerns
        validation alone, and is safe whichever interpretation is true.
    option
        The keyword of `read` or `Study` that overrides it, or ``""``.
    evidence
        The reason, as a short phrase.
    remedy
        If there is no ``option``, the edit of the input that overrides it, as an imperative.
    """

    fact: str
    value: str
    source: ResolutionSource
    option: str = ""
    evidence: str = ""
    remedy: str = ""

    def __str__(self) -> str:
        evidence = f": {self.evidence}" if self.evidence else ""
        remedy = f"; to override, {self.remedy}" if self.remedy else ""
        override = f"; override with {argument(self.option)}" if self.option else remedy
        return f"{self.fact}: {self.value} ({self.source}{evidence}{override})"
