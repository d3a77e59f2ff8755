"""The records of what a study found."""
