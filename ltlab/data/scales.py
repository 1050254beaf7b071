"""Which values count: ratings and not the codes for "not rated", amounts and not returns."""

from collections import Counter

import numpy as np

from ltlab.arrays import Bools, Ints
from ltlab.data.rows import Rows
from ltlab.errors import LtlabError
from ltlab.settings.data import DataOptions


def valued_rows(file: Rows, options: DataOptions, dropped: Counter[str]) -> Ints:
    """The rows with a rating, or with an amount above 0. The others are counted in `dropped`."""
    values = file.values
    if file.explicit:
        causes = {"empty_ratings": np.isnan(values)}
        if options.zeros == "drop":
            causes["zeros"] = values == 0
    else:
        causes = {"empty_amounts": np.isnan(values), "returns": values <= 0}
    dropped.update({cause: int(rows.sum()) for cause, rows in causes.items() if rows.any()})
    kept = ~np.logical_or.reduce(list(causes.values()))
    if not kept.any():
        if not file.explicit:
            raise LtlabError(f"{file.name} has no amount above 0 in any row.")
        also = " or 0 (--zeros keep counts 0 as a rating)" if "zeros" in causes else ""
        raise LtlabError(f"{file.name} has no ratings: every one is empty{also}.")
    if file.explicit and options.scale:
        _refuse_outside(file, kept, options.scale)
    return np.flatnonzero(kept)


def _refuse_outside(file: Rows, rated: Bools, scale: tuple[float, float]) -> None:
    if (outside := rated & ((file.values < scale[0]) | (file.values > scale[1]))).any():
        value = file.values[row := int(outside.argmax())]
        hint = ' If 0 means "no rating", add --zeros drop.' if value == 0 else ""
        cause = f"the rating {value:g} is outside the scale {scale[0]:g} to {scale[1]:g}.{hint}"
        raise file.error(row, cause)
