"""Which candidates a study tries, and in what order."""
