"""Studies: planning, searching, logging and choosing."""
