"""`ltlab ui`."""

import signal
import time
from contextlib import suppress
from typing import Annotated

import typer

import ltlab
from ltlab.cli.flags import StorePath
from ltlab.cli.terminal import note, say_unbroken


def ui(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="The study [the latest].")
    ] = None,
    port: Annotated[
        int | None, typer.Option(metavar="P", help="The port [5000, or any free one].")
    ] = None,
    store: StorePath = None,
) -> None:
    """Open a study's runs in MLflow."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Stop the server either way.
    with suppress(KeyboardInterrupt), ltlab.ui(name, store, port) as link:
        say_unbroken(link)
        note(["Press Ctrl-C to stop."])
        while True:
            time.sleep(60)
