"""Refusing work that cannot fit in memory."""

import os

from ltlab.errors import LtlabError
from ltlab.machine import total_memory

LIMIT_VARIABLE = "LTLAB_MEMORY_GB"


def require_memory(needed: float, what: str) -> None:
    """Refuse work that needs too many bytes.

    The limit follows the machine's size and not what is free now, so that results repeat.
    """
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
    # Folds run side by side, so one may not take everything.
    return total_memory() / 3
