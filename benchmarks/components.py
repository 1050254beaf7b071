"""CPU seconds for one fold of every strategy, space and learner, on every shape of data."""

from functools import partial

import pandas as pd

from benchmarks.harness import cpu_timed, publish
from benchmarks.shapes import SHAPES
from ltlab.engine.candidate import Candidate
from ltlab.plugin import ItemSpace, Learner, Registry, Role, Strategy
from ltlab.settings.scoring import Scoring
from ltlab.tasks.evaluator import Evaluator


def candidates(registry: Registry) -> dict[str, Candidate]:
    """Strategies and spaces run with `linear`, and learners with `ct`, all at their defaults."""
    resolve = partial(Candidate.resolve, registry)
    learners = [one for one in registry.all(Learner) if one.role != Role.PEER]
    return {
        **{one.name: resolve(one.name, "linear") for one in registry.all(Strategy)},
        **{
            f"ac in {one.name}": resolve("ac", "linear", {"ac.space": one.name})
            for one in registry.all(ItemSpace)
            if one.name != "variables"
        },
        **{one.name: resolve("ct", one.name) for one in learners},
    }


def run() -> None:
    registry = Registry()
    chosen = candidates(registry)
    table = pd.DataFrame({"component": list(chosen)})
    for shape, make in {"compiling": SHAPES["small"], **SHAPES}.items():
        data = make()
        table[shape] = [
            cpu_timed(partial(Evaluator.of(data, Scoring(), registry).test, candidate, "fold 0"))[1]
            for candidate in chosen.values()
        ]
    publish("components", table.drop(columns="compiling"))
