"""Servers that a test or a benchmark starts on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(*arguments, cwd, port=None, env=None, python=sys.executable):
    command = [python, "-m", *map(str, arguments)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    path = {"PATH": f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}"}
    process = psutil.Popen(command, cwd=cwd, env=os.environ | path | (env or {}), **quiet)
    try:
        for _ in range(1_200 if port else 0):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
                break
            time.sleep(0.1)
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                member.kill()
        process.wait()
