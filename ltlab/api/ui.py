"""A lean MLflow server for the store."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import psutil

from ltlab.errors import LtlabError, reporting_failures
from ltlab.machine import mlflow_environment
from ltlab.secrets import redact, without_credentials
from ltlab.store import Record, Store
from ltlab.store.setup import Servers
from ltlab.tracking.databases import sqlite_url
from ltlab.tracking.servers import url_of, with_driver
from ltlab.tracking.view import view_address

HOST = "127.0.0.1"
USUAL_PORT = 5000
START_SECONDS = 120


@contextmanager
def ui(
    name: str | None = None, store: str | Path | None = None, port: int | None = None
) -> Iterator[str]:
    """Serve MLflow while the block runs, and give the link to a study's runs, best first.

    Without a name it is the latest study. For a study that is logged to a tracking server, it
    starts nothing and links to that server.
    """
    opened = Store(store)
    if not (records := [opened.record(name)] if name else opened.records()):
        raise LtlabError(f"There is no study in {opened.root}. Start with `ltlab study create`.")
    record = records[-1]
    if (logged_at := record.setup.servers.tracking or "").startswith("http"):
        _catch_up(opened, [record])
        yield runs_link(without_credentials(logged_at), record)
        return

    if backend := url_of(record, "tracking", Servers()):
        _catch_up(opened, [record])
    else:
        backend = _own_database(opened, record)
    port = _free_port(port)
    with _server(with_driver(backend), opened, port):
        yield runs_link(f"http://{HOST}:{port}", record)


def _own_database(store: Store, shown: Record) -> str:
    """The URL of the store's MLflow database, after logging the shown study and any it lacks."""
    from ltlab.tracking.client import DATABASE, Client
    from ltlab.tracking.library import calling_mlflow

    if not store.is_writable:
        raise LtlabError(f"MLflow cannot open the read-only store {store.root}. Copy it first.")
    with (
        calling_mlflow(),
        reporting_failures("MLflow", store.root),
        closing(Client(store, None)) as client,
    ):
        logged = {experiment.tags.get("ltlab.id") for experiment in client.experiments()}
    due = [shown]
    for record in store.records():
        with suppress(LtlabError):  # It is damaged.
            is_lost = not record.setup.servers.tracking and record.setup.id not in logged
            if is_lost and record.name != shown.name:
                due.append(record)
    _catch_up(store, due)
    return sqlite_url(DATABASE.path(store))


def _catch_up(store: Store, records: list[Record]) -> None:
    from ltlab.api.mirroring import try_logging
    from ltlab.plugin import Registry

    registry = Registry()
    for record in records:
        if not store.is_busy(record.name):  # A running study logs itself.
            try_logging(store, record, registry)


def runs_link(address: str, record: Record) -> str:
    if (experiment := record.mirror_ids().get("experiment_id")) is None:
        return address
    return f"{address.rstrip('/')}/{view_address(record, experiment)}"


def _free_port(wanted: int | None) -> int:
    for port in (USUAL_PORT, 0) if wanted is None else (wanted,):
        with suppress(OSError, OverflowError), socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    raise LtlabError(f"Port {wanted} is in use or not allowed. Choose another with --port.")


@contextmanager
def _server(backend: str, store: Store, port: int) -> Iterator[None]:
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    settings = {
        # The URL may hold a password, so it stays off the command line.
        "MLFLOW_BACKEND_STORE_URI": backend,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_LOGGING_LEVEL": "ERROR",
    }
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(
            [*command, "--workers", "1", "--no-serve-artifacts"],
            env=os.environ | mlflow_environment() | settings,
            cwd=store.root,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _answers(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    said = redact(log.read())[-600:]
                    raise LtlabError(f"The MLflow server did not start: {said}")
                time.sleep(0.2)
            yield
        finally:
            with suppress(psutil.NoSuchProcess):
                for member in [*process.children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
            process.wait()


def _answers(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
