"""The steps of a pipeline, and the runner that fits them on training samples."""
