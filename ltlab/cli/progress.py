"""A study's progress, on standard error."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import progress as bars
from rich.table import Column

from ltlab.cli.terminal import console, note, printable

if TYPE_CHECKING:
    from ltlab.study.runner import Progress

LONGEST_SILENCE = 30
"""In seconds. One fit can take minutes, and a log that stands still looks like a hang."""


@contextmanager
def showing_progress() -> Iterator[Callable[["Progress"], None]]:
    """A callback that shows progress: as a bar on a terminal, and as lines in a log."""
    with (_bar if console(stderr=True).is_terminal else _log)() as show:
        noted = False

        def noting(progress: "Progress") -> None:
            nonlocal noted
            if not noted:
                note(progress.notes)
            noted = True
            show(progress)

        yield noting


@contextmanager
def _bar() -> Iterator[Callable[["Progress"], None]]:
    """A bar with the time left during the search. In later stages it only pulses."""
    bar = bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(bar_width=12),
        bars.TimeElapsedColumn(),
        bars.TextColumn(
            "{task.fields[status]}", markup=False, table_column=Column(no_wrap=True, ratio=1)
        ),
        console=console(stderr=True),
        expand=True,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=120,
        redirect_stdout=False,
    )
    bar.add_task("Starting", total=None, status="")

    def show(progress: "Progress") -> None:
        if (task := bar.tasks[0]).description != progress.stage:
            bar.remove_task(task.id)
            total = progress.total if _is_searching(progress) else None
            bar.add_task(progress.stage, total=total, completed=progress.done, status="")
        left = (task := bar.tasks[0]).time_remaining
        status = _status(progress, f", about {left:,.0f} s left" if left else "")
        bar.update(task.id, completed=progress.done, status=status)

    with bar:
        yield show


@contextmanager
def _log() -> Iterator[Callable[["Progress"], None]]:
    """A line for every tenth of the search and every later step, and one after a long silence."""
    started = spoke = time.monotonic()
    latest, step, ended = "Starting", None, threading.Event()

    def show(progress: "Progress") -> None:
        nonlocal latest, step, spoke
        latest = f"{progress.stage}: {_status(progress)}".rstrip(": ")
        tenth = 10 * progress.done // progress.total
        reached = progress.stage, tenth if _is_searching(progress) else progress.detail
        if reached != step:
            note([latest])
            step, spoke = reached, time.monotonic()

    def break_silences() -> None:
        nonlocal spoke
        while not ended.wait(spoke + LONGEST_SILENCE - time.monotonic()):
            if (now := time.monotonic()) >= spoke + LONGEST_SILENCE:
                note([f"{latest} (still at work after {now - started:,.0f} s)"])
                spoke = now

    threading.Thread(target=break_silences, daemon=True).start()
    try:
        yield show
    finally:
        ended.set()


def _is_searching(progress: "Progress") -> bool:
    return progress.stage == "Searching"


def _status(progress: "Progress", time_left: str = "") -> str:
    if not _is_searching(progress):
        return progress.detail
    best = progress.best and printable(f"; best {progress.best.score:.4f} {progress.best.label}")
    return f"{progress.done}/{progress.total}{time_left}{best or ''}"
