"""The MLflow form of a model. MLflow loads it by this module's name, so the name must last."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ltlab.engine.registry import Registry
from ltlab.errors import LtlabError
from ltlab.model.card import CARD, Card
from ltlab.model.predictor import Predictor
from ltlab.model.requirements import bundle
from ltlab.model.storage import load_model

LIST_OPTIONS = {"top": 10, "tail": False, "by": "score", "reasons": False, "exclude": ""}


def add_mlflow_files(folder: Path) -> None:
    """Make a saved model one that installs elsewhere, and that `mlflow models serve` can run."""
    from ltlab.tracking.library import calling_mlflow, mlflow

    card, scratch = Card.read(folder), folder / ".mlflow"  # MLflow writes only into a new folder.
    # It warns that there is no input example, which would have to be some user's data.
    with calling_mlflow(), warnings.catch_warnings(action="ignore"):
        mlflow.pyfunc.save_model(
            str(scratch),
            loader_module=__name__,
            signature=_signature(mlflow),
            pip_requirements=bundle(card.packages, folder),
            metadata={"holds_histories": card.holds_histories, "holds_ratings": card.holds_ratings},
        )
    for file in list(scratch.iterdir()):
        file.replace(folder / file.name)
    scratch.rmdir()
    (folder / "README.md").write_text(card.readme(), encoding="utf-8")


def _signature(mlflow: Any) -> Any:
    types, anything = mlflow.types, mlflow.types.schema.AnyType()
    columns = {"user": "string", "item": "string", "time": anything, "history": anything}
    kinds = {int: "long", bool: "boolean", str: "string"}
    options = [types.ParamSpec(key, kinds[type(one)], one) for key, one in LIST_OPTIONS.items()]
    return mlflow.models.ModelSignature(
        types.Schema([types.ColSpec(kind, name, required=False) for name, kind in columns.items()]),
        params=types.ParamSchema(options),
    )


class _Served:
    def __init__(self, model: Predictor) -> None:
        self.model = model

    def predict(
        self, records: pd.DataFrame, params: Mapping[str, Any] | None = None
    ) -> pd.DataFrame:
        """A prediction for a user and an item, a list for a user or a history, or similar items."""
        from mlflow.exceptions import MlflowException

        try:
            return self._answer(records, params or {})
        except LtlabError as error:  # The server passes on the words of its own errors only.
            raise MlflowException.invalid_parameter_value(str(error)) from error

    def _answer(self, records: pd.DataFrame, options: Mapping[str, Any]) -> pd.DataFrame:
        users, items, histories = (
            records[name].count() if name in records else 0 for name in ("user", "item", "history")
        )
        if items and not users and not histories:
            own = {key: options[key] for key in options.keys() & {"top", "tail", "exclude"}}
            return _titled(self.model.similar(records["item"].dropna(), **own))
        if not items and (len(records) or "item" not in records):
            return self._lists(records, options)
        if items < len(records) or histories:
            raise LtlabError("Ask for predictions and for lists in separate requests.")
        return self.model.predict(records.drop(columns="history", errors="ignore"))

    def _lists(self, records: pd.DataFrame, options: Mapping[str, Any]) -> pd.DataFrame:
        users, baskets = (_column(records, name) for name in ("user", "history"))
        if not len(records) or any(
            a is None and b is None for a, b in zip(users, baskets, strict=True)
        ):
            raise LtlabError("Each record needs a `user`, a `history` or an `item`.")
        audience = self.model.with_baskets(
            ["" if user is None else user for user in users],
            [() if basket is None else basket for basket in baskets],
        )
        table, places = self.model.lists_for(audience, **options)
        table.insert(0, "record", places)
        return _titled(table)


def _column(records: pd.DataFrame, name: str) -> list[Any]:
    """Each record's value, or None."""
    if name not in records:
        return [None] * len(records)
    return records[name].to_numpy(object, copy=True, na_value=None).tolist()


def _titled(table: pd.DataFrame) -> pd.DataFrame:
    """The table with "" for a missing title, which would be sent as NaN. That is not JSON."""
    return table.fillna({"title": ""}) if "title" in table else table


def _load_pyfunc(path: str) -> _Served:
    model = load_model(Path(path), Registry())
    # Whatever has to be fitted is fitted now, not in the first request. Format 1 serves no lists.
    if Path(path, CARD).exists():
        model.parts.fit()
    else:
        _ = model.parts.pipeline
    return _Served(model)
