"""What this installation has: cores, memory and library versions."""

import atexit
import gc
import os
import platform
import sys
from collections.abc import Iterable, Iterator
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
NETWORK_FILE_SYSTEMS = (
    *("nfs", "cifs", "smb", "afs", "afp", "webdav", "9p", "virtiofs", "vboxsf", "fuse."),
    *("lustre", "gpfs", "beegfs", "ceph", "panfs", "wekafs", "gfs2", "ocfs2"),
)


def job_count(jobs: int | None, bytes_each: int = 1) -> int:
    """Check `jobs`. By default, it is all the cores that this process has the memory for."""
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
    """Find the libraries' thread pools. That is slow, so it is redone only after a new import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def collect_seldom() -> None:
    """For a process of ltlab's own. At Python's pace, garbage collection takes a tenth of it."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # The last one, among all that was imported, outlasts a command.


def total_memory() -> int:
    """The machine's memory, or the tightest limit of the containers that this process is in."""
    import psutil

    return min([psutil.virtual_memory().total, *cgroup_limits(Path("/"))])


def cgroup_limits(root: Path) -> Iterator[int]:
    """The memory limits of this process's control groups, v1 or v2, and of all above them."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for _, controllers, group in (line.split(":", 2) for line in memberships):
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        # A container's own group may be mounted as the top one, so the walk goes all the way up.
        for level in (own := Path(group.lstrip("/")), *own.parents):
            with suppress(OSError, ValueError):  # No such group, or one without a limit.
                yield int((root / "sys/fs/cgroup" / mount / level / name).read_text())


def is_on_network(path: Path) -> bool:
    """Whether the absolute `path` lies on a file system that other machines may share."""
    import psutil

    mounts = [
        one for one in psutil.disk_partitions(all=True) if path.is_relative_to(one.mountpoint)
    ]
    if not mounts:
        return path.drive.startswith("\\\\")  # A share on Windows.
    mount = max(reversed(mounts), key=lambda one: len(one.mountpoint))
    return mount.fstype.startswith(NETWORK_FILE_SYSTEMS) or "remote" in mount.opts.split(",")


def versions(plugins: Iterable[str] = ()) -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in (*LIBRARIES, "mlflow", *plugins):
        with suppress(PackageNotFoundError):  # A component defined in a script has no package.
            found[package] = version(package)
    return found


def mlflow_environment() -> dict[str, str]:
    """Settings for importing and calling MLflow: it calls nowhere but its store, and fails soon."""
    defaults = {
        # ltlab tries again by itself, while the study goes on.
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
        "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
        "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    }
    return {name: os.environ.get(name, default) for name, default in defaults.items()} | {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        # It would print the server's address, password and all, after every run.
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    }
