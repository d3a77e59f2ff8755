"""Reject 10x Genomics MatrixMarket files, whose columns are cells rather than samples."""

from typing import NoReturn

from fuzzyplug.errors import DataError
from fuzzyplug.io.source import Source


def claims(source: Source) -> bool:
    if source.path.is_dir():
        return any(source.path.glob("*.mtx")) or any(source.path.glob("*.mtx.gz"))
    return any(line.lower().startswith("%%matrixmarket") for line in source.head[:1])


def read(source: Source) -> NoReturn:
    raise DataError(
        "it is a 10x Genomics MatrixMarket matrix, whose columns are single cells, not samples. "
        "Sum the cells of each sample into a pseudobulk table, or save it with its labels as .h5ad."
    )
