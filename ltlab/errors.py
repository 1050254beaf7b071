"""Errors that the user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class LtlabError(Exception):
    """A problem with the input or the set-up. Its message is complete without a traceback."""


class StoreFailure(LtlabError):
    """The store itself could not be written, as on a full disk. The study can be resumed."""


def unknown(what: str, name: str, known: Iterable[str]) -> LtlabError:
    """An error for a name that is not among `known`, with the likeliest intended one."""
    options = sorted(known)
    if close := get_close_matches(name.lower(), options, n=1):
        hint = f" Did you mean {close[0]!r}?"
    else:
        hint = f" Choose from: {', '.join(options)}." if options else ""
    return LtlabError(f"Unknown {what} {name!r}.{hint}")
