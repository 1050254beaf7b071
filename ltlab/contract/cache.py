"""Shared work, kept within a memory budget."""

import sys
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ltlab.data import Catalogue

Value = TypeVar("Value")

DEFAULT_BUDGET = 512 * 2**20


@dataclass
class _Entry:
    value: Any
    size: int
    seconds: float
    priority: float = 0.0


class Cache:
    """When full, drops what is large, quick to recompute and long unused (GreedyDual-Size)."""

    def __init__(self, budget: int = DEFAULT_BUDGET) -> None:
        self.budget = budget
        self.size = 0
        self._entries: dict[Hashable, _Entry] = {}
        self._age = 0.0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self.budget,)

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        entry = self._entries.get(key)
        if entry is None:
            started = time.perf_counter()
            value = compute()
            entry = _Entry(value, _bytes_in(value, set()), time.perf_counter() - started)
        with self._lock:
            entry.priority = self._age + entry.seconds / entry.size
            if key not in self._entries and entry.size <= self.budget:
                self._entries[key] = entry
                self.size += entry.size
                if self.size > self.budget:
                    self._evict()
        return entry.value

    def clear(self) -> None:
        with self._lock:
            self._entries, self.size = {}, 0

    def _evict(self) -> None:
        # Free a tenth more than needed, so that one sort serves many insertions.
        for key, entry in sorted(self._entries.items(), key=lambda pair: pair[1].priority):
            if self.size <= 0.9 * self.budget:
                break
            del self._entries[key]
            self.size -= entry.size
            self._age = entry.priority


def _bytes_in(value: Any, seen: set[int]) -> int:
    """The memory that a value keeps alive, apart from what belongs to the whole data set."""
    if id(value) in seen or isinstance(value, Cache | Catalogue | type) or callable(value):
        return 1
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        return value.nbytes + 128
    if isinstance(value, pd.DataFrame | pd.Series | pd.Index):
        return sys.getsizeof(value)
    if isinstance(value, dict):
        parts = list(value.values())
    elif isinstance(value, list | tuple):
        parts = list(value)
    else:
        parts = list(getattr(value, "__dict__", {}).values())
    return sys.getsizeof(value) + sum(_bytes_in(part, seen) for part in parts)
