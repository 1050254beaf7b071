"""Finding components, building them from settings, and fitting them to a fold."""
