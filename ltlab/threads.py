"""A map over threads that Ctrl-C ends at once. A `ThreadPoolExecutor` would wait for them."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
NAME = "ltlab"


def map_on_threads(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> list[Result]:
    """The results in order. After an error or an interrupt, no further item is started."""
    if jobs == 1 or len(items) == 1:
        return list(map(function, items))
    futures: list[Future[Result]] = [Future() for _ in items]
    waiting = deque(zip(items, futures, strict=True))

    def work() -> None:
        with suppress(IndexError):  # None is left.
            while True:
                item, future = waiting.popleft()
                try:
                    future.set_result(function(item))
                except BaseException as error:
                    waiting.clear()
                    future.set_exception(error)

    try:
        for _ in range(min(jobs, len(items))):
            threading.Thread(target=work, name=NAME, daemon=True).start()
        return [future.result() for future in futures]
    finally:
        waiting.clear()


def any_abandoned() -> bool:
    """Whether a thread is still at work, so that Python's usual exit would free its memory."""
    threads = [thread for thread in threading.enumerate() if thread.name == NAME]
    for thread in threads:
        thread.join(0.1)
    return any(thread.is_alive() for thread in threads)
