"""Finding a table's header, and the role of each column. Start at `roles.py`."""
