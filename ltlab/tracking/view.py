"""How MLflow first shows a round's runs. A link cannot name columns, but it can name a view."""

import json
from typing import Any

from ltlab.store import Record
from ltlab.tasks.measures import Measures, measures_of

WORKFLOW = "workflowType=machine_learning"
"""Without it, MLflow opens its pages for language models."""
SECTION = {"uuid": "long-tail", "name": "Long tail", "display": True, "columns": 2}


def view_address(record: Record, experiment_id: str) -> str:
    """What follows the server's address."""
    return f"#/experiments/{experiment_id}/runs?{WORKFLOW}&viewStateShareKey=round-{record.round}"


def view_tag(record: Record) -> tuple[str, str]:
    """The experiment tag in which MLflow keeps a shared view."""
    measures = measures_of(record.config.task)
    columns = [
        *(f"metrics.`{name}`" for name in ("score", measures.in_tail)),
        *(f"params.`{name}`" for name in ("strategy", "learner")),
        *(f"metrics.`{name}`" for name in ("alpha", "clusters", "cost")),
    ]
    view = {
        "orderByKey": "metrics.`order`",
        "orderByAsc": True,
        "runsHiddenMode": "SHOW_ALL",
        "selectedColumns": columns,
        "columnOrder": columns,
        "columnWidths": {"attributes.`Run Name`": 400},
        "compareRunSections": [SECTION],
        "compareRunCharts": [
            chart | {"uuid": f"chart-{place}", "metricSectionId": SECTION["uuid"]}
            for place, chart in enumerate(_charts(measures))
        ],
    }
    if record.round > 1:  # Scores on different data do not rank together.
        view["searchFilter"] = f"tags.`ltlab.round` = '{record.round}'"
    return f"mlflow.sharedViewState.round-{record.round}", json.dumps(view)


def _charts(measures: Measures) -> list[dict[str, Any]]:
    def scatter(kind: str, across: str, up: str) -> dict[str, Any]:
        axes = {"xaxis": {"type": kind, "key": across}, "yaxis": {"type": "METRIC", "key": up}}
        return {"type": "SCATTER"} | axes

    return [
        scatter("PARAM", "strategy", "score"),
        scatter("PARAM", "strategy", measures.in_tail),
        scatter("METRIC", "alpha", "score"),
        scatter("METRIC", measures.in_tail, "score"),
        {
            "type": "LINE",
            "metricKey": f"{measures.by_popularity[0]}_by_popularity",
            "xAxisKey": "step",
            "xAxisScaleType": "log",
            "scaleType": "linear",
            "lineSmoothness": 0,
        },
        {
            "type": "PARALLEL",
            "selectedParams": ["strategy", "learner"],
            "selectedMetrics": [measures.in_tail, "score"],
        },
    ]
