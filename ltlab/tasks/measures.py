"""Each task's measures by name. It loads no library, so that showing a study is quick."""

from dataclasses import dataclass

SEGMENTS = ("known", "new_item", "new_user")
"""Test rows whose user and item both have training rows, whose user alone has, and the rest."""


@dataclass(frozen=True)
class Measures:
    names: tuple[str, ...]
    """Those that are given overall and for each segment."""
    by_popularity: tuple[str, ...]
    """Those that are also given for the head, the tail and each bucket."""
    objectives: tuple[str, ...]
    """What a search may optimise. The first is the default."""
    maximise: bool
    rules: tuple[str, ...]
    """The rules for the practical best. The first is the default."""
    headline: str
    """The one to quote."""
    unit: str
    """What a paired test between trials pairs: `items` or `users`."""
    summary: tuple[str, ...]
    """The few that sum a model up."""

    @property
    def in_tail(self) -> str:
        return f"tail.{self.by_popularity[0]}"

    def with_tail(self, objective: str) -> tuple[str, str]:
        """An objective, and the measure of the tail that goes with it."""
        return objective, f"tail.{objective}" if objective in self.by_popularity else self.in_tail

    @staticmethod
    def tested(objective: str) -> str:
        """The column of per-unit results that paired tests compare under an objective."""
        return objective.removeprefix("item_")

    def mean_tested(self, objective: str) -> str:
        """The measure that is that column's mean."""
        return f"{'item_' * (self.unit == 'items')}{self.tested(objective)}"

    def table(self, metrics: dict[str, float]) -> dict[str, list[float]]:
        """The measures `by_popularity` of all items, the head, the tail and each bucket."""
        table, ending = {}, self.by_popularity[0]
        for key in metrics:
            prefix, _, measure = key.rpartition(".")
            if measure == ending and prefix.split(".")[0] in ("", "head", "tail", "bucket"):
                limits = " to ".join(dict.fromkeys(prefix.removeprefix("bucket.").split("-")))
                name = f"with {limits}" if prefix.startswith("bucket.") else prefix or "all"
                table[name] = [
                    metrics[key.removesuffix(ending) + one] for one in self.by_popularity
                ]
        return table


ERRORS = ("rmse", "mae", "item_rmse", "item_mae")
LIST_MEASURES = ("ndcg", "recall", "precision", "hit_rate", "mrr")
MEASURES = {
    "rating": Measures(
        names=ERRORS,
        by_popularity=ERRORS,
        objectives=("item_rmse", "item_mae", "rmse", "mae"),
        maximise=False,
        rules=("paper", "cheapest"),
        headline="rmse",
        unit="items",
        summary=("rmse", "mae", "head.rmse", "tail.rmse"),
    ),
    "ranking": Measures(
        names=LIST_MEASURES,
        by_popularity=("recall",),
        objectives=("ndcg", "recall"),
        maximise=True,
        rules=("tail",),
        headline="ndcg",
        unit="users",
        summary=("ndcg", "recall", "tail.recall", "coverage", "tail_share", "gini"),
    ),
}


def is_rooted(measure: str) -> bool:
    """Whether it is the root of a mean over test rows."""
    return measure.rpartition(".")[2] == "rmse"


def measures_of(task: str | None) -> Measures:
    assert task, "The task is settled before anything is measured."
    return MEASURES[task]
