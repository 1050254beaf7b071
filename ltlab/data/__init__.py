"""Ratings: reading, cleaning, describing and splitting them."""

from ltlab.data.catalogue import Catalogue
from ltlab.data.ratings import Ratings

__all__ = ["Catalogue", "Ratings"]
