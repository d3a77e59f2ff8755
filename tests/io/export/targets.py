"""Evaluate exports with NumPy, R and LibreOffice. Each returns a table like ``model.calls``."""

import subprocess

import numpy as np
import openpyxl
import pandas as pd

import fuzzyplug as fp
from fuzzyplug.io.export.model_expression import build_program

R_SCRIPT = """
for (script in Sys.glob("*.R")) {
  source(script)
  table <- read.csv(sub("R$", "csv", script), check.names = FALSE, encoding = "UTF-8")
  expression <- as.matrix(table[-1])
  rownames(expression) <- table[[1]]
  calls <- predict_fuzzyplug(expression)
  rows <- do.call(paste, c(unname(calls), sep = "\\t"))
  header <- paste(names(calls), collapse = "\\t")
  writeLines(c(header, rows), sub("R$", "tsv", script), useBytes = TRUE)
}
"""


def evaluate_program(model, X):
    program = build_program(model.model_)
    outputs = program.results | {"imputed": program.imputed, "no_call": program.no_call}
    rows = X.rename(columns=str).reindex(columns=program.genes).to_numpy()
    return pd.DataFrame(
        {name: np.asarray(node.evaluate(x)).item() for name, node in outputs.items()} for x in rows
    )


def evaluate_in_r(run_r, directory, cases):
    """Evaluate each pair of a model and its samples x genes, in one process."""
    for index, (model, X) in enumerate(cases):
        fp.export(model, directory / f"{index}.R")
        X.T.to_csv(directory / f"{index}.csv", index_label="gene")
    run_r(R_SCRIPT, directory)
    options = {"quoting": 3, "na_values": "NA", "keep_default_na": False}
    options["dtype"] = {"call": str, "no_call": str}
    return [pd.read_table(directory / f"{index}.tsv", **options) for index in range(len(cases))]


def fill_workbook(path, X):
    """Replace the sheet Input by ``X`` (samples x genes), as pasting would."""
    workbook = openpyxl.load_workbook(path)
    sheet = workbook["Input"]
    sheet.delete_rows(1, sheet.max_row)
    rows = [("gene", *X.index), *X.T.itertuples()]
    for row, values in enumerate(rows, start=1):
        for column, value in enumerate(values, start=1):
            cell = sheet.cell(row, column, None if pd.isna(value) else value)
            if isinstance(value, str) and value != "=NA()":
                cell.data_type = "s"
    workbook.save(path)


def recalculate_workbooks(directory, paths):
    """Return the workbooks with the values that LibreOffice computes, in one process."""
    profile = f"-env:UserInstallation={(directory / 'profile').as_uri()}"
    output_directory = directory / "computed"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir"]
    subprocess.run([*command, output_directory, *paths], check=True, capture_output=True)
    return [output_directory / path.name for path in paths]


def read_results(path):
    table = pd.read_excel(path, "Results", index_col=0, dtype=object, keep_default_na=False)
    return table.loc[table.index != "", ~table.columns.str.startswith("Unnamed")]


def evaluate_in_libreoffice(directory, cases):
    paths = [directory / f"{index}.xlsx" for index in range(len(cases))]
    for path, (model, X) in zip(paths, cases, strict=True):
        fp.export(model, path)
        fill_workbook(path, X)
    return list(map(read_results, recalculate_workbooks(directory, paths)))
