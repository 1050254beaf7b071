"""Writing a study's report, storing it, and copying it out."""

from pathlib import Path

from ltlab.errors import LtlabError
from ltlab.outputs import REPORT, Output
from ltlab.plugin import Registry
from ltlab.report import Report
from ltlab.store import Record


def publish_report(
    record: Record, registry: Registry, output: str | Path | None, export: str | Path | None
) -> Path:
    """Write the report, and return the page's path. A read-only store is left as it is."""
    copy = Output(output, REPORT, record.inputs()) if output else None
    stored = record.report_page
    report = Report(record, registry)
    if record.home.is_writable:
        with record.home.claim(record.name):
            report.store()
    elif not (copy or export or stored.exists()):
        raise LtlabError(f"The store {record.home.root} is read-only, so give --output FILE.")
    if export:
        report.export(Path(export))
    if copy:
        with copy.writing() as draft:
            draft.write_bytes(report.page().encode())
    return copy.path if copy else stored
