"""One way to compile hot loops."""

from collections.abc import Callable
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
    decorate = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    return decorate if function is None else decorate(function)
