"""Compiling hot loops with numba."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
import numpy as np

Index = int | np.integer[Any]
"""A whole number inside a kernel, where casts such as `np.uint64(i)` choose machine types."""

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """`numba.njit`, cached on disk and free of the interpreter lock.

    Kernels run on one thread: ltlab spreads folds over the cores. Keep `fastmath` from loops that
    both write an array and sum or divide: they have a vector and a scalar form, which then round
    differently, and which one runs depends on where the arrays lie in memory.
    """
    if function is None:
        return partial(kernel, **options)
    # Unless it is inlined, a called kernel exists twice, optimised differently. A process that
    # compiles runs one copy, and a process that loads the cache runs the other.
    usual = {"nogil": True, "error_model": "numpy", "forceinline": True}
    compiled = numba.njit(**usual | options)(function)
    if not numba.config.DISABLE_JIT:
        _enable_caching(compiled)
    return compiled


def _enable_caching(compiled: Any) -> None:
    """Cache where numba would or, if the install and the home are read-only, in a temp folder."""
    with suppress(RuntimeError):
        return compiled.enable_caching()
    usual = numba.config.CACHE_DIR
    with suppress(RuntimeError, OSError, AttributeError):  # Each process then compiles for itself.
        folder = Path(tempfile.gettempdir(), f"ltlab-kernels-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        # The cache is code, so no one else may be able to write it.
        if (status := folder.lstat()).st_uid == os.getuid() and not status.st_mode & 0o077:
            numba.config.CACHE_DIR = str(folder)
            compiled.enable_caching()
    numba.config.CACHE_DIR = usual
