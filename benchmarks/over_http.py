"""An exported model behind `mlflow models serve`, asked over loopback."""

import json
import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import psutil

from ltlab.machine import ONE_THREAD, mlflow_environment

HOST = "127.0.0.1"


def request_times(
    folder: Path, requests: Mapping[str, list[dict[str, Any]]]
) -> Iterator[tuple[str, float]]:
    """Wall milliseconds until the server answers, then the median for each list of records."""
    started = time.perf_counter()
    with _server(folder) as port, closing(HTTPConnection(HOST, port)) as connection:
        yield "load", 1e3 * (time.perf_counter() - started)
        for name, records in requests.items():
            body, times = json.dumps({"dataframe_records": records}), list[float]()
            while len(times) < 5 or (len(times) < 51 and sum(times) < 1):
                times.append(_ask(connection, body))
            yield name, 1e3 * statistics.median(times)


def _ask(connection: HTTPConnection, body: str) -> float:
    started = time.perf_counter()
    connection.request("POST", "/invocations", body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    answer = response.read()
    if response.status != 200:
        raise RuntimeError(answer.decode())
    return time.perf_counter() - started


@contextmanager
def _server(folder: Path) -> Iterator[int]:
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    flags = "-m", str(folder), "--env-manager", "local", "--host", HOST, "--port", str(port)
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
    process = psutil.Popen(
        [sys.executable, "-m", "mlflow", "models", "serve", *flags],
        env=os.environ | mlflow_environment() | ONE_THREAD | {"PATH": path},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        while process.poll() is None:
            with suppress(OSError), socket.create_connection((HOST, port), 1):
                break
            time.sleep(0.1)
        yield port
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                member.kill()
        process.wait()
