"""Worker processes on this machine.

A general pool hands any task to any worker, so each would fill its cache with every fold, and one
death breaks it. Here a worker keeps to its own folds while it has work, and is replaced alone.
With loky in its place, a study's workers took about a tenth more time and memory.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

import cloudpickle

from ltlab.machine import ONE_THREAD
from ltlab.tasks.evaluator import Evaluator
from ltlab.workers.worker import TaskFailed

ATTEMPTS = 3
WORKER = (
    "from ltlab.machine import collect_seldom; collect_seldom(); "
    "from ltlab.workers.worker import serve; serve()"
)


class Workers(Protocol):
    def submit(self, fold: int, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Run `function(evaluator, *arguments)`. Failures arrive as values, to be raised."""
        ...

    def abandon(self) -> None:
        """Drop the submitted work."""

    def close(self) -> None: ...


@dataclass(frozen=True, eq=False)
class _Task:
    fold: int
    evaluator: bytes
    message: bytes
    future: Future[Any]


class LocalWorkers:
    def __init__(self, evaluator: Evaluator, jobs: int) -> None:
        self._evaluator = _pickled(evaluator)
        self._waiting: list[_Task] = []
        self._running: dict[int, _Task] = {}
        self._changed = threading.Condition()
        self._closed = False
        self._processes = [self._spawn() for _ in range(jobs)]
        self._threads = [
            threading.Thread(target=self._feed, args=(slot,), daemon=True) for slot in range(jobs)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, fold: int, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        task = _Task(fold, self._evaluator, cloudpickle.dumps((function, arguments)), Future())
        with self._changed:
            self._waiting.append(task)
            self._changed.notify_all()
        return task.future

    def rebind(self, evaluator: Evaluator) -> None:
        """Later tasks are for this evaluator."""
        self._evaluator = _pickled(evaluator)

    def abandon(self) -> None:
        with self._changed:
            for task in (*self._waiting, *self._running.values()):
                task.future.cancel()
            for slot in self._running:
                self._processes[slot].kill()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for process in self._processes:
                process.kill()
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()
        for process in self._processes:
            _reap(process)

    def _feed(self, slot: int) -> None:
        self._send(slot, held := self._evaluator)
        while task := self._next(slot):
            if task.evaluator is not held:
                self._send(slot, held := task.evaluator)
            reply = self._run(slot, task)
            with self._changed:
                del self._running[slot]
                if task.future.set_running_or_notify_cancel():
                    task.future.set_result(reply)

    def _next(self, slot: int) -> _Task | None:
        with self._changed:
            while not self._closed:
                self._waiting = [task for task in self._waiting if not task.future.cancelled()]
                if self._waiting:
                    own = (one for one in self._waiting if one.fold % len(self._threads) == slot)
                    task = self._running[slot] = next(own, self._waiting[0])
                    self._waiting.remove(task)
                    return task
                self._changed.wait()
            return None

    def _run(self, slot: int, task: _Task) -> Any:
        for _ in range(ATTEMPTS):
            process = self._processes[slot]
            self._send(slot, task.message)
            assert process.stdout
            with suppress(EOFError, pickle.UnpicklingError):
                return pickle.load(process.stdout)
            code = _reap(process)
            with self._changed:
                if self._closed:
                    break
                try:
                    self._processes[slot] = self._spawn()
                except OSError as error:
                    return error
            self._send(slot, task.evaluator)
            if task.future.cancelled():
                break
        return TaskFailed(f"Its worker died {ATTEMPTS} times, last with exit code {code}.")

    def _send(self, slot: int, message: bytes) -> None:
        requests = self._processes[slot].stdin
        assert requests
        with suppress(OSError):  # A dead worker shows when its reply is read.
            pickle.dump(message, requests, pickle.HIGHEST_PROTOCOL)
            requests.flush()

    @staticmethod
    def _spawn() -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the parent to handle.
        )


class SharedWorkers:
    """The same processes for one study after another, since each takes seconds to start."""

    def __init__(self) -> None:
        self._workers: LocalWorkers | None = None
        self._jobs = 0

    def lend(self, evaluator: Evaluator, jobs: int) -> Workers:
        if self._workers and jobs == self._jobs:
            self._workers.rebind(evaluator)
        else:
            self.close()
            self._workers, self._jobs = LocalWorkers(evaluator, jobs), jobs
        return _Lent(self._workers)

    def close(self) -> None:
        if self._workers:
            self._workers.close()


class _Lent:
    def __init__(self, workers: LocalWorkers) -> None:
        self.submit, self.abandon = workers.submit, workers.abandon

    def close(self) -> None:
        """Their owner ends them."""


def _pickled(evaluator: Evaluator) -> bytes:
    for component in evaluator.registry.extra:
        # A module that was loaded from a path, as pytest does, cannot be imported by a worker.
        package = component.__module__.partition(".")[0]
        module = sys.modules.get(component.__module__)
        if module and not any(finder.find_spec(package, None) for finder in sys.meta_path):
            cloudpickle.register_pickle_by_value(module)
    return cloudpickle.dumps(evaluator)


def _reap(process: subprocess.Popen[bytes]) -> int:
    with suppress(OSError), process:  # Closes its pipes, which may be broken.
        process.kill()
    return process.wait()
