"""The redundancy removal of Bonilla Huerta et al. (2008), as a scikit-learn feature selector."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from fuzzyplug.arrays import Bools, ColumnView, Floats, Ints
from fuzzyplug.choices import Choice, ResolvedChoice, resolve_choice
from fuzzyplug.errors import SettingError, format_suggestion
from fuzzyplug.estimators.base import check_number, checked_training
from fuzzyplug.estimators.class_moments import ClassMoments
from fuzzyplug.estimators.gene_scores import compute_gene_scores
from fuzzyplug.estimators.redundancy.fuzzification import Ranges
from fuzzyplug.estimators.redundancy.grouping import (
    MIN_CORRELATION,
    Grouping,
    group_by_cosine,
    group_by_residual,
)

SIMILARITIES = ("residual", "cosine")


class RedundancyReducer(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keep one representative of each group of equivalent genes, and drop constant genes.

    Parameters
    ----------
    similarity
        ``"residual"`` groups the 300 most relevant genes by their within-class correlation,
        and keeps the others. ``"cosine"`` is the paper's: all genes, by their fuzzy levels.
    criterion
        The name of a criterion, or a function ``score(X, y)``. A group keeps its top scorer.
    alpha
        The level of the alpha-cut. ``"auto"`` is the paper's rule for ``"cosine"``; for
        ``"residual"`` it is 0.75, or higher if independent genes reach that at this sample size.
    n_groups
        Cut into this many groups, regardless of ``alpha``, and keep that many genes.
    ranges
        For ``"cosine"``: fuzzify over each gene's range (``"gene"``) or the ``"global"`` range.
    random_state
        The seed for a criterion that takes one.

    Attributes
    ----------
    groups_ : ndarray of shape (n_genes,)
        For each gene, the column of its representative; -1 if it has none.
    alpha_ : float
        The level that was used for the alpha-cut.
    """

    def __init__(
        self,
        similarity: str = "residual",
        criterion: Any = "mi",
        alpha: float | str = "auto",
        n_groups: int | None = None,
        ranges: Ranges = "gene",
        random_state: int | None = 0,
    ) -> None:
        self.similarity = similarity
        self.criterion = criterion
        self.alpha = alpha
        self.n_groups = n_groups
        self.ranges = ranges
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Group the genes of ``X`` (n_samples, n_genes), and select the representatives."""
        criterion = resolve_choice("criterion", Choice.parse(self.criterion))
        X, y = checked_training(self, X, y)
        codes = np.unique(y, return_inverse=True)[1]
        variable_genes = np.flatnonzero(np.ptp(X, axis=0))
        self.groups_, self.alpha_ = np.full(X.shape[1], -1), 1.0
        if len(variable_genes):
            X = X[:, variable_genes]
            grouping = self.group(X, codes)
            representatives = select_representatives(
                grouping, criterion, X, codes, self.random_state
            )
            self.groups_[variable_genes] = np.append(variable_genes, -1)[representatives]
            self.alpha_ = grouping.alpha
        return self

    def group(
        self,
        X: Floats | ColumnView,
        y: Ints,
        moments: ClassMoments | None = None,
        min_alpha: float = MIN_CORRELATION,
    ) -> Grouping:
        """Return the gene groups, which do not depend on ``criterion``. ``y`` has class codes."""
        if self.similarity not in SIMILARITIES:
            suggestion = format_suggestion(self.similarity, SIMILARITIES)
            raise SettingError(f"Unknown similarity {self.similarity!r}. {suggestion}")
        check_number("alpha", self.alpha, "auto")
        check_number("n_groups", self.n_groups, None, whole=True)
        alpha = None if self.alpha == "auto" else float(self.alpha)
        if self.similarity == "cosine":
            return group_by_cosine(np.asarray(X), alpha, self.n_groups, self.ranges)
        moments = moments or ClassMoments.of(np.asarray(X), y)
        return group_by_residual(X, y, moments, alpha, self.n_groups, min_alpha)

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return np.asarray(self.groups_ == np.arange(len(self.groups_)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def select_representatives(
    grouping: Grouping, criterion: ResolvedChoice, X: Floats | ColumnView, y: Ints, seed: int | None
) -> Ints:
    """Return the column of each gene's representative, selected by ``criterion``; -1 for none."""
    pool = X if len(grouping.pool) == X.shape[1] else X.take(grouping.pool, axis=1)
    relevance = compute_gene_scores(criterion, pool, y, random_state=seed)
    return grouping.find_representatives(relevance, X.shape[1])
