"""`bmf` and `hybrid` beside `baseline` on later ratings, for known pairs and for newcomers."""

from typing import Any

import numpy as np
import pandas as pd

import ltlab
from benchmarks.harness import data_path, publish
from ltlab.data import Ratings

NAMES = ("ml-100k", "movietweetings")
TRAINING_SHARES = (0.75, 0.9)
SAMPLE = 15
SEGMENTS = ("known", "new_item", "new_user")


def run() -> None:
    rows = []
    for name in NAMES:
        data = ltlab.load(data_path(name))
        ratings, tables = frame_of(data), side_tables(data)
        sample = ratings.sample(frac=1, random_state=0).groupby("user").head(SAMPLE)
        cases = {
            "side tables": (ratings, tables),
            "no tables": (ratings, {}),
            f"{SAMPLE} a user": (sample, tables),
        }
        for case, (frame, flags) in cases.items():
            for share in TRAINING_SHARES:
                about = {"data": name, "case": case, "trained on": f"{share:.0%}"}
                rows += [about | row for row in compare(frame, share, flags)]
    publish("later", pd.DataFrame(rows))


def compare(ratings: pd.DataFrame, share: float, flags: dict[str, Any]) -> list[dict[str, Any]]:
    """A row for each segment: the baseline's RMSE, and each learner's change from it in percent."""
    earlier = ratings["time"] <= np.quantile(ratings["time"], share)
    training, test = ratings[earlier], ratings[~earlier].drop(columns="time")
    results = {
        learner: ltlab.evaluate(training, "ct", learner, test=test, jobs=1, **flags).metrics
        for learner in ("baseline", "bmf", "hybrid")
    }
    usual = results.pop("baseline")
    return [
        {"segment": segment, "rows": usual[f"{segment}.count"], "baseline": usual[key]}
        | {learner: f"{100 * (one[key] / usual[key] - 1):+.1f}" for learner, one in results.items()}
        for segment in SEGMENTS
        if (key := f"{segment}.rmse") in usual
    ]


def frame_of(data: Ratings) -> pd.DataFrame:
    users, items = data.user_catalogue.ids[data.users], data.item_catalogue.ids[data.items]
    return pd.DataFrame({"user": users, "item": items, "rating": data.values, "time": data.times})


def side_tables(data: Ratings) -> dict[str, pd.DataFrame]:
    catalogues = {"user": data.user_catalogue, "item": data.item_catalogue}
    return {
        f"{side}s": catalogue.table.rename_axis(side).reset_index()
        for side, catalogue in catalogues.items()
        if catalogue.table is not None
    }
