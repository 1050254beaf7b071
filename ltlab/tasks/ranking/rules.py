"""The practical best of a ranking study: the most tail that costs no accuracy."""

from collections.abc import Sequence

import numpy as np

from ltlab.arrays import Ints
from ltlab.store import Trial
from ltlab.store.outcome import Comparison, Verdict
from ltlab.tasks.paired import compare
from ltlab.tasks.ranking.evaluation import user_clusters
from ltlab.tasks.task import Judge

MOST_LOSS = 0.02
FRONTIER_POINTS = 5


def tail_recall(trial: Trial) -> float:
    return trial.metrics.get("tail.recall", 0.0)


def frontier(ranked: Sequence[Trial]) -> list[Trial]:
    """Of trials that come best first, those with more tail recall than every better one."""
    found: list[Trial] = []
    for trial in ranked:
        if not found or tail_recall(trial) > tail_recall(found[-1]):
            found.append(trial)
    return found


class RankingJudge(Judge):
    guides_search = True
    _clusters: list[Ints] | None = None
    """Found on first use, since every trial lists the same users."""

    def compare(self, first: Trial, second: Trial, measure: str | None = None) -> Comparison:
        values = [self.column(one, measure or self.measure) for one in (first, second)]
        if self._clusters is None:
            self._clusters = user_clusters(self.column(first, "user"))
        return compare(values[0], values[1], *self._clusters)

    def verdicts(self, entrants: Sequence[Trial]) -> dict[str, Verdict]:
        best = entrants[0]
        close = [one for one in entrants if one.loss <= (1 - MOST_LOSS) * best.loss]
        for trial in sorted(close, key=tail_recall, reverse=True):
            if not (test := self.compare(trial, best)).lower:
                break
        field = f"within {MOST_LOSS:.0%} of its {self.measure} and not significantly below it"
        if trial is best:
            reason = f"Trial {best.number} is the best, and none that is {field} has more tail."
        else:
            reason = (
                f"Trial {best.number} is the best. Of those {field}, trial {trial.number} has the "
                f"most tail recall: {tail_recall(trial):.4f} against {tail_recall(best):.4f}."
            )
        return {"tail": Verdict(trial.number, reason, trial.number, test)}

    def frontier(self, entrants: Sequence[Trial]) -> list[Trial]:
        """A few trials along the search's frontier, evenly spread by their tail recall."""
        trials = frontier(entrants)
        recalls = np.array([tail_recall(trial) for trial in trials])
        marks = np.linspace(recalls[0], recalls[-1], FRONTIER_POINTS)
        return [trials[n] for n in np.unique(np.abs(recalls[:, None] - marks).argmin(axis=0))]
