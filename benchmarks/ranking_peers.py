"""Tuning other libraries' rankers with Optuna, on the splits and the users of a ranking study."""

import time
from typing import Any

import optuna

from ltlab.contract.params import Choice, Range
from ltlab.engine.candidate import Candidate
from ltlab.plugin import Ranker
from ltlab.splits import Split
from ltlab.tasks.evaluator import Evaluator

PEERS = ("popular", "irspack_rp3", "irspack_ease", "irspack_ials", "implicit_als")
ALONE = {"lists.exponent": 0, "lists.approval": 0, "lists.history_days": 0, "lists.trend": 0}
MOST_DENSE_ITEMS = 5_000
"""With more, one fit of irspack's EASE takes minutes. Its penalty is then tuned with our solver
for the same model, and irspack fits it once, for the holdout."""
PLAIN_EASE = {
    "dropout": 0,
    "beta": 0,
    "balance": 0,
    "zero_diagonal": True,
    "steps": 8,
    "negatives": 1,
}


def tune(evaluator: Evaluator, name: str, seconds: float) -> dict[str, Any]:
    """The peer's best settings after that many CPU seconds, and their scores on the holdout.

    A trial goes on to the next split only while it leads, which buys the peer more trials.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    splits, peer = evaluator.splits, evaluator.registry.find(Ranker, name)
    space = {key: peer.declaration(key).search_for(splits.profile) for key in peer.model_fields}
    space = {key: search for key, search in space.items() if search}
    if name == "popular" and space:
        space["days"] = Range(splits.profile.days / 2000, splits.profile.days, log=True)
    study = optuna.create_study(
        direction="maximize", sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=5)
    )
    for settings in peer.first_tries(splits.profile):
        values = {key: settings.get(key, peer.model_fields[key].default) for key in space}
        if values.get("days") != 0:
            study.enqueue_trial(values)

    order, started = splits.search[::-1], time.process_time()
    leading: list[float] = []
    best: dict[str, Any] = {}
    while not best or (space and time.process_time() - started < seconds):
        trial = study.ask()
        values = {key: _suggest(trial, key, search) for key, search in space.items()}
        means = _race(evaluator, _candidate(evaluator, name, values, tuning=True), order, leading)
        study.tell(trial, means[0])
        if len(means) == len(order) and (not leading or means[-1] > leading[-1]):
            leading, best = means, {"settings": values, "found_s": time.process_time() - started}
    spent = time.process_time() - started
    assert splits.holdout
    final = evaluator.evaluate(_candidate(evaluator, name, best["settings"]), [splits.holdout])
    return best | {
        "method": name,
        "trials": len(study.trials),
        "tuning_s": spent,
        "validation": leading[-1],
        "ndcg": final.metrics["ndcg"],
        "tail_recall": final.metrics["tail.recall"],
    }


def _race(
    evaluator: Evaluator, candidate: Candidate, order: list[Split], leading: list[float]
) -> list[float]:
    """The nDCG over the users of the first split, the first two, and so on while it leads."""
    means, total, users = [], 0.0, 0.0
    for place, split in enumerate(order):
        metrics = evaluator.evaluate(candidate, [split]).metrics
        total, users = total + metrics["ndcg"] * metrics["users"], users + metrics["users"]
        means.append(total / users)
        if leading and means[-1] <= leading[place]:
            break
    return means


def _candidate(
    evaluator: Evaluator, name: str, values: dict[str, Any], tuning: bool = False
) -> Candidate:
    if tuning and name == "irspack_ease" and evaluator.splits.profile.items > MOST_DENSE_ITEMS:
        name, values = "ease", PLAIN_EASE | {"ridge": values["reg"]}
    settings = {f"{name}.{key}": value for key, value in values.items()}
    return Candidate.resolve(evaluator.registry, "ei", name, settings | ALONE)


def _suggest(trial: optuna.Trial, key: str, search: Any) -> Any:
    if isinstance(search, Choice):
        return trial.suggest_categorical(key, search.values)
    suggest = trial.suggest_int if isinstance(search.low, int) else trial.suggest_float
    return suggest(key, search.low, search.high, log=search.log)
