"""Each task's measures by name. It loads no library, so that showing a study is quick."""

from dataclasses import dataclass

SEGMENTS = ("known", "new_item", "new_user")
"""Test rows whose user and item both have training rows, whose user alone has, and the rest."""


@dataclass(frozen=True)
class Measures:
    names: tuple[str, ...]
    """The measures that are given overall and for each segment."""
    by_popularity: tuple[str, ...]
    """The measures that are also given for the head, the tail and each bucket."""
    objectives: tuple[str, ...]
    """What a search may optimise. The first is the default."""
    maximise: bool
    rules: tuple[str, ...]
    """The rules for the practical best. The first is the default."""
    headline: str
    """The measure to quote where there is room for one."""
    unit: str
    """What a paired test between trials pairs: `items` or `users`."""
    summary: tuple[str, ...]
    """The few measures that a table of finalists shows."""

    @property
    def in_tail(self) -> str:
        """The main measure of the tail, such as `tail.rmse`."""
        return f"tail.{self.by_popularity[0]}"

    def with_tail(self, objective: str) -> tuple[str, str]:
        """An objective, and the measure of the tail that goes with it."""
        return objective, f"tail.{objective}" if objective in self.by_popularity else self.in_tail

    @staticmethod
    def tested(objective: str) -> str:
        """The column that paired tests compare under an objective: `rmse` for `item_rmse`."""
        return objective.removeprefix("item_")

    def mean_tested(self, objective: str) -> str:
        """The measure that equals the mean of the `tested` column: `item_rmse` for `rmse`."""
        column = self.tested(objective)
        return f"item_{column}" if self.unit == "items" else column

    def table(self, metrics: dict[str, float]) -> dict[str, list[float]]:
        """The measures `by_popularity`, in a row each for all items, head, tail and buckets."""
        table = {}
        for key in metrics:
            part, _, measure = key.rpartition(".")
            if measure == self.by_popularity[0] and part not in SEGMENTS:
                prefix = key.removesuffix(measure)
                table[_part_name(part)] = [metrics[prefix + one] for one in self.by_popularity]
        return table


def _part_name(part: str) -> str:
    """A row's name: "with 3 to 5" for `bucket.3-5`, "with 1" for `bucket.1-1`."""
    if not part.startswith("bucket."):
        return part or "all"
    low, high = part.removeprefix("bucket.").split("-")
    return f"with {low}" if low == high else f"with {low} to {high}"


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
    """Whether the measure is the square root of a mean over test rows, as pooled RMSE is."""
    return measure.rpartition(".")[2] == "rmse"


def measures_of(task: str | None) -> Measures:
    assert task, "The task is settled before anything is measured."
    return MEASURES[task]
