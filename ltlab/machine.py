"""What this installation has: cores, memory and library versions."""

import os
import platform
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from importlib.metadata import PackageNotFoundError, version
from numbers import Integral
from pathlib import Path
from typing import Any

from ltlab.errors import LtlabError

# ltlab spreads folds over the cores, so the libraries beneath it must not spread too.
ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
LIBRARIES = ("ltlab", "numpy", "scipy", "numba", "pandas", "scikit-learn", "lightgbm", "optuna")


def job_count(jobs: int | None, bytes_each: int = 1) -> int:
    """Unless told otherwise, all the cores that this process may use and has the memory for."""
    if jobs is None or jobs == -1:
        from joblib import cpu_count

        return max(min(cpu_count(), int(0.8 * total_memory() / bytes_each)), 1)
    if not isinstance(jobs, Integral) or jobs < 1:
        raise LtlabError(f"--jobs must be a whole number from 1, not {jobs!r}.")
    return jobs


def one_thread() -> AbstractContextManager[Any]:
    """Hold the loaded numerical libraries to one thread, so that sums have one order."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(1)
def _thread_pools(modules_loaded: int) -> Any:
    """Finding them takes as long as a small evaluation, so it waits for a new import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def total_memory() -> int:
    import psutil

    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # No container, or one without a limit.
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def versions(plugins: Iterable[str] = ()) -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in (*LIBRARIES, "mlflow", *plugins):
        with suppress(PackageNotFoundError):  # A component defined in a script has no package.
            found[package] = version(package)
    return found


def mlflow_environment() -> dict[str, str]:
    """Settings that must be in place before MLflow is imported: it calls nowhere but its store."""
    return {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        # It would print the server's address, password and all, after every run.
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
        **{
            name: os.environ.get(name, default)
            for name, default in (
                # It logs a traceback for each error that it also raises.
                ("MLFLOW_LOGGING_LEVEL", "CRITICAL"),
                ("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3"),
                ("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1"),
                ("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false"),
            )
        },
    }
