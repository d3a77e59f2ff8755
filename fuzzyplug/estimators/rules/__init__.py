"""Fitting and formatting that the rule-based classifiers share."""
