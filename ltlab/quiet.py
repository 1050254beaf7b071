"""Settings of other libraries that hold only while ltlab is calling them.

A notebook's own use of MLflow or Optuna finds its logging and its environment as it left them.
"""

import logging
import os
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

_lock = threading.Lock()
_holders: Counter[Hashable] = Counter()
_originals: dict[Hashable, Any] = {}


@contextmanager
def quiet(library: str) -> Iterator[None]:
    """Silence a library's logger. Also a decorator."""
    logger = logging.getLogger(library)
    with _held(logger, lambda: logger.level, logger.setLevel, logging.CRITICAL):
        yield


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for a block."""
    with ExitStack() as stack:
        for name, value in variables.items():
            stack.enter_context(_held(name, partial(os.getenv, name), partial(_put, name), value))
        yield


def _put(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


@contextmanager
def _held(
    key: Hashable, get: Callable[[], Any], put: Callable[[Any], None], value: Any
) -> Iterator[None]:
    """Change a setting for a block. Of overlapping blocks, the last to end restores it."""
    with _lock:
        if not _holders[key]:
            _originals[key] = get()
            put(value)
        _holders[key] += 1
    try:
        yield
    finally:
        with _lock:
            _holders[key] -= 1
            if not _holders[key]:
                put(_originals.pop(key))
