"""How MLflow first shows a round's runs. A link cannot name columns, but it can name a view."""

import json
from typing import Any

from ltlab.store import Ledger

COLUMNS = [
    *(f"metrics.`{name}`" for name in ("score", "rmse", "tail.rmse", "cost")),
    *(f"params.`{name}`" for name in ("strategy", "learner", "alpha", "clusters")),
]
SECTION = {"uuid": "long-tail", "name": "Long tail", "display": True}
CHARTS: list[dict[str, Any]] = [
    {
        "type": "LINE",
        "metricKey": "rmse_by_popularity",
        "xAxisKey": "step",
        "xAxisScaleType": "log",
        "scaleType": "linear",
        "lineSmoothness": 0,
    },
    {
        "type": "SCATTER",
        "xaxis": {"type": "METRIC", "key": "cost"},
        "yaxis": {"type": "METRIC", "key": "score"},
    },
    {"type": "PARALLEL", "selectedParams": ["strategy"], "selectedMetrics": ["tail.rmse", "score"]},
]


def view_name(ledger: Ledger) -> str:
    return f"round-{ledger.round}"


def view_tag(ledger: Ledger) -> tuple[str, str]:
    """The experiment tag in which MLflow keeps a shared view."""
    view = {
        "orderByKey": "metrics.`score`",
        "orderByAsc": True,
        "selectedColumns": COLUMNS,
        "columnOrder": COLUMNS,
        "compareRunSections": [SECTION],
        "compareRunCharts": [
            chart | {"uuid": chart["type"], "metricSectionId": SECTION["uuid"]} for chart in CHARTS
        ],
    }
    if ledger.round > 1:  # Scores on different data do not rank together.
        view["searchFilter"] = f"tags.`ltlab.round` = '{ledger.round}'"
    return f"mlflow.sharedViewState.{view_name(ledger)}", json.dumps(view)
