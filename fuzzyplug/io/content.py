"""The input hints and the output of a reader."""

from collections.abc import Sequence

import attrs
import pandas as pd

from fuzzyplug.data.resolution import Resolution


@attrs.frozen
class Hints:
    """Information from the arguments of `read` that guides the parsing of a matrix."""

    samples_in: str | None = None
    # The normalised candidate sample ids of the sample sheet.
    sample_ids: frozenset[str] = frozenset()
    # The row count of a sample sheet that is joined by position.
    n_samples: int | None = None
    gene_ids: frozenset[str] = frozenset()
    # The normalised names of the label, group and cohort columns.
    metadata_columns: frozenset[str] = frozenset()
    layer: str | None = None
    # A measure such as "TPM", or the names or patterns of the value columns.
    columns: tuple[str, ...] = ()
    # The sample, gene and value columns of a long-format table.
    long: tuple[str, ...] = ()


@attrs.define(eq=False)
class Content:
    """The data that a reader parsed from a file or directory.

    Parameters
    ----------
    expression
        Samples x genes, labelled by sample and gene id. Ids may be duplicated; NaN is missing.
    samples
        Sample metadata, indexed like ``expression``. Labels and groups are selected from it.
    symbols
        Gene symbols, indexed by gene id.
    label
        The column of ``samples`` that contains the classes, if the format has one.
    notes
        Messages on what was excluded or inferred.
    scale
        The scale of the values, if the format declares it: ``"counts"``, ``"ct"`` and so on.
    housekeeping
        The ids of the genes that the file marks as housekeeping controls.
    resolutions
        How the reader determined each fact about the input, such as its orientation.
    """

    expression: pd.DataFrame
    samples: pd.DataFrame = attrs.field(
        default=attrs.Factory(lambda self: pd.DataFrame(index=self.expression.index), True)
    )
    symbols: pd.Series | None = None
    label: str | None = None
    notes: list[str] = attrs.Factory(list)
    scale: str | None = None
    housekeeping: Sequence[str] = ()
    resolutions: list[Resolution] = attrs.Factory(list)
