"""MLflow itself, imported and called with settings that do not outlast the call."""

from collections.abc import Iterator
from contextlib import contextmanager

from ltlab.machine import mlflow_environment
from ltlab.quiet import environment, quiet

with environment(mlflow_environment()):
    import mlflow

__all__ = ["calling_mlflow", "mlflow"]


@contextmanager
def calling_mlflow() -> Iterator[None]:
    # It logs a traceback for each error that it also raises.
    with environment(mlflow_environment()), quiet("mlflow"):
        yield
