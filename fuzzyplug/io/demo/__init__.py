"""The demo data set. NOTICE gives its source and licence."""

from pathlib import Path

from fuzzyplug.data.dataset import Dataset
from fuzzyplug.io.dataset_reader import read

CREDIT = "Data: Golub et al. 1999, Science 286:531-537, from Bioconductor's multtest (LGPL)."


def golub() -> Dataset:
    """Load Golub's leukemia training set: 38 samples (ALL or AML) x 3,051 genes."""
    directory = Path(__file__).parent
    data = read(directory / "golub.tsv.xz", directory / "samples.tsv", "class")
    return Dataset(data.expression, data.labels, None, data.samples, data.symbols, [CREDIT])
