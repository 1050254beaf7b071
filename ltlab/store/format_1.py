"""The migration from format 1: each function turns one of its files into today's.

It runs as a file is read, so a read-only store opens too and a kill can leave nothing half done.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

Json = dict[str, Any]
LINKS = ("experiment_id", "summary_run_id", "model_uri")
TESTED = ("difference", "low", "high", "p", "pairs")


def setup(old: Json, data_folder: Path) -> Json:
    config = old["config"] | {"task": "rating"}
    kept = {key: value for key, value in old.items() if key != "plan"}
    return kept | {"config": config, "protocol": _protocol(old, data_folder)}


def state(old: Json, holdout_split: str | None) -> Json:
    kept = {key: value for key, value in old.items() if key not in LINKS}
    return kept | {"outcome": old["outcome"] and _outcome(old["outcome"], holdout_split)}


def trial(old: Json) -> Json:
    twin = json.loads(old["model_key"]) | ({"strategy": "ei"} if old["uses_grouping"] else {})
    status = "failed" if old["score"] is None else "finished"
    return old | {"status": status, "twin_key": json.dumps(twin, sort_keys=True)}


def links(old_state: Mapping[str, Any]) -> dict[str, str | None]:
    return {key: old_state[key] for key in LINKS if key in old_state}


def item_results(old: "pd.DataFrame", tail_limit: int) -> "pd.DataFrame":
    """Format 1's `in_tail` meant outside the strategy's head, which is today's `grouped`."""
    return old.assign(in_tail=old["ratings"] <= tail_limit, grouped=old["in_tail"])


def _protocol(old: Json, data_folder: Path) -> Json:
    """Random folds with a random holdout, or one window of 1/`folds` before a holdout by time."""
    config, given = old["config"], "test" in old["data"]["origin"]
    protocol = {
        "seed": config["seed"],
        "folds": config["folds"],
        "holdout": "given" if given else "random" if config["holdout"] else None,
        "holdout_share": 0.0 if given else config["holdout"],
        "tail": old["tail_limit"],
        "counts_all_rows": True,
    }
    if config["split"] == "kfold":
        return protocol

    import pandas as pd

    rows = pd.read_parquet(data_folder / "ratings.parquet")
    times = rows["times"][~rows["given_test"]] if given else rows["times"]
    if protocol["holdout"] == "random":
        start = _start_of_latest(times, config["holdout"])
        share = float((times >= start).mean())
        protocol |= {"holdout": "time", "holdout_from": start, "holdout_share": share}
        times = times[times < start]
    return protocol | {"folds": 0, "windows": [_start_of_latest(times, 1 / config["folds"])]}


def _start_of_latest(times: "pd.Series", share: float) -> float:
    import numpy as np

    cut = np.quantile(times, 1 - share, method="higher")
    return float(cut if cut > times.min() else times[times > cut].min())


def _outcome(old: Json, holdout_split: str | None) -> Json:
    new = old | _choices(old) | {"grouped": old["grouped"] and _choices(old["grouped"])}
    for name, more in (("holdout", {"split": holdout_split}), ("top_n", {})):
        if standings := old[name]:
            new[name] = standings | more | {"rows": _finalists(standings["rows"])}
    return new


def _choices(old: Json) -> Json:
    rules = {
        rule: verdict | {"test": {key: verdict[key] for key in TESTED}}
        for rule, verdict in old["rules"].items()
    }
    return {"best": old["best"], "practical_best": old["practical_best"], "rules": rules}


def _finalists(rows: list[Json]) -> list[Json]:
    """The holdout's rows, with today's roles.

    Format 1's `ei` had the best searched learner, so it is not always a choice's ungrouped twin.
    Where it is not, it gets the role `searched_ei`.
    """
    models = {role: row["model_key"] for row in rows for role in row["roles"]}
    twin_of = [
        f"{prefix}ei"
        for prefix in ("", "grouped_")
        if models.get(f"{prefix}practical_best") == models.get("ei")
    ]

    def roles(role: str) -> list[str]:
        return (twin_of or ["searched_ei"]) if role == "ei" else [role]

    return [
        {key: row[key] for key in ("trial", "label", "model_key")}
        | {
            "roles": [new for role in row["roles"] for new in roles(role)],
            "metrics": {
                key: value
                for key, value in row.items()
                if key != "trial" and isinstance(value, int | float)
            },
            "versus": {
                role: tests
                for key, tests in row.items()
                if key.startswith("versus_")
                for role in roles(key.removeprefix("versus_"))
            },
        }
        for row in rows
    ]
