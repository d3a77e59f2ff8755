"""Statistics of right-censored times, on arrays. They agree with R's ``survival`` package."""
