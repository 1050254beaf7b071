"""The store on disk. It loads no numerical library, so that listing and showing are quick."""

from ltlab.store.record import Record
from ltlab.store.store import Store
from ltlab.store.trial import Origin, Status, Trial

__all__ = ["Origin", "Record", "Status", "Store", "Trial"]
