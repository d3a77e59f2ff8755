"""Extract the components of R matrices, data frames and Bioconductor containers."""

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Floats
from fuzzyplug.errors import DataError
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.readers.r.r_values import RValue

_S4_MATRIX_CLASSES = {"dgCMatrix", "dgRMatrix", "dgTMatrix", "dgeMatrix"}


@attrs.frozen
class Experiment:
    """Assay matrices of shape (n_genes, n_samples), with sample and gene metadata."""

    assays: dict[str, RValue]
    samples: RValue
    genes: RValue
    # A SummarizedExperiment stores the gene ids separately from its assays.
    gene_ids: RValue = attrs.Factory(RValue)


def parse_experiment(value: RValue) -> Experiment | None:
    """Detect S4 containers by their slots, so that subclasses such as DESeqDataSet also match."""
    if assays := value.get_slot("assayData"):
        metadata = value.get_slot("phenoData", "data"), value.get_slot("featureData", "data")
        return Experiment(dict(sorted(assays.items())), *metadata)
    if value.get_slot("assays") and value.get_slot("colData"):
        return _parse_summarized_experiment(value)
    if "DGEList" in value.classes:
        counts = value.get_item("counts")
        return Experiment({"counts": counts}, value.get_item("samples"), value.get_item("genes"))
    if {"EList", "EListRaw"} & set(value.classes):
        metadata = value.get_item("targets"), value.get_item("genes")
        return Experiment({"E": value.get_item("E")}, *metadata)
    return None


def _parse_summarized_experiment(value: RValue) -> Experiment:
    # Before Bioconductor 3.10 the assays were a reference class, stored as an environment.
    fields = value.get_slot("assays", ".xData")
    assays = (
        value.get_slot("assays", "data") or fields.get_item(".->data") or fields.get_item("data")
    )
    ranges = value.get_slot("rowRanges")
    gene_ids = (
        value.get_slot("NAMES")
        or ranges.get_slot("ranges", "NAMES")
        or ranges.get_slot("partitioning", "NAMES")
    )
    samples, genes = value.get_slot("colData"), (ranges or value).get_slot("elementMetadata")
    return Experiment(dict(assays.get_slot("listData").items()), samples, genes, gene_ids)


def is_matrix(value: RValue) -> bool:
    if value.type_name == "S4":
        return not _S4_MATRIX_CLASSES.isdisjoint(value.classes)
    return value.is_numeric and len(value.get_slot("dim")) == 2


def is_frame(value: RValue) -> bool:
    is_base_frame = value.type_name == "VEC" and "data.frame" in value.classes
    return is_base_frame or bool(value.get_slot("nrows"))


def parse_matrix(value: RValue) -> tuple[Floats, list[str], list[str]]:
    """Return the values, the row names and the column names. Missing names give empty lists."""
    if is_frame(value):
        columns = get_columns(value)
        if all(column.is_numeric for _, column in columns):
            values = np.array([column.to_floats() for _, column in columns]).T
            return values, get_row_names(value), [name for name, _ in columns]
    if not is_matrix(value):
        raise DataError(
            f"its values have the R class {(value.classes or [value.type_name])[0]}, which is not "
            "a numeric matrix. In R, convert them with as.matrix() and save the result."
        )
    row_count, column_count = (value.get_slot("dim") or value.get_slot("Dim")).to_integers()
    limits.check_size(row_count * column_count, limits.MAX_VALUE_COUNT, "values")
    if value.get_slot("i") or value.get_slot("j"):
        values = _densify_matrix(value, row_count, column_count)
    else:
        values = (value.get_slot("x") or value).to_floats().reshape(column_count, row_count).T
    dimnames = value.get_slot("dimnames") or value.get_slot("Dimnames")
    row_names, column_names = [names.to_strings() for _, names in dimnames.items()] or ([], [])
    return values, row_names, column_names


def _densify_matrix(sparse: RValue, row_count: int, column_count: int) -> Floats:
    """Convert CSC, CSR or COO: slots ``i`` and ``j`` are indices, ``p`` is the index pointer."""
    entries = sparse.get_slot("x").to_floats()

    def get_indices(slot_name: str) -> np.typing.NDArray[np.intp]:
        if indices := sparse.get_slot(slot_name):
            return indices.to_floats().astype(np.intp)
        return (
            np.searchsorted(sparse.get_slot("p").to_floats(), np.arange(len(entries)), "right") - 1
        )

    values = np.zeros((row_count, column_count), order="F")
    np.add.at(values, (get_indices("i"), get_indices("j")), entries)
    return values


def get_columns(frame: RValue) -> list[tuple[str, RValue]]:
    """Return the atomic columns of a data.frame or DataFrame, skipping list and matrix columns."""
    columns = (frame.get_slot("listData") or frame).items()
    return [(name, c) for name, c in columns if c.is_vector and len(c.get_slot("dim")) < 2]


def get_row_names(frame: RValue) -> list[str]:
    """Return an empty list for automatic row names, which R stores as ``c(NA, row_count)``."""
    names = (frame.get_slot("row.names") or frame.get_slot("rownames")).to_strings()
    return [] if names[:1] == [""] and len(names) == 2 else names


def parse_metadata(frame: RValue) -> pd.DataFrame:
    """Convert an R data frame to a DataFrame of strings."""
    columns, row_names = get_columns(frame), get_row_names(frame)
    table = pd.DataFrame({i: c.to_strings() for i, (_, c) in enumerate(columns)}, dtype=object)
    table = table.set_axis([name for name, _ in columns], axis=1)
    return table.set_axis(row_names) if row_names and columns else table
