"""External validation of a saved model. `run.assess` is the entry point."""
