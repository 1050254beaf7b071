"""A study's answer, on one screen."""

import shlex

from ltlab.cli.terminal import print_table, say, say_unbroken, store_words
from ltlab.store import Record
from ltlab.study.answer import Answer
from ltlab.wording import p_value, some


def show_answer(record: Record) -> None:
    trials, state = record.trials(), record.state
    failed = [trial for trial in trials if trial.status == "failed"]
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
        print_table(
            ["", ">model", ">baseline", ">change", ">95% interval", ">p", ""],
            (
                [
                    one.name,
                    one.ours,
                    one.theirs,
                    one.change,
                    one.interval,
                    p_value(one.test.p),
                    one.verdict,
                ]
                for one in answer.gains
            ),
        )
    say(answer.basis, "dim")
    say(answer.grouping)
    if answer.papers:
        say(answer.papers)
    if moved := [move for move in state.outcome.moved or [] if move.moved]:
        changes = (f"{move.parameter} {move.before} → {move.after}" for move in moved)
        say(f"Moved since the last round: {', '.join(changes)}.")
    elif state.outcome.moved:
        say("No strategy's best settings moved since the last round.")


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
        if (page := record.folder / "report" / "report.html").exists():
            say_unbroken(f"Report:  {page}", stderr=True)
