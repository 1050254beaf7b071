"""From a file, a folder or a DataFrame to a `Table`. Start at `reading.py`."""
