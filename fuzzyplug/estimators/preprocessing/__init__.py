"""Preprocessing of expression values: normalisation, then imputation."""
