"""Reading and writing of files.

`dataset_reader` runs the steps of `read`. `inputs` resolves each argument to a `source`, and
`dispatch` selects one of the `readers`, which returns a `content` or a text table (`parsing`). A
table can become a `matrix`, a `sample_sheet` or gene `symbols`; `assembly` combines them.
"""
