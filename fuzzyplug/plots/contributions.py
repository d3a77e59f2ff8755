"""Bar plot of the gene contributions to one prediction."""

from collections.abc import Hashable

import numpy as np
from matplotlib.axes import Axes

from fuzzyplug.errors import SettingError, format_count, format_suggestion
from fuzzyplug.estimators.explanation import Explanation
from fuzzyplug.plots.style import COLORS, format_label, prepare_axes

MAX_BAR_COUNT = 15


def contributions(
    explanation: Explanation, sample: Hashable | None = None, ax: Axes | None = None
) -> Axes:
    """Plot each gene's contribution to the margin of ``sample`` (by default the first sample).

    ``explanation`` comes from ``model.explain``. The bars sum to the margin; the smallest
    contributions are pooled in the last bar.
    """
    if not isinstance(explanation, Explanation):
        raise SettingError(
            f"This plot requires model.explain(samples), got {type(explanation).__name__}."
        )
    samples = explanation.calls.index.tolist()
    if sample is not None and sample not in samples:
        raise SettingError(f"There is no sample {sample!r}. {format_suggestion(sample, samples)}")
    ax, row = prepare_axes(ax), 0 if sample is None else samples.index(sample)
    values = explanation.genes.to_numpy()[row]
    largest, pooled = np.split(np.argsort(-np.abs(values), kind="stable"), [MAX_BAR_COUNT])
    labels, widths = [format_label(explanation.names[k]) for k in largest], values[largest].tolist()
    if len(pooled):
        labels.append(format_count(len(pooled), "other gene"))
        widths.append(values[pooled].sum())

    ax.barh(range(len(labels)), widths, color=[COLORS[0] if w > 0 else COLORS[1] for w in widths])
    ax.set_yticks(range(len(labels)), labels, fontsize=8)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=4)
    ax.axvline(0, color="black", linewidth=0.8)
    predicted, runner_up = map(format_label, explanation.contest.iloc[row])
    ax.set_xlabel(f"< favours {runner_up}  |  favours {predicted} >")
    ax.set_title(f"{format_label(samples[row])}: margin {values.sum():.2f}", fontsize="medium")
    return ax
