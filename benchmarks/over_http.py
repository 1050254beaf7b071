"""An exported model behind `mlflow models serve`, asked over loopback."""

import json
import statistics
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from ltlab.machine import ONE_THREAD, mlflow_environment
from tests.study.serving import free_port, serving

HOST = "127.0.0.1"


def request_times(
    folder: Path, requests: Mapping[str, list[dict[str, Any]]]
) -> Iterator[tuple[str, float]]:
    """Wall milliseconds until the server answers, then the median for each list of records."""
    started = time.perf_counter()
    port = free_port()
    flags = "-m", folder, "--env-manager", "local", "--host", HOST, "--port", port
    env = mlflow_environment() | ONE_THREAD
    with (
        serving("mlflow", "models", "serve", *flags, cwd=folder.parent, port=port, env=env),
        closing(HTTPConnection(HOST, port)) as connection,
    ):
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
