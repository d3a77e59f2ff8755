"""The CPU time of an export and of a hundred patient reports, for the largest default panels."""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

import fuzzyplug as fp
from tests.benchmarks.tables import DATA_DIRECTORY

PAGE_COUNT, REPEAT_COUNT = 100, 3
# The directory, the outcome's columns and the panel size.
STUDIES = {
    "`prostate`, 2 classes": ("data/prostate", {"label": "class"}, 50),
    "`khan`, 4 classes": ("data/khan", {"label": "class"}, 50),
    "`dlbcl_chop`, survival": ("survival/dlbcl_chop", {"time": "time", "event": "event"}, 30),
    "`liver_alt`, regression": ("regression/liver_alt", {"target": "target"}, 30),
}


def measure_seconds(write, name, *arguments):
    times = []
    for _ in range(REPEAT_COUNT):
        with TemporaryDirectory() as directory:
            start = process_time()
            write(*arguments, Path(directory, name))
            times.append(process_time() - start)
    return f"{np.median(times):.2f}"


def generate_tables(write):
    rows = []
    for title, (path, outcome, gene_count) in STUDIES.items():
        directory = DATA_DIRECTORY.parent / path
        data = fp.read(directory / "expression.tsv.gz", directory / "samples.tsv", **outcome)
        model = fp.Study(n_genes=gene_count, baselines=False).run(data).model
        X = data.expression.iloc[np.arange(PAGE_COUNT) % len(data.expression)]
        rows.append(
            {
                "Model": title,
                "Genes": gene_count,
                "R script": measure_seconds(fp.export, "model.R", model),
                "Workbook": measure_seconds(fp.export, "model.xlsx", model),
                f"{PAGE_COUNT} pages": measure_seconds(fp.write_patient_reports, "pages", model, X),
            }
        )
    yield "export", rows
