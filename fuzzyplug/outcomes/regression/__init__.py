"""The regression outcome: a continuous target."""
