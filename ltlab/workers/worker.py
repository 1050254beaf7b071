"""A worker process: reads tasks from its parent, and exits the moment the parent is gone."""

import errno
import gc
import os
import pickle
import queue
import sys
import threading
from collections.abc import Callable
from typing import Any

from ltlab.errors import LtlabError, refusing_exit
from ltlab.tasks.evaluator import Evaluator

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def worker_bytes(evaluator: Evaluator) -> int:
    """Roughly what one worker holds: its libraries, its cache and a fold in the making."""
    splits = evaluator.splits
    return 400_000_000 + splits.cache.budget + 150 * len(splits.data)


class TaskFailed(Exception):
    """The candidate's fault, as text: a plugin's own exception may not survive pickling."""


def attempt(evaluator: Evaluator, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """The task's result, or the exception to raise in its place."""
    try:
        with refusing_exit():
            return function(evaluator, *arguments)
    except LtlabError as error:
        return TaskFailed(str(error))
    except Exception as error:
        if isinstance(error, OSError) and error.errno in DISK_FULL:
            return OSError(error.errno, error.strerror)  # It stops the study, and fails no trial.
        return TaskFailed(f"{type(error).__name__}: {error}")


def serve() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Plugins may print.
    # Nor is standard input left to them. On Windows, loading a library such as NumPy looks at it,
    # and would wait for ever behind the thread that reads it.
    requests = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                messages.put(pickle.load(requests))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        if isinstance(message := pickle.loads(messages.get()), Evaluator):
            evaluator = message
            gc.collect()  # An earlier study's cache.
            continue
        reply = attempt(evaluator, *message)
        try:
            pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
        except BrokenPipeError:
            os._exit(0)
