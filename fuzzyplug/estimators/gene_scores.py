"""Call a criterion or filter plugin, and validate the scores that it returns."""

from typing import Any

import numpy as np

from fuzzyplug.arrays import ColumnView, Floats, Labels
from fuzzyplug.choices import ResolvedChoice


def compute_gene_scores(
    scorer: ResolvedChoice, X: Floats | ColumnView, y: Labels, **context: Any
) -> Floats:
    """Return one score per gene. ``scorer`` gets ``X`` read-only, as other pipelines share it.

    A scorer with the parameter ``columns`` gets the matrix behind a view, which saves a copy.
    """
    with scorer.attribute_errors():
        if isinstance(X, ColumnView) and "columns" in scorer.bind(columns=X.columns).keywords:
            score, matrix = scorer.bind(**context, columns=X.columns), X.matrix.view()
        else:
            score, matrix = scorer.bind(**context), np.asarray(X).view()
        matrix.flags.writeable = False
        scores = np.asarray(score(matrix, y.copy()), dtype=float)
    if scores.shape != (X.shape[1],):
        raise scorer.build_error(
            f"returned shape {scores.shape}; expected one score for each of {X.shape[1]:,} genes"
        )
    if np.isnan(scores).any():
        raise scorer.build_error(f"returned NaN for {np.isnan(scores).sum():,} genes")
    return scores
