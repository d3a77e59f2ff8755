"""Readers for per-sample files: one file (`sample_file`), or a directory or archive (`reader`)."""
