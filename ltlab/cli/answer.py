"""A study's answer, on one screen."""

import shlex

from ltlab.cli.terminal import print_table, say, say_unbroken, store_words
from ltlab.store import Record, Status
from ltlab.store.outcome import Move
from ltlab.study.answer import Answer
from ltlab.study.gains import Gain
from ltlab.wording import p_value, some


def show_answer(record: Record) -> None:
    trials, state = record.trials(), record.state
    failed = [trial for trial in trials if trial.status == Status.FAILED]
    say(
        f"Study {record.name}{f' (round {record.round})' if record.round > 1 else ''}: "
        f"{record.status}, {some(len(trials), 'trial')}"
        f"{f', {len(failed):,} failed' if failed else ''}"
        f"{', stopped at its timeout' if state.timed_out else ''}",
        "dim",
    )
    for trial in failed[: 1 if state.outcome else 3]:
        say(f"Trial {trial.number} ({trial.label}) failed: {trial.error}", "red")
    if not state.outcome:
        return
    answer = Answer(record, trials, state.outcome)
    say(answer.headline, "bold")
    say(answer.model)
    if answer.gains:
        headings = ["", ">model", ">baseline", ">change", ">95% interval", ">p", ""]
        print_table(headings, map(_gain_row, answer.gains))
    say(answer.basis, "dim")
    for text in filter(None, (answer.newcomers, answer.rival, answer.grouping, answer.papers)):
        say(text)
    if record.round > 1 and (before := Answer.of(record.earlier_rounds()[-1])):
        say(f"The last round chose “{before.chosen.label}”.{_moves(state.outcome.moved or [])}")


def _moves(moves: list[Move]) -> str:
    """Which best settings moved, and which held their place against other values."""
    moved = [f"{one.parameter} {one.before} → {one.after}" for one in moves if one.moved]
    stayed = [
        f"{one.parameter} {one.after}" for one in moves if not one.moved and one.values_tried > 1
    ]
    return "".join(
        f" Best settings that {verb}: {', '.join(listed)}."
        for verb, listed in {"moved": moved, "stayed": stayed}.items()
        if listed
    )


def _gain_row(gain: Gain) -> list[object]:
    tested = [gain.change, gain.interval, p_value(gain.test.p), gain.verdict]
    return [gain.name, gain.ours, gain.theirs, *tested]


def show_next_steps(record: Record, details_shown: bool) -> None:
    place = store_words(record.home)
    name = shlex.join([record.name, *place])
    if record.status == "interrupted":
        say_unbroken(f"Continue with: ltlab study resume {name}", stderr=True)
    elif answer := Answer.of(record):
        say_unbroken(f"Use it:  {answer.command(*place)}")
        say_unbroken(
            f"More:    ltlab {'ui' if details_shown else 'study show'} {name}", stderr=True
        )
        if record.report_page.exists():
            say_unbroken(f"Report:  {record.report_page}", stderr=True)
