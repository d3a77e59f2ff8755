"""Performance estimates from out-of-fold scores, for any outcome type.

`predictions` holds the scores, `scored` weights them and defines a metric, `selection` selects a
pipeline, and `estimate` reports a metric with its confidence interval from `intervals`.
"""
