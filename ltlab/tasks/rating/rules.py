"""The practical best of a rating study, by the paper's rule and by cost."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ltlab.arrays import Bools
from ltlab.contract.component import Role
from ltlab.contract.grouping import Strategy
from ltlab.contract.params import Profile, within
from ltlab.engine.candidate import Candidate, first_settings
from ltlab.engine.registry import Registry
from ltlab.store import Trial
from ltlab.store.outcome import Comparison, Verdict
from ltlab.store.trial import contests, ranked
from ltlab.tasks.paired import compare
from ltlab.tasks.task import Judge
from ltlab.wording import compact

CT_AND_EI = {Role.CLUSTERED_TAIL, Role.EACH_ITEM}


class RatingJudge(Judge):
    def compare(self, first: Trial, second: Trial, measure: str | None = None) -> Comparison:
        """A paired test of the per-item errors.

        A clustered tail (CT) and its ungrouped twin (EI) share their head's models, so they are
        compared on the clustered items alone, as in the paper.
        """
        by_role = {trial.strategy_role: trial for trial in (first, second)}
        on_tail = first.model_key == second.model_key and by_role.keys() == CT_AND_EI
        items = self.column(by_role[Role.CLUSTERED_TAIL], "grouped") if on_tail else slice(None)
        return self._compare_items(items, first, second, measure or self.measure)

    def minus(self, first: Trial, second: Trial) -> dict[str, Comparison]:
        parts: dict[str, Bools | slice] = {"": slice(None)}
        if (tail := self.column(first, "in_tail")).any():
            parts["tail."] = tail
        return {
            f"{prefix}item_{self.measure}": self._compare_items(items, first, second, self.measure)
            for prefix, items in parts.items()
        }

    def verdicts(self, entrants: Sequence[Trial]) -> dict[str, Verdict]:
        return {"paper": self._by_paper(entrants), "cheapest": self._cheapest(entrants)}

    def missing(
        self, trials: Sequence[Trial], registry: Registry, profile: Profile
    ) -> Candidate | None:
        """The clustered tail that the paper's rule needs, if the study has not tried one."""
        plan, tried = self.record.plan, {trial.key for trial in trials}
        for best, *_ in contests(trials):
            if not clusters_everything(best) or paper_rival(best, trials):
                continue
            if grouping := _tail_grouping(trials, registry, profile):
                strategy_name, settings = grouping
                asked = {key: within(plan.space.get(key), one) for key, one in settings.items()}
                params = best.params | asked | plan.fixed
                rival = Candidate.resolve(registry, strategy_name, best.learner, params)
                if rival.key(registry) not in tried:
                    return rival
        return None

    def _compare_items(
        self, items: Bools | slice, first: Trial, second: Trial, measure: str
    ) -> Comparison:
        values = [self.column(one, measure) for one in (first, second)]
        protocol = self.record.setup.protocol
        if len(protocol.windows) > 1 or protocol.steps > 1:
            # An item has a line for each window, and those are not independent.
            values.append(pd.factorize(self.column(first, "item"))[0])
        return compare(*(column[items] for column in values))

    def _by_paper(self, entrants: Sequence[Trial]) -> Verdict:
        """The best; but if it clusters every item, a clustered tail that is not clearly worse."""
        best = entrants[0]
        rival = paper_rival(best, entrants) if clusters_everything(best) else None
        if rival is None:
            reason = (
                "The best candidate stands: there is no clustered tail to compare it with."
                if clusters_everything(best)
                else "The best candidate does not cluster the whole catalogue, so it stands."
            )
            return Verdict(best.number, reason, best.number, self.compare(best, best))
        test = self.compare(rival, best)
        reason = (
            f"The best candidate clusters the whole catalogue. Trial {rival.number} clusters only "
            f"the tail and is {'' if test.higher else 'not '}significantly worse, so "
            f"{'the best stands' if test.higher else 'it is chosen'}."
        )
        return Verdict((best if test.higher else rival).number, reason, rival.number, test)

    def _cheapest(self, entrants: Sequence[Trial]) -> Verdict:
        """The trial with the lowest cost among those not significantly worse than the best."""
        best = entrants[0]
        for trial in sorted(entrants, key=lambda one: one.metrics["cost"]):
            if not (test := self.compare(trial, best)).higher:
                break
        if trial is not best:
            reason = (
                f"Trial {trial.number} is the cheapest that is not significantly worse than trial "
                f"{best.number}, at {compact(trial.metrics['cost'])} operations against "
                f"{compact(best.metrics['cost'])}."
            )
        elif any(one.metrics["cost"] < best.metrics["cost"] for one in entrants):
            reason = f"Every candidate cheaper than trial {best.number} is significantly worse."
        else:
            reason = f"No candidate is cheaper than trial {best.number}."
        return Verdict(trial.number, reason, trial.number, test)


def _tail_grouping(
    trials: Sequence[Trial], registry: Registry, profile: Profile
) -> tuple[str, dict[str, Any]] | None:
    """The strategy and settings of the best clustered tail so far, or else of a first one."""
    if tails := clustered_tails(trials):
        return tails[0].strategy, Candidate.of(tails[0]).grouping_params(registry)
    if strategies := registry.with_role(Strategy, Role.CLUSTERED_TAIL):
        return strategies[0].name, first_settings(strategies[0], profile)[0]
    return None


def clusters_everything(trial: Trial) -> bool:
    roles = (Role.TOTAL_CLUSTERING, Role.CLUSTERED_TAIL)
    return trial.strategy_role in roles and trial.metrics["head_items"] == 0


def clustered_tails(trials: Sequence[Trial]) -> list[Trial]:
    """The CT trials that have a head, best first."""
    tails = (trial for trial in ranked(trials) if trial.strategy_role == Role.CLUSTERED_TAIL)
    return [trial for trial in tails if trial.metrics["head_items"] > 0]


def paper_rival(best: Trial, trials: Sequence[Trial]) -> Trial | None:
    """The best clustered tail that has the same learner and variables as `best`."""
    return next((one for one in clustered_tails(trials) if one.model_key == best.model_key), None)
