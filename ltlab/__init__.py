"""Find how the long tail of a ratings data set should borrow ratings from similar items."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ltlab.errors import LtlabError, LtlabWarning

if TYPE_CHECKING:
    from ltlab.api.basics import describe, evaluate, load, plugins
    from ltlab.api.benchmark import Benchmark, delete_benchmark, run_benchmark
    from ltlab.api.models import load_model
    from ltlab.api.scaffold import new_plugin
    from ltlab.api.study import Study, compare_studies, create_study, list_studies, open_study
    from ltlab.api.ui import ui

__all__ = [
    "Benchmark",
    "LtlabError",
    "LtlabWarning",
    "Study",
    "compare_studies",
    "create_study",
    "delete_benchmark",
    "describe",
    "evaluate",
    "list_studies",
    "load",
    "load_model",
    "new_plugin",
    "open_study",
    "plugins",
    "run_benchmark",
    "ui",
]


def __getattr__(name: str) -> Any:
    """Import on first use, lightest module first, so that `ltlab --help` loads no library."""
    if name in __all__:
        for module in ("study", "scaffold", "ui", "benchmark", "basics", "models"):
            if found := getattr(import_module(f"ltlab.api.{module}"), name, None):
                return found
    raise AttributeError(f"module 'ltlab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
