"""New samples, with their genes matched to the columns that a model reads."""

from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from sklearn.utils import check_array

from fuzzyplug.arrays import Bools, Floats, Ints
from fuzzyplug.data.dataset import Dataset, build_expression_frame
from fuzzyplug.data.genes import match_genes
from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.model.model import Model


@attrs.frozen(eq=False)
class AlignedInput:
    """The raw ``values`` of the samples ``ids`` in the model's ``columns``.

    A column that is not ``present`` holds NaN. ``is_unused`` marks the genes of ``full_matrix``,
    the input as it came, that the model does not read. ``scale`` is the one that its file states.
    """

    ids: pd.Index
    columns: Ints
    values: Floats
    present: Bools
    full_matrix: Floats
    is_unused: Bools
    scale: str | None
    notes: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        if np.isinf(self.values).any():
            raise DataError("Some values are infinite. If they are log(0), give them unlogged.")

    @classmethod
    def from_data(cls, model: Model, X: Any) -> Self:
        """Match a Dataset, an AnnData or a DataFrame by gene id, and an array by position."""
        data = X if isinstance(X, Dataset) else None
        table, columns = as_table(X), model.columns
        is_frame = isinstance(table, pd.DataFrame)
        full = table.to_numpy() if is_frame else table
        full = check_array(full, dtype=np.float64, ensure_all_finite=False)
        ids = table.index if is_frame else pd.RangeIndex(len(full))
        is_unused, scale = np.ones(full.shape[1], dtype=bool), data.scale if data else None
        has_no_ids = isinstance(model.genes, pd.RangeIndex)
        if not is_frame or (has_no_ids and table.columns.dtype.kind != "i"):
            if full.shape[1] != len(model.genes):
                raise DataError(
                    f"X has {full.shape[1]} features, but SignatureClassifier is expecting "
                    f"{len(model.genes)} features as input. An array must have the training "
                    "genes in their order; give a DataFrame to match them by id."
                )
            is_unused[columns], present = False, np.ones(len(columns), dtype=bool)
            return cls(ids, columns, full.take(columns, axis=1), present, full, is_unused, scale)

        symbols = pd.Series(
            list(model.symbols.values()), model.get_ids(list(model.symbols)), object
        )
        matching = match_genes(model.genes[columns], table.columns, symbols, data and data.symbols)
        is_unused[[column for matched in matching.columns for column in matched]] = False
        values, present = matching.extract_values(full), matching.matched_mask
        aligned = cls(ids, columns, values, present, full, is_unused, scale, matching.notes)
        if not aligned.has(model.panel).any() and present.mean() < 0.1:
            raise DataError(
                f"The gene ids do not match. The model knows ids such as "
                f"{format_list(model.get_ids(model.panel), 3)}; these data have "
                f"{format_list(table.columns, 3)}. Give their symbols with "
                f"{argument('annotation')}, or check that the matrix is samples x genes."
                + "".join(f" {note}" for note in matching.notes)
            )
        return aligned

    def select_samples(self, mask: Bools) -> Self:
        """Return the samples in ``mask``."""
        if mask.all():
            return self
        return attrs.evolve(
            self, ids=self.ids[mask], values=self.values[mask], full_matrix=self.full_matrix[mask]
        )

    def take(self, columns: Ints) -> Floats:
        """Return the values of some of the model's columns."""
        return self.values.take(self.columns.searchsorted(columns), axis=1)

    def has(self, columns: Ints) -> Bools:
        """Return which of ``columns`` the input has."""
        return np.asarray(self.present[self.columns.searchsorted(columns)])


def as_table(X: Any) -> Any:
    """Return a DataFrame with unique gene ids if ``X`` names its genes, and otherwise ``X``."""
    if isinstance(X, Dataset):
        return X.expression
    is_anndata = hasattr(X, "var_names") and hasattr(X, "to_df")
    table = X.to_df() if is_anndata else X
    return build_expression_frame(table) if isinstance(table, pd.DataFrame) else table
