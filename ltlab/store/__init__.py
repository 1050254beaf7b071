"""The store on disk. It needs only the standard library, so that listing and showing are quick."""

from ltlab.store.ledger import Ledger
from ltlab.store.store import Store
from ltlab.store.trial import Origin, Trial

__all__ = ["Ledger", "Origin", "Store", "Trial"]
