"""A round's ids in MLflow. They belong to the mirror, and so lie apart from the record."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


class Links:
    """Ids by key: `experiment_id`, `summary_run_id`, `model_uri`, and `run.N` for trial N.

    The file only grows, by a JSON object a line, so a grid's thousands of runs cost a line each.
    """

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> dict[str, str | None]:
        links: dict[str, str | None] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else []:
            with suppress(ValueError, TypeError):  # Cut short: the mirror will add it again.
                links |= json.loads(line)
        return links

    def add(self, links: Mapping[str, str | None]) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"\n{json.dumps(links)}")
