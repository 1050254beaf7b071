"""Writing a study's report, storing it, and copying it out."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ltlab.plugin import Registry
from ltlab.report import PAGE, export_report, write_report
from ltlab.store import Ledger

if TYPE_CHECKING:
    from ltlab.tracking.runs import Tracker


def publish_report(
    ledger: Ledger,
    registry: Registry,
    tracker: Callable[[], "Tracker"],
    output: str | Path | None,
    export: str | Path | None,
) -> Path:
    with ledger.store.claim(ledger.name):
        folder = write_report(ledger, registry)
        if output:
            shutil.copyfile(folder / PAGE, output)
        if export:
            export_report(ledger, Path(export), registry)
        if ledger.state.get("summary_run_id"):
            tracker().log_report(folder)
    return Path(output or folder / PAGE)
