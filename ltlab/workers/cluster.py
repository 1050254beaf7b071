"""Workers on a `dask.distributed` cluster, which need not share a file system with the user."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from operator import attrgetter
from typing import Any

import distributed
from threadpoolctl import threadpool_limits

from ltlab.errors import LtlabError, reporting_failures
from ltlab.tasks.evaluator import Evaluator
from ltlab.workers.worker import TaskFailed, attempt


class _Session(distributed.WorkerPlugin):
    """The scheduler sends this to each worker once, and to any that joins later."""

    def __init__(self, name: str, evaluator: Evaluator) -> None:
        self.name, self.evaluator = name, evaluator

    def setup(self, worker: Any) -> None:
        threadpool_limits(1)


def _run_on_worker(name: str, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return attempt(distributed.get_worker().plugins[name].evaluator, function, arguments)


@dataclass(eq=False)
class _Task:
    number: int
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    future: Future[Any] = field(default_factory=Future)
    is_suspect: bool = False


class DaskWorkers:
    """Any worker may take any task: one that was tied to a lost worker would wait for ever.

    Dask reruns the tasks of a lost worker, and gives up on all that were with it too often. Those
    run again, one at a time, so that only the task that kills its workers fails.
    """

    def __init__(self, evaluator: Evaluator, address: str, study_id: str) -> None:
        # Named for the study, so that resuming replaces what a killed run left behind.
        self._address, self._name = address, f"ltlab-{study_id}"
        self._numbers = count()
        self._waiting: list[_Task] = []
        self._running: dict[_Task, Any] = {}
        self._lock = threading.RLock()
        with self._failures():
            self._client = distributed.Client(address, timeout=15, set_as_default=False)
            try:
                self._client.wait_for_workers(1, timeout=300)
                self._client.register_plugin(_Session(self._name, evaluator))
            except BaseException:
                self.close()
                raise

    def submit(self, fold: int, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        task = _Task(next(self._numbers), function, arguments)
        task.future.add_done_callback(partial(self._withdraw, task))
        with self._lock:
            self._waiting.append(task)
            self._dispatch()
        return task.future

    def abandon(self) -> None:
        with self._lock:
            tasks, self._waiting = [*self._waiting, *self._running], []
        for task in tasks:
            task.future.cancel()

    def close(self) -> None:
        with suppress(Exception):  # The scheduler may be gone, and the study's error matters more.
            self.abandon()
            if self._client.status == "running":
                self._client.unregister_worker_plugin(self._name)
        self._client.close()

    def _dispatch(self) -> None:
        """Send all that waits, unless a suspect needs the cluster to itself."""
        self._waiting = [task for task in self._waiting if not task.future.cancelled()]
        suspects = [task for task in self._waiting if task.is_suspect]
        if self._running and (suspects or next(iter(self._running)).is_suspect):
            return
        for task in [min(suspects, key=attrgetter("number"))] if suspects else self._waiting[:]:
            self._waiting.remove(task)
            try:
                with self._failures():
                    remote = self._running[task] = self._client.submit(
                        _run_on_worker,
                        *(self._name, task.function, task.arguments),
                        pure=False,
                        priority=-task.number,
                    )
                    remote.add_done_callback(partial(self._deliver, task))
            except LtlabError as error:
                for stranded in (task, *self._waiting):
                    _reply(stranded, error)
                self._waiting = []
                return

    def _withdraw(self, task: _Task, future: Future[Any]) -> None:
        with self._lock:
            remote = self._running.get(task)
        if remote and future.cancelled():
            with suppress(Exception):
                remote.cancel()

    def _deliver(self, task: _Task, remote: Any) -> None:
        is_killed = False
        try:
            with self._failures():
                try:
                    reply = remote.result()
                except distributed.KilledWorker:
                    is_killed = True
                    reply = TaskFailed("Its worker died every time that the scheduler ran it.")
        except LtlabError as error:
            reply = error
        with self._lock:
            del self._running[task]
            if is_killed and not task.is_suspect:
                task.is_suspect = True
                self._waiting.append(task)
            else:
                _reply(task, reply)
            self._dispatch()

    def _failures(self) -> Any:
        return reporting_failures("The Dask scheduler", self._address)


def _reply(task: _Task, reply: Any) -> None:
    if task.future.set_running_or_notify_cancel():
        task.future.set_result(reply)
