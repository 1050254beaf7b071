"""What a study asks of its candidates: to predict ratings, or to rank items."""
