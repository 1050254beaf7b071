"""Errors that the user can put right."""

import traceback
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from ltlab.secrets import redact


class LtlabError(Exception):
    """A problem with the input or the set-up. Its message is complete without a traceback."""


class StoreFailure(LtlabError):
    """The store itself could not be written, as on a full disk. The study can be resumed."""


class Damaged(LtlabError):
    """A file of the store cannot be read."""

    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(path, cause)

    def __str__(self) -> str:
        path, cause = self.args
        return f"{path} is damaged: {str(cause).rstrip('.')}. Restore it, or delete the study."


class ServerFailure(LtlabError):
    """A server or a database did not do what was asked, and may yet do it later."""


class LtlabWarning(UserWarning):
    """Something that the user should know, and that stopped nothing."""


def warn(message: str) -> None:
    warnings.warn(redact(message), LtlabWarning, stacklevel=2)


def unknown(what: str, name: str, known: Iterable[str]) -> LtlabError:
    """An error for a name that is not among `known`, with the likeliest intended one."""
    options = sorted(known)
    if close := get_close_matches(name.lower(), options, n=1):
        hint = f" Did you mean {close[0]!r}?"
    else:
        hint = f" Choose from: {', '.join(options)}." if options else ""
    return LtlabError(f"Unknown {what} {name!r}.{hint}")


@contextmanager
def reporting_failures(what: str, where: object) -> Iterator[None]:
    """Turn any failure of a database or a server into a one-line error, without passwords."""
    try:
        yield
    except LtlabError:
        raise
    except Exception as error:
        origin = getattr(error.__cause__, "orig", error)  # Optuna hides the database's own words.
        cause = (str(origin).strip().splitlines() or [type(error).__name__])[0]
        is_own = isinstance(where, Path) and "database is locked" not in cause
        kind = StoreFailure if is_own else ServerFailure
        raise kind(redact(f"{what} at {where} failed: {cause}")) from None


@contextmanager
def refusing_exit() -> Iterator[None]:
    """Turn a plugin's `sys.exit` into an error, or the command would end as if all were well."""
    try:
        yield
    except SystemExit as exit:
        *_, (frame, _) = traceback.walk_tb(exit.__traceback__)
        module = frame.f_globals.get("__name__", "")
        # rich exits when the reader of a pipe has left, as `head` does.
        if module.partition(".")[0] in ("ltlab", "typer", "click", "rich"):
            raise
        raise LtlabError(f"Code in {module} called sys.exit({exit.code!r}).") from None
