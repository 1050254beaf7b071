"""How candidates are scored: what the user asks for, and the protocol that comes of it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Scoring(BaseModel):
    """Each field is also a flag of the same name. None leaves it to the task and the data."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    task: Literal["rating", "ranking"] | None = None
    objective: str | None = None
    split: Literal["kfold", "time", "last"] | None = None
    folds: int | None = Field(None, ge=2, le=100)
    holdout: float = Field(0.0, ge=0, le=0.5)
    seed: int = Field(0, ge=0, lt=2**32)
    tail: int | None = Field(None, ge=1)
    top_n: int | None = Field(None, ge=1, le=1_000)
    liked: float | None = Field(None, allow_inf_nan=False)
    seen: Literal["drop", "keep"] = "drop"
    search_users: int | None = Field(None, ge=1)
    """The most users whose lists are scored in each fold or window. The holdout scores all."""


@dataclass(frozen=True)
class Protocol:
    """How one data set is divided. A study stores it, so its splits never change."""

    seed: int = 0
    folds: int = 0
    """The number of random folds that are searched on."""
    windows: tuple[float, ...] = ()
    """Or the time at which each rolling window starts. Each ends where the next starts."""
    steps: int = 0
    """Or how many times each user's latest rows are tested, each time going further back."""
    holdout: Literal["time", "random", "given", "last"] | None = None
    holdout_share: float = 0.0
    last_share: float = 0.0
    """The share of each user's rows that a step tests."""
    holdout_from: float = 0.0
    """The time at which a holdout by time starts."""
    tail: int | None = None
    """The most ratings that a tail item has, if the user stated it."""
    counts_all_rows: bool = False
    """Whether the tail and the popularity buckets count the held-out rows too."""
    why_random: str | None = None
    """Why a split by time, which is the default, could not be made."""

    @property
    def split(self) -> str:
        """`time`, `last` or `random` for the search's splits; without any, the holdout's word."""
        if self.steps:
            return "last"
        return "time" if self.windows else "random" if self.folds else str(self.holdout)

    @property
    def search_in_words(self) -> str:
        if self.steps:
            again = f", {self.steps} times over" if self.steps > 1 else ""
            before = " of the rows outside the holdout" if self.holdout == "last" else ""
            return f"each user's latest {self._last}{before}{again}"
        if not self.windows:
            return f"{self.folds} random folds"
        count = len(self.windows)
        windows = f"{count} rolling time windows" if count > 1 else "one time window"
        return f"{windows} from {_moment(self.windows[0])}"

    @property
    def holdout_in_words(self) -> str:
        if self.holdout == "last":
            return f"each user's latest {self._last}"
        if self.holdout == "time":
            return f"the latest {self.holdout_share:.0%}, from {_moment(self.holdout_from)}"
        return "the test file" if self.holdout == "given" else f"a random {self.holdout_share:.0%}"

    @property
    def _last(self) -> str:
        return f"{100 * self.last_share:.3g}%"

    def in_words(self) -> str:
        """A sentence or two, for every output."""
        if self.folds or self.windows or self.steps:
            holdout = f"; the holdout is {self.holdout_in_words}" if self.holdout else ""
            text = f"Split: {self.search_in_words}{holdout}."
        else:
            text = f"Split: tested on {self.holdout_in_words}."
        return f"{text} It is not by time, as {self.why_random}." if self.why_random else text


def _moment(seconds: float) -> str:
    """A date, unless the times are plainly a counter."""
    if not 1e8 <= seconds < 1e11:
        return f"time {seconds:.12g}"
    return datetime.fromtimestamp(seconds, UTC).date().isoformat()
