"""The panel genes of each sample, beside the training samples' means and standard deviations."""

from typing import Any, NamedTuple, Self

import attrs
import numpy as np

from fuzzyplug.arrays import Bools, Floats, Ints, find_indices
from fuzzyplug.errors import truncate_name
from fuzzyplug.model.explanation import explain_output
from fuzzyplug.model.model import Model
from fuzzyplug.model.prediction import ModelOutput, preprocess_panel

BAND_SD_COUNT = 2
MAX_NAME_LENGTH = 18


class GeneRow(NamedTuple):
    """Positions are percentages of the row's axis. A band is a low end, a mean and a high end."""

    name: str
    value: str
    position: float | None
    bands: list[list[float]]
    contribution: str


@attrs.frozen(eq=False)
class GeneProfiles:
    """Arrays over the active panel genes, in the units of the rules.

    ``groups`` has, for each sample, the two groups that it is compared with: the call and the
    runner-up, or the upper and the lower half of the training outcomes.
    """

    names: list[str]
    means: Floats
    sds: Floats
    values: Floats
    is_imputed: Bools
    is_undetected: Bools
    groups: Ints
    contributions: Floats | None

    @classmethod
    def from_output(cls, output: ModelOutput) -> Self:
        model, active = output.model, output.model.is_active
        means = model.to_rule_units(model.group_means)
        sds = np.abs(model.to_rule_units(model.group_means + _get_group_sds(model)) - means)
        imputer = model.preprocessor.imputer
        size, contributions = len(model.panel), _compute_contributions(output)
        is_undetected = imputer.informative_[:size] & (output.values == imputer.fill_[:size])
        return cls(
            [truncate_name(name, MAX_NAME_LENGTH) for name in model.get_names(model.panel[active])],
            means[:, active],
            sds[:, active],
            output.values[:, active],
            preprocess_panel(model, output.data)[0].imputed,
            is_undetected[:, active],
            _select_groups(output),
            None if contributions is None else contributions[:, active],
        )

    def build_rows(self, sample: int) -> list[GeneRow]:
        """Return the genes of one sample, with the largest contribution first."""
        values, groups = self.values[sample], self.groups[sample]
        offsets = BAND_SD_COUNT * np.array([-1, 0, 1])[:, None] * self.sds[groups, None]
        bands = self.means[groups, None] + offsets  # groups x 3 x genes
        low = np.minimum(bands.min(axis=(0, 1)), values)
        span = np.maximum(bands.max(axis=(0, 1)), values) - low
        bands, positions = (
            np.round(100 * (x - low) / np.where(span > 0, span, 1), 1) for x in (bands, values)
        )
        terms = None if self.contributions is None else self.contributions[sample]
        order = range(len(values)) if terms is None else np.argsort(-np.abs(terms), kind="stable")
        rows = []
        for gene in order:
            status = "undetected" if self.is_undetected[sample, gene] else ""
            status = "imputed" if self.is_imputed[sample, gene] else status
            rows.append(
                GeneRow(
                    self.names[gene],
                    status or f"{values[gene]:.2f}",
                    None if status else positions[gene],
                    bands[:, :, gene].tolist(),
                    "" if terms is None else f"{terms[gene]:+z.2f}",
                )
            )
        return rows


def _get_group_sds(model: Model) -> Floats:
    """Format 2 has only the pooled standard deviations, and format 1 has none."""
    if model.training is not None:
        return model.training.group_sds
    if (reference := model.cohort_reference) is None:
        return np.zeros_like(model.group_means)
    sds = reference.statistics.within_sd[find_indices(model.panel, reference.preprocessor.genes)]
    return np.asarray(sds * np.abs(model.reference_to_estimator.factor))


def _select_groups(output: ModelOutput) -> Ints:
    if not len(output.model.classes):
        return np.tile([1, 0], (len(output.scores), 1))
    calls = output.model.calibration.predict(output.scores)
    is_call = np.arange(output.scores.shape[1]) == calls[:, None]
    return np.column_stack([calls, np.where(is_call, -np.inf, output.scores).argmax(axis=1)])


def _compute_contributions(output: ModelOutput) -> Floats | None:
    """Return each gene's part of the margin or the score, if the model can tell."""
    if len(output.model.classes):
        explanation = explain_output(output)
        return None if explanation is None else explanation.genes.to_numpy()
    rules: Any = output.model.rules
    if not hasattr(rules, "compute_contributions"):
        return None
    return np.asarray(rules.compute_contributions(output.values))
