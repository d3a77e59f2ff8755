"""The summary, the report and the output directory of an external validation."""
