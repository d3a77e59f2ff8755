"""The fitted model: its pipeline, its predictions for new samples, and its adaptation."""
