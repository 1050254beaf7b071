"""Writing a study's report, storing it, and copying it out."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ltlab.outputs import REPORT, Output
from ltlab.plugin import Registry
from ltlab.report import PAGE, Report
from ltlab.store import Record

if TYPE_CHECKING:
    from ltlab.tracking.runs import Tracker


def publish_report(
    record: Record,
    registry: Registry,
    tracker: Callable[[], "Tracker"],
    output: str | Path | None,
    export: str | Path | None,
) -> Path:
    copy = Output(output, REPORT, record.inputs()) if output else None
    with record.home.claim(record.name):
        report = Report(record, registry)
        folder = report.store()
        if copy:
            with copy.writing() as draft:
                draft.write_bytes((folder / PAGE).read_bytes())
        if export:
            report.export(Path(export))
        if record.mirror_ids().get("summary_run_id"):
            tracker().log_report(folder)
    return Path(output or folder / PAGE)
