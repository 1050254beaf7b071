"""Find how the long tail of a ratings data set should borrow ratings from similar items."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ltlab.errors import LtlabError, LtlabWarning

if TYPE_CHECKING:
    from ltlab.api.benchmark import Benchmark, delete_benchmark, run_benchmark
    from ltlab.api.components import plugins
    from ltlab.api.data import describe, load
    from ltlab.api.evaluation import evaluate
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

_MODULES = {
    "benchmark": ("Benchmark", "delete_benchmark", "run_benchmark"),
    "components": ("plugins",),
    "data": ("describe", "load"),
    "evaluation": ("evaluate",),
    "models": ("load_model",),
    "scaffold": ("new_plugin",),
    "study": ("Study", "compare_studies", "create_study", "list_studies", "open_study"),
    "ui": ("ui",),
}


def __getattr__(name: str) -> Any:
    """Import a name's module on first use, so that `ltlab --help` loads no library."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"ltlab.api.{module}"), name)
    raise AttributeError(f"module 'ltlab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
