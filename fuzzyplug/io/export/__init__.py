"""Export a model as an R script or a workbook. Each target prints the same expression tree."""
