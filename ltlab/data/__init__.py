"""From files to `Ratings`. `loading.py` takes a file through these steps, each a package:

formats     its bytes become a `Table` of raw columns
columns     the header is found, and the user, item, rating and time columns
cells       those columns are parsed into codes, numbers and seconds
cleaning    unusable rows are dropped and repeats merged, which gives `Ratings`
attributes  side tables are joined to the users and items
"""

from ltlab.data.catalogue import Catalogue
from ltlab.data.description import describe, summary_lines
from ltlab.data.loading import load, read_pairs
from ltlab.data.periods import before, between, event_times
from ltlab.data.ratings import Ratings
from ltlab.data.snapshot import fingerprint, open_snapshot, save_snapshot
from ltlab.settings.data import DataOptions

__all__ = [
    "Catalogue",
    "DataOptions",
    "Ratings",
    "before",
    "between",
    "describe",
    "event_times",
    "fingerprint",
    "load",
    "open_snapshot",
    "read_pairs",
    "save_snapshot",
    "summary_lines",
]
