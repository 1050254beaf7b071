"""How MLflow first shows a round's runs. A link cannot name columns, but it can name a view."""

import json
from typing import Any

from ltlab.store import Record
from ltlab.tasks.measures import Measures, measures_of

PARAMS = ("strategy", "learner", "alpha", "clusters")
SECTION = {"uuid": "long-tail", "name": "Long tail", "display": True}


def view_name(record: Record) -> str:
    return f"round-{record.round}"


def view_tag(record: Record) -> tuple[str, str]:
    """The experiment tag in which MLflow keeps a shared view."""
    measures = measures_of(record.config.task)
    metrics = ("score", measures.headline, measures.in_tail, "cost")
    columns = [f"metrics.`{name}`" for name in metrics] + [f"params.`{name}`" for name in PARAMS]
    view = {
        "orderByKey": "metrics.`score`",
        "orderByAsc": not measures.maximise,
        "selectedColumns": columns,
        "columnOrder": columns,
        "compareRunSections": [SECTION],
        "compareRunCharts": [
            chart | {"uuid": chart["type"], "metricSectionId": SECTION["uuid"]}
            for chart in _charts(measures)
        ],
    }
    if record.round > 1:  # Scores on different data do not rank together.
        view["searchFilter"] = f"tags.`ltlab.round` = '{record.round}'"
    return f"mlflow.sharedViewState.{view_name(record)}", json.dumps(view)


def _charts(measures: Measures) -> list[dict[str, Any]]:
    return [
        {
            "type": "LINE",
            "metricKey": f"{measures.by_popularity[0]}_by_popularity",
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
        {
            "type": "PARALLEL",
            "selectedParams": ["strategy"],
            "selectedMetrics": [measures.in_tail, "score"],
        },
    ]
