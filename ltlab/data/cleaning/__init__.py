"""From a `Table` to its usable `Rows` (`rows.py`), and on to `Ratings` (`clean.py`)."""
