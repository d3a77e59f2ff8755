"""A printable page for each sample: its result, quality control, genes and rules."""
