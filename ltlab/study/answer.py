"""What a study found, in plain words. The terminal, the report and MLflow all show this."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

from ltlab.store import Record, Trial
from ltlab.store.outcome import Outcome, Standings
from ltlab.store.trial import searched, yardstick_of
from ltlab.study.gains import Gain, gain_name, gains
from ltlab.tasks.glossary import WORDS, measure_meaning
from ltlab.tasks.measures import SEGMENTS, measures_of

MANY_NEWCOMERS = 0.1
CONTRASTS = (
    ("practical_best", "baseline"),
    ("practical_best", "ei"),
    ("ei", "baseline"),
    ("practical_best", "best"),
    ("grouped_practical_best", "baseline"),
    ("grouped_practical_best", "grouped_ei"),
)


class Answer:
    """It rests on the holdout or, in a study without one, on the search's own splits."""

    def __init__(self, record: Record, trials: Sequence[Trial], outcome: Outcome) -> None:
        self.record, self.trials, self.outcome = record, trials, outcome
        self.measures = measures_of(record.config.task)
        self.words = WORDS[str(record.config.task)]
        self.chosen = trials[outcome.practical_best]

    @classmethod
    def of(cls, record: Record) -> "Answer | None":
        """None until the study has chosen."""
        outcome = record.outcome
        return cls(record, record.trials(), outcome) if outcome else None

    @cached_property
    def standings(self) -> Standings:
        if stored := self.outcome.holdout or self.outcome.on_search:
            return stored
        from ltlab.study.choosing import search_standings
        from ltlab.tasks.known import judge_of

        outcome = self.outcome  # Of format 1, which did not keep them.
        return search_standings(judge_of(self.record), self.trials, outcome, outcome.grouped)

    @cached_property
    def gains(self) -> list[Gain]:
        """Over the baseline: overall, then in the tail."""
        return self.gains_of("practical_best", "baseline")

    def gains_of(self, first: str, second: str) -> list[Gain]:
        """Of the finalist in one role over that in another."""
        return gains(self.standings, first, second, self._quoted, self.measures.maximise)

    @property
    def contrasts(self) -> list[tuple[str, str]]:
        """The pairs of roles whose tests say something, each pair of candidates once."""
        found = {}
        for roles in reversed(CONTRASTS):
            found[frozenset(id(self.standings.finalist(role)) for role in roles)] = roles
        return [roles for roles in CONTRASTS if roles in found.values()]

    @property
    def failure(self) -> str | None:
        row = self.standings.finalist("practical_best")
        return row.error if row else None

    @cached_property
    def recommended(self) -> Trial:
        """The choice, unless it failed on the holdout or did clearly worse than the baseline."""
        is_beaten = self.failure or (self.gains and self.gains[0].worse)
        return (is_beaten and yardstick_of(self.trials)) or self.chosen

    @property
    def headline(self) -> str:
        chosen = self.chosen
        named = f"the {chosen.learner} model of trial {chosen.number}"
        instead = "" if self.recommended is chosen else " Use the baseline."
        if self.failure:
            return f"The search chose {named}, which failed on the holdout: {self.failure}{instead}"
        if chosen.learner_role == "baseline" and not self.gains:
            return f"Nothing beat the baseline (trial {chosen.number}), so use that."
        if not self.gains:
            return f"Use {named}. The baseline was not scored beside it."
        overall, *tail = self.gains
        if overall.worse:
            return f"The search's choice, {named}, is worse than the baseline.{instead}"
        if not overall.better:
            only = " overall, but better in the tail" if tail and tail[0].better else ""
            return f"The search's choice, {named}, is no better than the baseline{only}."
        if not tail or tail[0].better:
            return f"Use {named}: it beats the baseline{', also in the tail' if tail else ''}."
        in_tail = "is worse" if tail[0].worse else "not clearly"
        return f"Use {named}: it beats the baseline overall, but {in_tail} in the tail."

    @property
    def model(self) -> str:
        """What the choice is."""
        chosen, about = self.chosen, self.record.setup.descriptions.get(self.chosen.learner)
        learner = f"{about} " if about else ""
        return f"{learner}{self._grouping_of(chosen)} In tables it is “{chosen.label}”."

    @property
    def basis(self) -> str:
        """What the figures were measured on, and what their terms mean."""
        protocol, rows = self.record.setup.protocol, self.words.rows
        if holdout := self.outcome.holdout:
            unseen = f"{holdout.ratings:,} {rows} that the search never saw"
            if counts := next(
                (row.metrics for row in holdout.rows if "users" in row.metrics), None
            ):
                pairs = counts["known.count"] + counts["new_item.count"]
                users = f"{counts['users']:,.0f} returning users"
                unseen = f"{pairs:,.0f} {rows} of {users} that the search never saw"
            on = f"{unseen}: {protocol.holdout_in_words}."
        else:
            on = f"{protocol.search_in_words}, which flatter the winner. No holdout confirms this."
        meanings = dict.fromkeys(map(measure_meaning, self._quoted))
        own = self.standings.scored("practical_best")
        start = "Measured"
        if own and not self.gains:  # No table of gains shows its scores.
            scores = (
                gain_name(one) + f" {own.metrics[one]:.4f}"
                for one in self._quoted
                if one in own.metrics
            )
            start = f"It scores {' and '.join(scores)}"
        return (
            f"{start} on {on} {' '.join(meanings)} The baseline {self.words.baseline}. The tail "
            f"is the items with at most {self.record.setup.tail_limit:,} {rows}."
        )

    @property
    def grouping(self) -> str:
        """What the grouping adds, and what the learner adds without it."""
        if not self.chosen.groups_items:
            return "The choice groups no items, so grouping adds nothing to it."
        if not (own := self.gains_of("practical_best", "ei")):
            return "What grouping adds is unknown: the same model has no score without it."
        alone = self.gains_of("ei", "baseline")
        by_learner = f" The {self.words.learner} alone, against the baseline: {_listed(alone)}."
        return f"Grouping {_effect(own)}: {_listed(own)}.{by_learner if alone else ''}"

    @property
    def papers(self) -> str | None:
        """The papers' question: how should the tail be grouped, for a model of each group?"""
        if not (contest := self.outcome.grouped):
            return None
        chosen = self.trials[contest.practical_best]
        if not (
            best := next((t for t in [chosen, *searched(self.trials)] if t.groups_items), None)
        ):
            return None
        text = f"Of the simpler models that are fitted to each group, trial {best.number} is best. "
        text += self._grouping_of(best)
        if best is not chosen:
            return f"{text} It still loses to “{chosen.label}”, which groups nothing."
        rivals = {"grouped_ei": "a model for each item", "baseline": "the baseline"}
        tests = [
            f"against {name}, {own[0].tested}"
            for role, name in rivals.items()
            if (own := self.gains_of("grouped_practical_best", role))
        ]
        return f"{text} {'; '.join(tests).replace('against', 'Against', 1)}." if tests else text

    @property
    def by_segment(self) -> list[Gain]:
        """The gain over the baseline for known pairs, new items and new users."""
        names = [f"{segment}.{self._quoted[0]}" for segment in SEGMENTS]
        return gains(self.standings, "practical_best", "baseline", names, self.measures.maximise)

    @property
    def newcomers(self) -> str | None:
        """Where many test rows are of new users or items, the overall gain hides two others."""
        row, known = self.standings.scored("practical_best"), self.by_segment[:1]
        if not row or not known or not known[0].measure.startswith("known."):
            return None
        share = 1 - row.metrics["known.count"] / sum(
            row.metrics[f"{one}.count"] for one in SEGMENTS
        )
        return (
            f"New users and items have {share:.0%} of those {self.words.rows}. On the others: "
            f"{known[0].tested}."
            if share >= MANY_NEWCOMERS
            else None
        )

    @property
    def rival(self) -> str | None:
        """A finalist that clearly beat the baseline on the holdout, where the choice did not."""
        holdout, name = self.outcome.holdout, self._quoted[0]
        if not holdout or (self.gains and self.gains[0].better):
            return None
        sign = -1 if self.measures.maximise else 1
        tested = [
            (test.difference * sign, row)
            for row in (*holdout.rows, *holdout.frontier)
            if row.trial is not None and (test := row.versus.get("baseline", {}).get(name))
            if test.significant and test.difference * sign < 0
        ]
        if not tested:
            return None
        _, row = min(tested, key=lambda pair: pair[0])
        return (
            f"Trial {row.trial} did beat the baseline there, with {gain_name(name)} "
            f"{row.metrics[name]:.4f}. `--trial {row.trial}` uses it, but picking it for that "
            "score flatters it."
        )

    def command(self, *place: str) -> str:
        """The command that uses the recommendation. `place` has flags that find the store."""
        words = ["ltlab", "recommend", self.record.name, *place, "--user", "ID"]
        if self.record.config.task == "rating":
            words = ["ltlab", "predict", self.record.name, *place, "--pairs", "FILE"]
        if self.recommended is not self.chosen:
            words += ["--trial", str(self.recommended.number)]
        return shlex.join(words)

    def to_json(self) -> dict[str, Any]:
        texts = ("headline", "model", "basis", "grouping", "papers", "rival", "newcomers")
        return {name: getattr(self, name) for name in texts} | {
            "trial": self.recommended.number,
            "gains": [asdict(gain) | {"verdict": gain.verdict} for gain in self.gains],
        }

    @cached_property
    def _quoted(self) -> list[str]:
        """The measure that the objective goes by, overall and in the tail."""
        measures, objective = self.measures, str(self.record.config.objective)
        name = (
            measures.tested(objective) if self.outcome.holdout else measures.mean_tested(objective)
        )
        return [name, f"tail.{name}" if name in measures.by_popularity else measures.in_tail]

    def _grouping_of(self, trial: Trial) -> str:
        alpha, clusters = (trial.strategy_setting(name) for name in ("alpha", "clusters"))
        pooled = "form one group" if clusters == 1 else f"form {clusters} groups of similar items"
        few = f"α = {alpha:,} {self.words.rows}" if isinstance(alpha, int) else None
        if not trial.groups_items:
            return "It groups no items."
        if trial.strategy_role == "adaptive clustering" and few:
            return f"An item with fewer than {few} borrows from its nearest items."
        if trial.strategy_role == "clustered tail" and clusters and few:
            return f"Items with at most {few} {pooled}, and the rest stand alone."
        if trial.strategy_role == "total clustering" and clusters:
            return f"All items {pooled}."
        about = self.record.setup.descriptions.get(trial.strategy)
        return f"Its strategy is {trial.strategy}{f': {about}' if about else '.'}"


def _effect(own: list[Gain]) -> str:
    helps, hurts = any(one.better for one in own), any(one.worse for one in own)
    if helps and hurts:
        return "both helps and hurts"
    return "helps" if helps else "hurts" if hurts else "adds nothing significant"


def _listed(own: list[Gain]) -> str:
    return " and ".join(gain.tested for gain in own)
