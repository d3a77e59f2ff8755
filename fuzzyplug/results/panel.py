"""Statistics of a panel: each gene's association with the outcome, and its selection stability."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from fuzzyplug.arrays import Floats, Ints, Labels, find_indices
from fuzzyplug.model.base import BaseSignature
from fuzzyplug.model.pipeline.state import FitState

# These scales are preprocessed to log2, and a PCR cycle is a doubling. Values that came logged have
# an unknown base, or were standardized.
LOG2_SCALES = ("counts", "tpm", "intensity", "ct")


def compute_frequencies(panels: Sequence[Ints], n_genes: int) -> Floats:
    """Return the fraction of the folds that selected each gene."""
    return np.bincount(np.concatenate(panels), minlength=n_genes) / len(panels)


def compute_stability(panels: Sequence[Ints], n_genes: int) -> float | None:
    """Return the index of Nogueira et al. (2018): 1 for identical panels, and 0 for random ones.

    It is undefined for a single fold, and for a panel of all the genes.
    """
    frequencies = compute_frequencies(panels, n_genes)
    if len(panels) < 2 or (mean := frequencies.mean()) == 1:
        return None
    variance = len(panels) / (len(panels) - 1) * (frequencies * (1 - frequencies)).mean()
    return float(1 - variance / (mean * (1 - mean)))


def build_panel_table(
    model: BaseSignature, state: FitState, panels: Sequence[Ints], patients: Ints
) -> pd.DataFrame:
    """Return a row for each panel gene, best first. ``patients`` are the training samples'.

    ``attrs`` has the number of genes that were tested (``n_genes``), and of rows (``n_rows``).
    """
    outcome = state.matrix.outcome
    scale = getattr(getattr(state.preprocessor.normalizer, "curve_", None), "scale", None)
    oriented = state.panel_values * _get_orientation(state)
    values, y = _average_replicates(state.values.matrix, state.y, patients)
    p_values = outcome.compute_p_values(values, y)[state.genes]
    tested = find_indices(state.panel, state.genes)
    table = pd.DataFrame(
        {
            "name": model.gene_names_,
            **outcome.describe_genes(oriented, state.y, scale in LOG2_SCALES),
            "p_value": p_values[tested],
            "fdr": false_discovery_control(p_values)[tested],
            "frequency": compute_frequencies(panels, model.n_features_in_)[state.panel],
            "substitutes": list(map(model.substitutes_.get, model.genes_)),
        },
        pd.Index(model.genes_, name="gene"),
    )
    table.attrs = {"n_genes": len(p_values), "n_rows": len(y)}
    return table


def _average_replicates(X: Floats, y: Labels, patients: Ints) -> tuple[Floats, Labels]:
    """Return a row for each patient and outcome, since replicates would shrink any p-value."""
    if len(np.unique(patients)) == len(y):
        return X, y
    keys = patients * len(y) + np.unique(y, return_inverse=True)[1]
    _, first, rows, counts = np.unique_all(keys)
    sums = np.zeros((len(first), X.shape[1]))
    for row, sample in zip(rows, X, strict=True):
        sums[row] += sample
    sums /= counts[:, None]
    return sums, y[first]


def _get_orientation(state: FitState) -> int:
    """Return -1 if the preprocessed values rise with the Ct, and so fall with the expression."""
    matrix = state.matrix
    if matrix.scales[state.anchor] != "ct":
        return 1
    is_anchor = matrix.cohorts[state.rows] == state.anchor
    cycles = pd.DataFrame(matrix.X[np.ix_(state.rows[is_anchor], state.panel)])
    return -1 if cycles.corrwith(pd.DataFrame(state.panel_values[is_anchor])).mean() > 0 else 1
