"""A study's progress, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import progress as bars
from rich.table import Column

from ltlab.cli.terminal import console, note, printable

if TYPE_CHECKING:
    from ltlab.study.runner import Progress


@contextmanager
def showing_progress() -> Iterator[Callable[["Progress"], None]]:
    """A bar with the time left and the best so far; in a log, a line for every tenth."""
    screen = console(stderr=True)
    bar = bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(bar_width=16),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn(
            "{task.fields[best]}", markup=False, table_column=Column(no_wrap=True, ratio=1)
        ),
        console=screen,
        expand=True,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=120,
        redirect_stdout=False,
        disable=not screen.is_terminal,
    )
    task = bar.add_task("Starting", total=None, best="")
    logged: set[object] = set()

    def show(progress: "Progress") -> None:
        if not logged:
            note(progress.notes)
            bar.reset(task, completed=progress.done)
        best = progress.best and printable(f"best {progress.best.score:.4f} {progress.best.label}")
        bar.update(
            task,
            description=progress.stage,
            completed=progress.done,
            total=progress.total,
            best=best or "",
        )
        step = (progress.stage, 10 * progress.done // progress.total)
        if step not in logged and not screen.is_terminal:
            note([f"{progress.stage}: {progress.done}/{progress.total} {best or ''}"])
        logged.add(step)

    with bar:
        yield show
