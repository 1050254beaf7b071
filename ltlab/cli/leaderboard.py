"""What `study show` adds to the answer: the holdout, the leaderboard and the rules."""

from collections.abc import Mapping

from ltlab.cli.terminal import print_table, say
from ltlab.store import Record, Trial
from ltlab.store.outcome import Choices, Outcome, Standings
from ltlab.store.trial import leaderboard, leaders
from ltlab.tasks.glossary import finalist_name
from ltlab.tasks.measures import SEGMENTS, measures_of
from ltlab.wording import compact, difference


def show_details(record: Record, top: int) -> None:
    trials, outcome = record.trials(), record.outcome
    if outcome:
        _holdout(record, outcome)
    _leaderboard(record, trials, outcome.marks if outcome else {}, top)
    if outcome:
        _rules("The choice, or practical best", outcome, record)
        if outcome.grouped and outcome.grouped.best != outcome.best:
            _rules("The grouped choice, without the closing learners", outcome.grouped, record)
        if outcome.moved:
            say("\nEach strategy's best settings, against the previous round", "bold")
        for move in outcome.moved or []:
            verb = f"moved from {move.before} to" if move.moved else "stayed at"
            alone = ", the only value tried" if move.values_tried == 1 else ""
            say(f"{move.parameter} {verb} {move.after}{alone}")
    say()


def _holdout(record: Record, outcome: Outcome) -> None:
    measures = measures_of(record.config.task)
    if holdout := outcome.holdout:
        say(f"\nThe finalists on the holdout: {record.setup.protocol.holdout_in_words}", "bold")
        headline = measures.headline
        columns = {headline: headline, measures.in_tail: measures.in_tail}
        _standings(holdout, columns | {name: f"{name}.{headline}" for name in SEGMENTS})
        say(f"The last three are {headline} for known pairs, new items and new users.", "dim")
        if len(holdout.frontier) > 1:
            say("\nThe frontier of accuracy against the tail, on the holdout", "bold")
            _standings(Standings(holdout.frontier), columns)
    if top_n := outcome.top_n:
        say(f"\nTop-{top_n.n} lists, on the {top_n.on}", "bold")
        _standings(top_n, {name: name for name in measures_of("ranking").summary})


def _standings(standings: Standings, columns: Mapping[str, str]) -> None:
    """A row for each finalist. `columns` has a measure for each heading."""
    print_table(
        ["", ">trial", *(f">{heading}" for heading in columns)],
        (
            [finalist_name(row.roles), row.trial, *map(row.metrics.get, columns.values())]
            for row in standings.rows
        ),
    )
    for row in standings.rows:
        if row.error:
            say(f"{row.label} failed here: {row.error}", "red")


def _leaderboard(record: Record, trials: list[Trial], marks: dict[int, str], top: int) -> None:
    """The leading trials, then the choices and each strategy's best wherever they came."""
    order, measures = leaderboard(trials), measures_of(record.config.task)
    shown = {*marks, *(trial.number for trial in [*order[:top], *leaders(order)])}
    rows = [(rank, trial) for rank, trial in enumerate(order, 1) if trial.number in shown]
    splits = record.setup.protocol.search_in_words
    say(f"\nThe search, on {splits}: {len(rows)} of {len(order):,} candidates", "bold")
    scores = [f">{record.config.objective}", f">{measures.in_tail}"]
    print_table(
        [">rank", ">trial", "candidate", *scores, ">cost"],
        (
            (
                rank,
                str(trial.number),
                trial.label + (f" ← {marks[trial.number]}" if trial.number in marks else ""),
                trial.score,
                trial.metrics.get(measures.in_tail),
                compact(trial.metrics["cost"]),
            )
            for rank, trial in rows
        ),
        ["bold cyan" if trial.number in marks else None for _, trial in rows],
    )
    say("cost: operations to fit. `ltlab plugins list` explains the names.", "dim")


def _rules(title: str, choices: Choices, record: Record) -> None:
    measures = measures_of(record.config.task)
    say(f"\n{title}: trial {choices.practical_best}", "bold")
    for rule, verdict in choices.rules.items():
        used = " (used)" if rule == record.config.rule else ""
        say(f"Rule {rule}{used} → trial {verdict.trial}. {verdict.reason}")
        if verdict.compared != choices.best:
            say(
                f"  Trial {verdict.compared} minus trial {choices.best}, in "
                f"{measures.mean_tested(str(record.config.objective))} over "
                f"{verdict.test.pairs:,} {measures.unit}:\n  {difference(verdict.test)}"
            )
