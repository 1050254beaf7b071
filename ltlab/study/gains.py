"""One finalist's gain over another in one measure, with its paired test."""

from dataclasses import dataclass

from ltlab.store.outcome import Comparison, Standings
from ltlab.tasks.glossary import full_name
from ltlab.wording import p_value


@dataclass(frozen=True)
class Gain:
    measure: str
    ours: float
    theirs: float
    test: Comparison
    maximise: bool

    @property
    def name(self) -> str:
        return full_name(self.measure)

    @property
    def better(self) -> bool:
        """Whether ours is significantly better."""
        return self.test.higher if self.maximise else self.test.lower

    @property
    def worse(self) -> bool:
        return self.test.significant and not self.better

    @property
    def verdict(self) -> str:
        return "better" if self.better else "worse" if self.worse else "unclear"

    @property
    def change(self) -> str:
        return self._amount(self.test.difference)

    @property
    def interval(self) -> str:
        if self.test.low is None or self.test.high is None:
            return "–"
        return f"{self._amount(self.test.low)} to {self._amount(self.test.high)}"

    @property
    def in_words(self) -> str:
        """The gain for a sentence, such as "RMSE -1.2% (p 0.003)"."""
        return f"{self.name} {self.change} (p {p_value(self.test.p)})"

    def _amount(self, difference: float) -> str:
        """A difference in percent of theirs, or as it is if theirs is next to nothing."""
        if self.theirs <= self.ours / 10 or not self.theirs:
            return f"{difference:+z.4f}"
        share = difference / self.theirs
        # An interval's end near 0 must show which side it is on.
        decimals = 2 if abs(self.test.difference) < 0.005 * self.theirs or abs(share) < 5e-4 else 1
        return f"{share:+.{decimals}%}"


def gains(
    standings: Standings, first: str, second: str, measures: list[str], maximise: bool
) -> list[Gain]:
    """The gains of the finalist in role `first` over the one in role `second`.

    There are none if one candidate has both roles, or if either has no score.
    """
    ours, theirs = standings.scored(first), standings.scored(second)
    if not ours or not theirs or ours is theirs:
        return []
    tests = ours.versus.get(second, {})
    return [
        Gain(name, ours.metrics[name], theirs.metrics[name], tests[name], maximise)
        for name in measures
        if name in tests
    ]
