"""MLflow and Optuna, as mirrors of a study's record."""
