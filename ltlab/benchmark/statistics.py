"""Means over seeds, tests against the first method, and ranks over data sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from ltlab.arrays import Floats
from ltlab.benchmark.results import Result
from ltlab.store.outcome import LEVEL, Comparison
from ltlab.tasks.measures import is_rooted, measures_of
from ltlab.tasks.paired import compare, compare_roots, holm

FEWEST_FOR_FRIEDMAN = 5
FEWEST_FOR_WILCOXON = 6
"""With fewer data sets, the test cannot reach 5%."""


@dataclass(frozen=True)
class Mean:
    data: str
    measure: str
    method: str
    mean: float
    sd: float | None
    best: bool


@dataclass(frozen=True)
class Difference:
    """A method minus the first, on one data set."""

    data: str
    measure: str
    method: str
    versus: str
    difference: float
    low: float | None
    high: float | None
    """The wider of the two tests' 95% intervals."""
    p_seeds: float | None
    """The p-value paired by seed, for the luck of tuning and splitting. None with one seed."""
    p_rows: float
    """The p-value paired by test row, for the luck of which users and items were tested."""
    rows: int
    p: float | None
    """The larger of the two, since a real difference must pass both tests."""
    p_holm: float | None
    """`p`, corrected for all the methods, on this data set and measure."""
    different: bool


@dataclass(frozen=True)
class MeanRanks:
    """The methods' mean ranks, over the data sets on which every method has a score."""

    measure: str
    data_sets: int
    mean_ranks: dict[str, float]
    statistic: float | None
    p: float | None
    """Friedman's test, if there are enough data sets and methods."""
    p_holm: dict[str, float]
    """Wilcoxon's test of each method against the first, if there are enough data sets."""


class Statistics:
    """A benchmark's results, summed up.

    A method counts on a data set only if it has a score for every seed. The mean of just the seeds
    on which it did not fail would flatter it.
    """

    def __init__(self, results: Sequence[Result]) -> None:
        self.results = results
        self.measures = results[0].measures
        self.maximise = measures_of(results[0].record.config.task).maximise
        self.data = list(dict.fromkeys(one.run.data for one in results))
        self.methods = list(dict.fromkeys(one.run.method for one in results))
        self.seeds = list(dict.fromkeys(one.run.seed for one in results))
        self._by_seed: dict[tuple[str, str], list[Result]] = {}
        for one in results:
            self._by_seed.setdefault((one.run.data, one.run.method), []).append(one)

    def of(self, data: str, method: str) -> list[Result]:
        """A method's results on a data set, one for each seed."""
        return self._by_seed[data, method]

    def scores(self, data: str, measure: str) -> dict[str, Floats]:
        """Each method's score for each seed."""
        found = {m: [one.score(measure) for one in self.of(data, m)] for m in self.methods}
        return {method: np.array(own) for method, own in found.items() if None not in own}

    @cached_property
    def means(self) -> list[Mean]:
        means = []
        for data, measure in self._cases():
            scores = self.scores(data, measure)
            pick = max if self.maximise else min
            best = pick((float(own.mean()) for own in scores.values()), default=None)
            for method, own in scores.items():
                sd = float(own.std(ddof=1)) if len(own) > 1 else None
                mean = float(own.mean())
                means.append(Mean(data, measure, method, mean, sd, mean == best))
        return means

    @cached_property
    def differences(self) -> list[Difference]:
        return [one for case in self._cases() for one in self._against_the_first(*case)]

    @cached_property
    def ranks(self) -> list[MeanRanks]:
        found = []
        for measure in self.measures:
            scored = [self.scores(data, measure) for data in self.data]
            whole = [one for one in scored if len(one) == len(self.methods)]
            if len(whole) > 1:
                means = np.array([[own.mean() for own in one.values()] for one in whole])
                found.append(rank(measure, self.methods, -means if self.maximise else means))
        return found

    def _cases(self) -> list[tuple[str, str]]:
        return [(data, measure) for data in self.data for measure in self.measures]

    def _against_the_first(self, data: str, measure: str) -> list[Difference]:
        scores, first = self.scores(data, measure), self.methods[0]
        if first not in scores:
            return []
        theirs, others = self._terms(data, first, measure), list(scores)[1:]
        tests = [
            (
                compare(scores[method], scores[first]),
                compare_terms(self._terms(data, method, measure), theirs, is_rooted(measure)),
            )
            for method in others
        ]
        repeated = len(self.seeds) > 1
        larger = np.array([max(by_seed.p, by_row.p) for by_seed, by_row in tests])
        return [
            Difference(
                data,
                measure,
                method,
                first,
                by_seed.difference,
                *_widest(by_seed.difference, [by_seed, by_row] if repeated else [by_row]),
                p_seeds=by_seed.p if repeated else None,
                p_rows=by_row.p,
                rows=by_row.pairs,
                p=p if repeated else None,
                p_holm=corrected if repeated else None,
                different=repeated and corrected < LEVEL,
            )
            for method, (by_seed, by_row), p, corrected in zip(
                others, tests, larger.tolist(), holm(larger).tolist(), strict=True
            )
        ]

    def _terms(self, data: str, method: str, measure: str) -> pd.Series:
        """A measure's terms by user and item, averaged over the seeds that test them."""
        terms = pd.concat(one.terms(measure) for one in self.of(data, method))
        return terms.groupby(["user", "item"], sort=False)["value"].mean()


def compare_terms(own: pd.Series, theirs: pd.Series, rooted: bool) -> Comparison:
    """A paired test of terms that are indexed by user and item, and correlated within each."""
    assert isinstance(own.index, pd.MultiIndex)
    assert own.index.equals(theirs.index), "Methods are tested on the same rows."
    test = compare_roots if rooted else compare
    return test(own.to_numpy(), theirs.to_numpy(), *own.index.codes)


def rank(measure: str, methods: Sequence[str], losses: Floats) -> MeanRanks:
    """Rank the methods. `losses` is data sets × methods, and lower is better."""
    ranks = stats.rankdata(losses, axis=1).mean(axis=0)
    statistic = p = None
    if len(losses) >= FEWEST_FOR_FRIEDMAN and len(methods) > 2:
        tied = not np.ptp(losses, axis=1).any()
        statistic, p = (0.0, 1.0) if tied else map(float, stats.friedmanchisquare(*losses.T))
    corrected = {}
    if len(losses) >= FEWEST_FOR_WILCOXON:
        gaps = losses.T[1:] - losses.T[0]
        raw = np.array([stats.wilcoxon(gap).pvalue if gap.any() else 1.0 for gap in gaps])
        corrected = dict(zip(methods[1:], holm(raw).tolist(), strict=True))
    mean_ranks = dict(zip(methods, ranks.tolist(), strict=True))
    return MeanRanks(measure, len(losses), mean_ranks, statistic, p, corrected)


def _widest(middle: float, tests: Sequence[Comparison]) -> tuple[float | None, float | None]:
    """The widest of the tests' intervals, centred on `middle`."""
    margins = [test.high - test.difference for test in tests if test.high is not None]
    if len(margins) < len(tests):
        return None, None
    return middle - max(margins), middle + max(margins)
