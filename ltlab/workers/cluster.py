"""Workers on a `dask.distributed` cluster, which need not share a file system with the user."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import distributed
from threadpoolctl import threadpool_limits

from ltlab.errors import reporting_failures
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


class DaskWorkers:
    """Dask reruns the tasks of a lost worker; its `allowed-failures` setting says how often."""

    def __init__(self, evaluator: Evaluator, address: str, study_id: str) -> None:
        # Named for the study, so that resuming replaces what a killed run left behind.
        self._address, self._name = address, f"ltlab-{study_id}"
        self._pending: set[Any] = set()
        self._submitted = 0
        with self._failures():
            self._client = distributed.Client(address, timeout=15, set_as_default=False)
            try:
                self._client.wait_for_workers(1, timeout=300)
                self._client.register_plugin(_Session(self._name, evaluator))
            except BaseException:
                self.close()
                raise

    def submit(self, fold: int, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        self._submitted += 1
        with self._failures():
            addresses = sorted(self._client.nthreads())
            remote = self._client.submit(
                _run_on_worker,
                self._name,
                function,
                arguments,
                pure=False,
                priority=-self._submitted,
                # A fold returns to the worker whose cache holds it, unless another is idle.
                workers=[addresses[fold % len(addresses)]] if addresses else None,
                allow_other_workers=bool(addresses),
            )
        self._pending.add(remote)
        local: Future[Any] = Future()
        remote.add_done_callback(lambda done: self._deliver(done, local))
        return local

    def abandon(self) -> None:
        self._client.cancel(list(self._pending))

    def close(self) -> None:
        with suppress(
            Exception
        ):  # The scheduler may be gone, and the study's own error matters more.
            if self._client.status == "running":
                self._client.unregister_worker_plugin(self._name)
        self._client.close()

    def _deliver(self, remote: Any, local: Future[Any]) -> None:
        try:
            with self._failures():
                try:
                    reply = remote.result()
                except distributed.KilledWorker:
                    reply = TaskFailed("Its worker died every time that the scheduler ran it.")
        except Exception as error:
            reply = error
        self._pending.discard(remote)
        if local.set_running_or_notify_cancel():
            local.set_result(reply)

    def _failures(self) -> Any:
        return reporting_failures("The Dask scheduler", self._address)
