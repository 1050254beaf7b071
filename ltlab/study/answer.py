"""What a study found, in plain words. The terminal, the report and MLflow all show this."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

from ltlab.store import Record, Trial
from ltlab.store.outcome import Outcome, Standings
from ltlab.store.trial import baseline_of, without_closing
from ltlab.study.describing import grouping_in_words
from ltlab.study.gains import Gain, gains
from ltlab.tasks.glossary import WORDS, full_name, measure_meaning
from ltlab.tasks.measures import SEGMENTS, measures_of

MANY_NEWCOMERS = 0.1
"""From this share of the test rows on, the answer also gives the gain without newcomers."""


class Answer:
    """The sentences and the gains that sum a study up.

    They rest on the holdout or, in a study without one, on the search's own splits.
    """

    def __init__(self, record: Record, trials: Sequence[Trial], outcome: Outcome) -> None:
        self.record, self.trials, self.outcome = record, trials, outcome
        self.measures = measures_of(record.config.task)
        self.words = WORDS[str(record.config.task)]
        self.chosen = trials[outcome.practical_best]

    @classmethod
    def of(cls, record: Record) -> "Answer | None":
        """The study's answer, or None until it has chosen."""
        outcome = record.outcome
        return cls(record, record.trials(), outcome) if outcome else None

    @cached_property
    def standings(self) -> Standings:
        """The finalists' scores that the answer rests on."""
        if stored := self.outcome.holdout or self.outcome.on_search:
            return stored
        # Format 1 stored none for a study without a holdout.
        from ltlab.study.choosing import search_standings
        from ltlab.tasks.lookup import judge_of

        outcome = self.outcome
        return search_standings(judge_of(self.record), self.trials, outcome, outcome.grouped)

    @cached_property
    def gains(self) -> list[Gain]:
        """The chosen model's gains over the baseline: overall, then in the tail."""
        return self.gains_of("practical_best", "baseline")

    def gains_of(self, first: str, second: str) -> list[Gain]:
        """The gains of the finalist in role `first` over the one in role `second`."""
        return gains(self.standings, first, second, self._quoted, self.measures.maximise)

    @property
    def failure(self) -> str | None:
        """The chosen model's error on the holdout, if it failed there."""
        row = self.standings.finalist("practical_best")
        return row.error if row else None

    @cached_property
    def recommended(self) -> Trial:
        """The trial to use: the chosen one, or the baseline if that one failed or clearly lost."""
        is_beaten = self.failure or (self.gains and self.gains[0].worse)
        return (is_beaten and baseline_of(self.trials)) or self.chosen

    @property
    def headline(self) -> str:
        """Which model to use, and whether it beats the baseline."""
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
            return f"The search's choice, {named}, is not clearly better than the baseline{only}."
        if not tail or tail[0].better:
            return f"Use {named}: it beats the baseline{', also in the tail' if tail else ''}."
        in_tail = "is worse" if tail[0].worse else "not clearly"
        return f"Use {named}: it beats the baseline overall, but {in_tail} in the tail."

    @property
    def model(self) -> str:
        """What the chosen model is: its learner, its grouping and its label."""
        chosen, about = self.chosen, self.record.setup.descriptions.get(self.chosen.learner)
        learner = f"{about} " if about else ""
        return (
            f"{learner}{grouping_in_words(self.record, chosen)} In tables it is “{chosen.label}”."
        )

    @property
    def basis(self) -> str:
        """What the figures were measured on, and what their terms mean."""
        start = "Measured"
        if not self.gains and (chosen := self.standings.scored("practical_best")):
            # There is no table of gains to show its scores.
            scored = [name for name in self._quoted if name in chosen.metrics]
            scores = (f"{full_name(name)} {chosen.metrics[name]:.4f}" for name in scored)
            start = f"It scores {' and '.join(scores)}"
        meanings = " ".join(dict.fromkeys(map(measure_meaning, self._quoted)))
        return (
            f"{start} on {self._test_rows()} {meanings} The baseline {self.words.baseline}. The "
            f"tail is the items with at most {self.record.setup.tail_limit:,} {self.words.rows}."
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
        """The answer to the papers' question: which grouping is best for a model of each group.

        None unless closing learners ran, as the chosen model otherwise answers it.
        """
        if not (contest := self.outcome.grouped):
            return None
        chosen = self.trials[contest.practical_best]
        best = next(
            (one for one in [chosen, *without_closing(self.trials)] if one.groups_items), None
        )
        if best is None:
            return None
        text = (
            f"Among the simpler learners, which depend on groups, the {best.learner} model of "
            f"trial {best.number} is best. {grouping_in_words(self.record, best)}"
        )
        if best is not chosen:
            return f"{text} It still loses to “{chosen.label}”, which groups nothing."
        rivals = {"grouped_ei": "a model for each item", "baseline": "the baseline"}
        tests = [
            f"{name}: {own[0].in_words}"
            for role, name in rivals.items()
            if (own := self.gains_of("grouped_practical_best", role))
        ]
        return f"{text} Its result against {'; against '.join(tests)}." if tests else text

    @property
    def by_segment(self) -> list[Gain]:
        """The gain over the baseline for known pairs, new items and new users."""
        names = [f"{segment}.{self._quoted[0]}" for segment in SEGMENTS]
        return gains(self.standings, "practical_best", "baseline", names, self.measures.maximise)

    @property
    def newcomers(self) -> str | None:
        """The gain on known users and items alone, if many test rows are of newcomers."""
        row, known = self.standings.scored("practical_best"), self.by_segment[:1]
        if not row or not known or not known[0].measure.startswith("known."):
            return None
        total = sum(row.metrics[f"{segment}.count"] for segment in SEGMENTS)
        if (share := 1 - row.metrics["known.count"] / total) < MANY_NEWCOMERS:
            return None
        return (
            f"New users and items have {share:.0%} of those {self.words.rows}. "
            f"On the rest, where both are known: {known[0].in_words}."
        )

    @property
    def rival(self) -> str | None:
        """Names a finalist that clearly beat the baseline on the holdout, if the choice did not."""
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
            f"Trial {row.trial} did beat the baseline there, with {full_name(name)} "
            f"{row.metrics[name]:.4f}. `--trial {row.trial}` uses it, but picking it for that "
            "score flatters it."
        )

    def command(self, *place: str) -> str:
        """The command that uses the recommendation. `place` has flags that find the store."""
        command, *flags = self.words.command
        words = ["ltlab", command, self.record.name, *place, *flags]
        if not self.record.is_latest:
            words += ["--round", str(self.record.round)]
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
        """The measures that the answer quotes: overall, then in the tail.

        They are those that were tested: pooled over the holdout's rows, or by item in the search.
        """
        measures, objective = self.measures, str(self.record.config.objective)
        tested = measures.tested if self.outcome.holdout else measures.mean_tested
        return list(measures.with_tail(tested(objective)))

    def _test_rows(self) -> str:
        """Completes "Measured on …"."""
        protocol, holdout = self.record.setup.protocol, self.outcome.holdout
        if not holdout:
            return (
                f"{protocol.search_in_words}, which flatter the winner. No holdout confirms this."
            )
        rows = f"{holdout.ratings:,} {self.words.rows}"
        # Lists are scored for returning users alone.
        if counts := next((row.metrics for row in holdout.rows if "users" in row.metrics), None):
            pairs = counts["known.count"] + counts["new_item.count"]
            rows = f"{pairs:,.0f} {self.words.rows} (of {counts['users']:,.0f} returning users)"
        return f"{rows} that the search never saw: {protocol.holdout_in_words}."


def _effect(own: list[Gain]) -> str:
    helps, hurts = any(one.better for one in own), any(one.worse for one in own)
    if helps and hurts:
        return "both helps and hurts"
    return "helps" if helps else "hurts" if hurts else "adds nothing significant"


def _listed(own: list[Gain]) -> str:
    return " and ".join(gain.in_words for gain in own)
