"""Trials, or whole studies, side by side."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ltlab.errors import LtlabError
from ltlab.evaluation import holm
from ltlab.store import Ledger, Trial
from ltlab.store.trial import leaders
from ltlab.study.selection import Judge

SHOWN = ("rmse", "mae", "item_rmse", "item_mae", "head.rmse", "tail.rmse", "cost")


def compare_trials(ledger: Ledger, numbers: Sequence[int]) -> pd.DataFrame:
    """`difference` is each trial minus the first; `p_holm` is corrected for the whole table."""
    trials = [ledger.trial(number) for number in numbers] or leaders(ledger.trials())
    if not trials:
        raise LtlabError(f"Study {ledger.name!r} has no finished trial to compare.")
    judge = Judge(ledger)
    table = pd.DataFrame(_row(one) | asdict(judge.compare(one, trials[0])) for one in trials)
    table["p_holm"] = np.append(1.0, holm(table["p"].to_numpy()[1:]))
    return table


def compare_rounds(ledgers: Sequence[Ledger]) -> pd.DataFrame:
    rows = []
    for ledger in ledgers:
        if not (outcome := ledger.state["outcome"]):
            raise LtlabError(f"Study {ledger.name!r} has no result yet.")
        data = ledger.setup["data"]
        about = {
            "study": ledger.name,
            "data": data["origin"].get("source"),
            "ratings": data["ratings"],
            "tail_limit": ledger.setup["tail_limit"],
        }
        for choice in ("best", "practical_best"):
            rows.append(about | {"choice": choice} | _row(ledger.trial(outcome[choice])))
    return pd.DataFrame(rows)


def _row(trial: Trial) -> dict[str, Any]:
    metrics = {name: trial.metrics.get(name, np.nan) for name in SHOWN}
    return {"trial": trial.number, "label": trial.label, "score": trial.score} | metrics
