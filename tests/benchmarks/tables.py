"""Data set loading and Markdown table output for the benchmarks."""

import os
import re
import sys
from functools import cache
from pathlib import Path

import pandas as pd

import fuzzyplug as fp

ROOT = Path(__file__).parents[2]
DATA_DIRECTORY = Path(os.environ.get("FUZZYPLUG_SHARED", ROOT.parent / "shared")) / "data"
DOCS_DIRECTORY = ROOT / "docs"


@cache
def load_dataset(name):
    """Load a public data set with unprocessed values, in the order of its sample sheet."""
    if not DATA_DIRECTORY.is_dir():
        sys.exit(f"{DATA_DIRECTORY} is missing; set FUZZYPLUG_SHARED to the data directory.")
    sheet_path = DATA_DIRECTORY / name / "samples.tsv"
    data = fp.read(DATA_DIRECTORY / name / "expression.tsv.gz", sheet_path, "class")
    order = pd.read_csv(sheet_path, sep="\t", dtype=str)["sample"]
    return fp.Dataset(data.expression.loc[order], data.labels, samples=data.samples)


def format_markdown(rows):
    table = pd.DataFrame(rows).fillna("")
    cells = [list(table), ["---"] * table.shape[1], *table.astype(str).to_numpy()]
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)


def replace_docs_table(title, text):
    """Replace the table that follows ``<!-- measured: title -->`` in the manual."""
    marker = f"<!-- measured: {title} -->\n\n"
    [page] = (page for page in DOCS_DIRECTORY.glob("*.md") if marker in page.read_text())
    page.write_text(re.sub(rf"{marker}(\|.*\n)*", lambda _: marker + text, page.read_text()))


def format_percent(fraction):
    return f"{100 * fraction:.1f}"
