"""A round of a study from its start to its outcome."""
