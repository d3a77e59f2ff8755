"""Batch correction and domain adaptation of values that are logged and normalized per sample."""
