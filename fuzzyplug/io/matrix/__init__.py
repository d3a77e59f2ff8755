"""Convert a parsed table to an expression matrix. `builder.read_matrix` is the entry point.

A long table is detected by `long_format` and read by `pivot`. A wide table passes through `header`,
`grid`, `row_ids`, `orientation` and `non_samples`. Both end with `measures` and `controls`.
"""
