"""A study's result, in 80 columns."""

from ltlab.cli.terminal import print_table, say, say_unbroken, study_words
from ltlab.store import Record, Trial
from ltlab.store.outcome import Choices, Holdout, Move, Outcome, Standings, TopN
from ltlab.store.trial import leaders, ranked
from ltlab.tasks.measures import SEGMENTS, measures_of
from ltlab.wording import compact, difference, roles, some

GAINS = {"total": "The choice", "learner": "Its learner alone", "grouping": "Its grouping"}


def show_study(record: Record, top: int = 10) -> None:
    trials, state, status = record.trials(), record.state, record.status
    failed = [trial for trial in trials if trial.error]
    say(
        f"Study {record.name}{f' (round {record.round})' if record.round > 1 else ''}: "
        f"{status}, {some(len(trials), 'trial')}"
        f"{f', {len(failed):,} failed' if failed else ''}"
        f"{', stopped at its timeout' if state.timed_out else ''}",
        "bold",
    )
    _leaderboard(record, trials, state.outcome, top)
    for trial in failed[:3]:
        say(f"Trial {trial.number} ({trial.label}) failed: {trial.error}", "red")
    if outcome := state.outcome:
        _choice("Practical best", outcome, record, trials)
        if grouped := _grouped(outcome):
            _choice("Practical best of the grouped search", grouped, record, trials)
        _holdout(record, outcome.holdout)
        _top_n(outcome.top_n)
        _moved(outcome.moved)
    name = study_words(record.name, record.home)
    if status == "finished":
        if (page := record.folder / "report" / "report.html").exists():
            say_unbroken(f"\nReport: {page}", stderr=True)
        say_unbroken(f"Next:   ltlab ui {name}", stderr=True)
        say_unbroken(f"        ltlab recommend {name} --user ID", stderr=True)
    elif status == "interrupted":
        say_unbroken(f"\nContinue with: ltlab study resume {name}", stderr=True)


def _grouped(outcome: Outcome) -> Choices | None:
    """The grouped search's choices, unless they are the whole study's."""
    return None if outcome.grouped and outcome.grouped.best == outcome.best else outcome.grouped


def _leaderboard(record: Record, trials: list[Trial], outcome: Outcome | None, top: int) -> None:
    """The leading trials, then the choices and each strategy's best wherever they came."""
    order, measures = ranked(trials), measures_of(record.config.task)
    marks: dict[int, list[str]] = {}
    for prefix, choices in (("", outcome), ("grouped ", outcome and _grouped(outcome))):
        if choices:
            marks.setdefault(choices.best, []).append(f"{prefix}best")
            marks.setdefault(choices.practical_best, []).append(f"{prefix}practical")
    shown = {*marks, *(trial.number for trial in [*order[:top], *leaders(order)])}
    rows = [(rank, trial) for rank, trial in enumerate(order, 1) if trial.number in shown]
    objective = record.config.objective
    second = next(name for name in measures.names if name != objective)
    print_table(
        [">rank", ">trial", "candidate", f">{objective}", f">{second}", ">tail", ">cost"],
        (
            (
                rank,
                str(trial.number),
                trial.label
                + (f" ← {', '.join(marks[trial.number])}" if trial.number in marks else ""),
                trial.score,
                trial.metrics[second],
                trial.metrics.get(measures.in_tail),
                compact(trial.metrics["cost"]),
            )
            for rank, trial in rows
        ),
        ["bold cyan" if trial.number in marks else None for _, trial in rows],
    )
    say(
        f"Scored on {record.setup.protocol.search_in_words}. tail: {measures.by_popularity[0]} on "
        f"items with at most {record.setup.tail_limit} ratings. cost: operations.",
        "dim",
    )


def _choice(title: str, choices: Choices, record: Record, trials: list[Trial]) -> None:
    chosen, measures = trials[choices.practical_best], measures_of(record.config.task)
    say(f"\n{title}: trial {chosen.number}, {chosen.label}", "bold")
    for rule, verdict in choices.rules.items():
        used = " (used)" if rule == record.config.rule else ""
        say(f"Rule {rule}{used} → trial {verdict.trial}. {verdict.reason}")
        if verdict.compared != choices.best:
            say(
                f"  Trial {verdict.compared} minus trial {choices.best}, in "
                f"{measures.mean_tested(str(record.config.objective))} over "
                f"{verdict.test.pairs:,} {measures.unit}:\n  {difference(verdict.test)}"
            )


def _holdout(record: Record, holdout: Holdout | None) -> None:
    if not holdout:
        return
    measures, which = measures_of(record.config.task), record.setup.protocol.holdout_in_words
    say(f"\nHoldout: {holdout.ratings:,} ratings that the search never saw ({which})", "bold")
    headline = measures.headline
    columns = {headline: headline, "tail": measures.in_tail}
    _standings(holdout, columns | {name: f"{name}.{headline}" for name in SEGMENTS})
    for part, tests in holdout.gains.items():
        other = "the same model ungrouped" if part == "grouping" else measures.yardstick
        if tests:
            say(f"{GAINS[part]}, minus {other}:")
            for measure in (name for name in columns.values() if name in tests):
                nothing = "" if tests[measure].significant else ": nothing significant"
                say(f"  {measure} {difference(tests[measure])}{nothing}")


def _top_n(top_n: TopN | None) -> None:
    if top_n:
        say(f"\nTop-{top_n.n} lists, on the {top_n.on}", "bold")
        _standings(top_n, {name: name for name in ("ndcg", "coverage", "tail_share", "gini")})


def _standings(standings: Standings, columns: dict[str, str]) -> None:
    rows = ([row.label, *map(row.metrics.get, columns.values())] for row in standings.rows)
    print_table(["", *(f">{heading}" for heading in columns)], rows)
    for row in standings.rows:
        if row.error:
            say(f"{row.label} ({roles(row)}) failed on the holdout: {row.error}", "red")


def _moved(moves: list[Move] | None) -> None:
    if moves:
        say("\nEach strategy's best settings, against the previous round", "bold")
    for move in moves or []:
        verb = f"moved from {move.before} to" if move.moved else "stayed at"
        alone = ", the only value tried" if move.values_tried == 1 else ""
        say(f"{move.parameter} {verb} {move.after}{alone}")
