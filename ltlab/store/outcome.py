"""How a round ended: its choices, and their scores on the holdout."""

from dataclasses import dataclass, field
from typing import Any

LEVEL = 0.05


@dataclass(frozen=True)
class Comparison:
    """A paired test of a first candidate minus a second."""

    difference: float
    low: float | None
    high: float | None
    """The 95% interval of the difference, or None if there is too little to estimate it from."""
    p: float
    pairs: int

    @property
    def significant(self) -> bool:
        return self.p < LEVEL

    @property
    def higher(self) -> bool:
        """Whether the first is significantly above the second."""
        return self.significant and self.difference > 0

    @property
    def lower(self) -> bool:
        return self.significant and self.difference < 0


@dataclass(frozen=True)
class Verdict:
    """The trial that one rule chooses."""

    trial: int
    reason: str
    compared: int
    test: Comparison
    """The `compared` trial minus the best."""


@dataclass(frozen=True)
class Choices:
    """The numbers of the best and the chosen trial, and what each rule would choose."""

    best: int
    practical_best: int
    rules: dict[str, Verdict]


@dataclass(frozen=True)
class Finalist:
    """A candidate that the answer compares with others, usually on the holdout."""

    roles: list[str]
    """Some of `best`, `practical_best`, `ei` (the latter's ungrouped twin) and `baseline`. With
    the prefix `grouped_`, the first three are those of the search without its closing learners."""
    trial: int | None
    """None if the search never tried it."""
    label: str
    model_key: str
    metrics: dict[str, float] = field(default_factory=dict)
    versus: dict[str, dict[str, Comparison]] = field(default_factory=dict)
    """This finalist minus another, by the other's role and then by the measure."""
    error: str | None = None
    """Why it has no metrics."""


@dataclass(frozen=True)
class Standings:
    """The finalists' scores on one split."""

    rows: list[Finalist]

    def finalist(self, role: str) -> Finalist | None:
        return next((row for row in self.rows if role in row.roles), None)

    def scored(self, role: str) -> Finalist | None:
        """The finalist in this role, unless it failed."""
        row = self.finalist(role)
        return row if row and row.error is None else None

    @property
    def gains(self) -> dict[str, dict[str, Comparison] | None]:
        """The choice minus the baseline, and its parts: the learner's and the grouping's.

        A part is None if a finalist that it needs has no score.
        """

        def test(first: str, second: str) -> dict[str, Comparison] | None:
            return row.versus.get(second) if (row := self.scored(first)) else None

        return {
            "total": test("practical_best", "baseline"),
            "learner": test("ei", "baseline"),
            "grouping": test("practical_best", "ei"),
        }


@dataclass(frozen=True)
class Holdout(Standings):
    split: str
    """`time`, `random`, `last` or `given`."""
    ratings: int
    frontier: list[Finalist] = field(default_factory=list)
    """In a ranking, trials that trade the objective for tail recall in the search; best first."""


@dataclass(frozen=True)
class TopN(Standings):
    """The lists of a rating study."""

    n: int
    on: str
    """The split's name."""


@dataclass(frozen=True)
class Move:
    """A strategy's best value of one parameter, in the round before and in this one."""

    parameter: str
    before: Any
    after: Any
    moved: bool
    values_tried: int


@dataclass(frozen=True)
class Outcome(Choices):
    """The choices among all trials, and the evidence for them."""

    grouped: Choices | None = None
    """The choices without the closing learners, if any ran."""
    on_search: Standings | None = None
    """The choices beside their twins and the baseline, as far as the search tried those."""
    holdout: Holdout | None = None
    top_n: TopN | None = None
    moved: list[Move] | None = None

    @property
    def marks(self) -> dict[int, str]:
        """A label for each trial that a leaderboard points out: its most important, if several."""
        grouped = {self.grouped.practical_best: "grouped choice"} if self.grouped else {}
        return grouped | {self.best: "best score"} | {self.practical_best: "chosen"}
