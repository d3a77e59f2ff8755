"""scikit-learn estimators, and the pipeline stages that they share with a study."""
