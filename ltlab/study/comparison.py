"""Trials, or whole studies, side by side."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ltlab.errors import LtlabError
from ltlab.store import Record, Trial
from ltlab.store.trial import leaders
from ltlab.tasks.lookup import judge_of
from ltlab.tasks.measures import measures_of
from ltlab.tasks.paired import holm


def compare_trials(record: Record, numbers: Sequence[int]) -> pd.DataFrame:
    """A row for each trial, tested against the first. Without `numbers`, each family's best.

    `difference` is the trial minus the first, and `p_holm` is corrected for the whole table.
    `trials` counts the settings that the study tried in that trial's family.
    """
    trials = [record.trial(number) for number in numbers] or leaders(record.trials())
    if not trials:
        raise LtlabError(f"Study {record.name!r} has no finished trial to compare.")
    judge = judge_of(record)
    tried = Counter(one.family for one in record.trials() if one.reused is None)
    table = pd.DataFrame(
        _row(record, one) | {"trials": tried[one.family]} | asdict(judge.compare(one, trials[0]))
        for one in trials
    )
    table["p_holm"] = np.append(1.0, holm(table["p"].to_numpy()[1:]))
    return table


def compare_rounds(records: Sequence[Record]) -> pd.DataFrame:
    """A row for each study's best trial, and one for its practical best."""
    rows = []
    for record in records:
        if not (outcome := record.state.outcome):
            raise LtlabError(f"Study {record.name!r} has no result yet.")
        data = record.setup.data
        about = {
            "study": record.name,
            "data": data.origin.get("source"),
            "ratings": data.ratings,
            "split": record.setup.protocol.split,
            "tail_limit": record.setup.tail_limit,
        }
        for choice in ("best", "practical_best"):
            rows.append(
                about | {"choice": choice} | _row(record, record.trial(getattr(outcome, choice)))
            )
    return pd.DataFrame(rows)


def _row(record: Record, trial: Trial) -> dict[str, Any]:
    measures = measures_of(record.config.task)
    shown = (*measures.names, f"head.{measures.by_popularity[0]}", measures.in_tail, "cost")
    metrics = {name: trial.metrics.get(name, np.nan) for name in shown}
    return {"trial": trial.number, "label": trial.label, "score": trial.score} | metrics
