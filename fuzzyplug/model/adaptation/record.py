"""The record of what an adaptation estimated, and from which samples."""

from collections.abc import Hashable
from typing import Any, Self

import attrs
import pandas as pd

from fuzzyplug.data.scale import SCALES
from fuzzyplug.errors import format_count

USED, SUBSTITUTED, ABSENT, CONSTANT, NO_SIGNAL = (
    "used",
    "substituted",
    "absent",
    "constant",
    "no signal",
)
GENE_COLUMNS = ("name", "measured_as", "status", "weight", "offset", "factor")


@attrs.frozen(eq=False, kw_only=True)
class AdaptationRecord:
    """What ``model.adapted`` estimated. No outcome was read but those of the bridging samples.

    Attributes
    ----------
    genes : DataFrame
        One row for each gene of the panel before the adaptation, indexed by gene id. ``status`` is
        ``"used"``, ``"substituted"`` (by the gene in ``measured_as``), ``"absent"``, ``"constant"``
        or ``"no signal"``. ``weight`` is the gene's influence relative to training: 1 is unchanged,
        and 0 is unused. The estimator reads ``offset + factor * normalized value``.
    scale : str
        The scale of the cohort's values.
    n_samples, n_bridging, n_excluded : int
        The number of samples that were used, of those with a label, and of those that failed
        quality control and were not used.
    n_markers : int
        The number of marker genes, including the panel, that the cohort measures.
    class_proportions : dict
        The estimated fraction of each class. It is empty for other outcome types.
    multiclass_probability : float or None
        The estimated probability that the cohort holds more than one class.
    temperature : float or None
        The temperature of the adapted model's probabilities.
    sample_ids, bridging_ids : tuple
        The ids of the samples that were used, and of those with a label. They are not saved with
        the model, and are empty after `load`.
    """

    genes: pd.DataFrame
    scale: str
    n_samples: int
    n_bridging: int
    n_excluded: int
    n_markers: int
    class_proportions: dict[Hashable, float] = attrs.field(factory=dict)
    multiclass_probability: float | None = None
    temperature: float | None = None
    sample_ids: tuple[Hashable, ...] = attrs.field(default=(), repr=False)
    bridging_ids: tuple[Hashable, ...] = attrs.field(default=(), repr=False)

    def describe(self) -> str:
        """Return a methods paragraph that states the samples and the estimated parameters."""
        labelled = f"{self.n_bridging:,} of them with a label" if self.n_bridging else "unlabelled"
        excluded = f" ({self.n_excluded:,} more failed quality control)" if self.n_excluded else ""
        markers = format_count(self.n_markers, "marker gene")
        estimates = (
            "Each panel gene's offset and scale were estimated from its mean and SD, which assumes "
            f"a case mix like the training cohort's, and its weight from {markers}."
        )
        if self.class_proportions:
            pairs = self.class_proportions.items()
            proportions = ", ".join(f"{label} {proportion:.0%}" for label, proportion in pairs)
            estimates = (
                f"The class proportions ({proportions}) were estimated from {markers}, and from "
                "those each panel gene's offset, scale and weight, and the temperature of the "
                "probabilities."
            )
        return (
            f"Adapted to {format_count(self.n_samples, 'sample')} of {SCALES[self.scale]}, "
            f"{labelled}{excluded}. {estimates} The rules were not refitted."
        )

    def get_state(self) -> dict[str, Any]:
        """Return the record as plain data, without the sample ids."""
        excluded = attrs.filters.exclude("sample_ids", "bridging_ids")
        return attrs.asdict(self, recurse=False, filter=excluded) | {
            "genes": self.genes.reset_index().to_dict("list"),
            "class_proportions": [list(pair) for pair in self.class_proportions.items()],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Restore the record from the result of `get_state`."""
        genes = pd.DataFrame(state["genes"]).set_index("gene")[list(GENE_COLUMNS)]
        if state["scale"] not in SCALES:
            raise ValueError(f"the adaptation has the unknown scale {state['scale']!r}")
        state = state | {"genes": genes, "class_proportions": dict(state["class_proportions"])}
        return cls(**state)
