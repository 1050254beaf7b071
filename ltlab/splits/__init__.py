"""Dividing a data set into training rows and test rows. No split looks at a rating's value."""

from ltlab.splits.popularity import Popularity
from ltlab.splits.protocols import choose_protocol
from ltlab.splits.split import UNKNOWN, Split, Training, codes_in
from ltlab.splits.splits import Splits

__all__ = ["UNKNOWN", "Popularity", "Split", "Splits", "Training", "choose_protocol", "codes_in"]
