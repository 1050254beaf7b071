"""Refusing work that cannot fit in memory."""

import contextlib
import os
from pathlib import Path

import psutil

from ltlab.errors import LtlabError

LIMIT_VARIABLE = "LTLAB_MEMORY_GB"


def require_memory(needed: float, what: str) -> None:
    """The limit is the machine's size, not what is free now, so that results repeat."""
    if needed and needed > (limit := _limit()):
        raise LtlabError(
            f"{what} needs about {needed / 1e9:.3g} GB for one fold, and the limit is "
            f"{limit / 1e9:.3g} GB. Use smaller groups or less data, or raise {LIMIT_VARIABLE}."
        )


def _limit() -> float:
    if stated := os.environ.get(LIMIT_VARIABLE):
        try:
            return float(stated) * 1e9
        except ValueError:
            raise LtlabError(f"{LIMIT_VARIABLE} must be a number, not {stated!r}.") from None
    total = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):  # No container, or one without a limit.
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    # Folds run side by side, so one may not take everything.
    return total / 3
