"""The report's sections in order, and the files that they become."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from ltlab.outputs import REPORT_FILES, Output
from ltlab.plugin import Registry
from ltlab.report.answers import answers
from ltlab.report.blocks import Block, Chart, Listing, Table
from ltlab.report.drawing import render
from ltlab.report.evidence import Evidence
from ltlab.report.first_paper import first_paper
from ltlab.report.formats import to_csv, to_latex
from ltlab.report.groups import groups_and_items
from ltlab.report.popularity import error_by_popularity, long_tail
from ltlab.report.repeat import repeat
from ltlab.report.search import accuracy_and_cost, parameters
from ltlab.report.second_paper import second_paper
from ltlab.report.standings import choices, failures, leaderboard
from ltlab.store import Record
from ltlab.store.files import replacing

PAGE = "report.html"
MOST_ROWS = 2_000
"""A longer table is whole only in its CSV file."""
Section = Callable[[Evidence], Iterator[Block]]
RESULTS: dict[str, Section] = {
    "The long tail": long_tail,
    "Error by popularity": error_by_popularity,
    "The choice": choices,
    "Leaderboard": leaderboard,
    "The search": parameters,
    "Accuracy and cost": accuracy_and_cost,
    "Groups and items": groups_and_items,
    "Clustered tail analysis": first_paper,
    "Adaptive clustering analysis": second_paper,
}
ALWAYS: dict[str, Section] = {"Failed trials": failures, "Repeat this study": repeat}
TABLE_FORMATS = {"csv": to_csv, "tex": to_latex}


def write_report(record: Record, registry: Registry | None = None) -> Path:
    """Store the page, its tables as CSV and its figures as SVG. Returns their folder."""
    study = Evidence(record, registry)
    sections = _sections(study)
    written = _files(sections, ["csv"], ["svg"])
    written[PAGE] = _page(study, sections, written).encode()
    with replacing(folder := record.folder / "report") as draft:
        _save(written, draft)
    return folder


def export_report(record: Record, folder: Path, registry: Registry | None = None) -> None:
    """Write the tables as CSV and LaTeX, and the figures as SVG and PDF."""
    output = Output(folder, REPORT_FILES, record.inputs())
    written = _files(_sections(Evidence(record, registry)), ["csv", "tex"], ["svg", "pdf"])
    with output.writing() as draft:
        _save(written, draft)


def _sections(study: Evidence) -> dict[str, list[Block]]:
    """Those that the study has anything for."""
    sections = {
        title: [block for block in section(study) if not isinstance(block, Table) or block.rows]
        for title, section in ((RESULTS if study.ranked else {}) | ALWAYS).items()
    }
    return {title: blocks for title, blocks in sections.items() if blocks}


def _files(
    sections: Mapping[str, list[Block]], tables: Sequence[str], figures: Sequence[str]
) -> dict[str, bytes]:
    written = {}
    for block in (block for blocks in sections.values() for block in blocks):
        if isinstance(block, Table):
            for suffix in tables:
                written[f"tables/{block.name}.{suffix}"] = TABLE_FORMATS[suffix](block).encode()
        elif isinstance(block, Chart):
            for suffix, image in render(block, figures).items():
                written[f"figures/{block.name}.{suffix}"] = image
        elif isinstance(block, Listing) and block.file:
            written[block.file] = block.text.encode()
    return written


def _page(
    study: Evidence, sections: Mapping[str, list[Block]], written: Mapping[str, bytes]
) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        study=study,
        setup=study.record.setup,
        answers=answers(study) if study.ranked else {},
        sections=sections,
        kind=lambda block: type(block).__name__,
        image=lambda chart: b64encode(written[f"figures/{chart.name}.svg"]).decode(),
        most_rows=MOST_ROWS,
        zip=zip,
    )


def _save(written: Mapping[str, bytes], folder: Path) -> None:
    for name, content in written.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
