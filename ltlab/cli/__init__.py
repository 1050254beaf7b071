"""The command line: a thin layer over `ltlab.api`, and the only part of ltlab that prints."""

import _thread
import io
import os
import sys
import threading
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import typer

from ltlab.cli import benchmark, data, evaluate, models, plugins, studies, ui
from ltlab.cli.flags import Command
from ltlab.cli.terminal import INTERRUPTED, say_unbroken
from ltlab.errors import LtlabError, LtlabWarning, refusing_exit
from ltlab.machine import ONE_THREAD, collect_seldom
from ltlab.secrets import redact
from ltlab.threads import any_abandoned


def _group(description: str) -> typer.Typer:
    # Plain help, because drawing it with rich would double the time of `ltlab --help`.
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def build_app() -> typer.Typer:
    app = _group(
        "Find how the long tail of your ratings should borrow from similar items.\n\n"
        "Start with: ltlab study create first"
    )
    serving = (models.predict, models.recommend, models.similar)
    for command in (evaluate.evaluate, benchmark.benchmark, *serving, ui.ui):
        app.command()(command)
    groups: dict[str, tuple[str, dict[str, Command]]] = {
        "study": ("Search candidates and choose one.", studies.COMMANDS),
        "data": ("Look at a data set.", {"describe": data.describe}),
        "plugins": (
            "List the components, or start a plugin of your own.",
            {"list": plugins.list_plugins, "new": plugins.new_plugin},
        ),
    }
    for name, (description, commands) in groups.items():
        app.add_typer(group := _group(description), name=name)
        for command_name, function in commands.items():
            group.command(command_name)(function)
    return app


def main() -> None:
    os.environ.update(ONE_THREAD)
    collect_seldom()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A pipe gets UTF-8, whatever the locale.
            stream.reconfigure(
                encoding=None if stream.isatty() else "utf-8", errors="backslashreplace"
            )
    sys.unraisablehook = _keep_interrupts
    try:
        with warnings.catch_warnings(), refusing_exit():
            warnings.showwarning = partial(_show_warning, warnings.showwarning)
            build_app()(prog_name="ltlab")
    except SystemExit as exit:
        if exit.code == INTERRUPTED and any_abandoned():
            os._exit(INTERRUPTED)  # A normal exit would wait for those threads.
        raise
    except LtlabError as error:
        _fail(str(error))
    except MemoryError:
        _fail("Out of memory. Use fewer --jobs, or less data.")
    except OSError as error:
        _fail(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")


def _keep_interrupts(unraisable: Any) -> None:
    """Python drops a Ctrl-C that lands in a finaliser, so it is sent again once that is over."""
    if issubclass(unraisable.exc_type, KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)


def _show_warning(usual: Callable[..., None], message: Warning | str, *where: Any) -> None:
    if isinstance(message, LtlabWarning):
        say_unbroken(f"Warning: {message}", stderr=True)
    else:
        usual(message, *where)


def _fail(message: str) -> None:
    say_unbroken(f"Error: {redact(message)}", stderr=True)
    sys.exit(2)
