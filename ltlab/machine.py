"""What this installation has: cores, memory and library versions."""

import os
import platform
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from ltlab.errors import LtlabError

# ltlab spreads folds over the cores, so the libraries beneath it must not spread too.
ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
LIBRARIES = ("ltlab", "numpy", "scipy", "numba", "pandas", "scikit-learn", "lightgbm", "optuna")


def job_count(jobs: int | None, bytes_each: int = 1) -> int:
    """Unless told otherwise, all the cores that this process may use and has the memory for."""
    if jobs is None or jobs == -1:
        from joblib import cpu_count

        return max(min(cpu_count(), int(0.8 * total_memory() / bytes_each)), 1)
    if jobs < 1:
        raise LtlabError(f"--jobs must be at least 1, not {jobs}.")
    return jobs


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
                ("MLFLOW_LOGGING_LEVEL", "ERROR"),
                ("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3"),
                ("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1"),
                ("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false"),
            )
        },
    }
