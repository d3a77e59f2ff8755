"""Fuzzy rules for a risk or a continuous value: two zero-order Takagi-Sugeno rules."""
