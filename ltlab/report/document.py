"""Blocks under headings, as one HTML page and as files for a paper."""

from base64 import b64encode
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from ltlab.outputs import sealed
from ltlab.report.blocks import Block, Chart, Listing, Table
from ltlab.report.drawing import render
from ltlab.report.formats import to_csv, to_latex

MOST_ROWS = 2_000
"""A longer table is whole only in its CSV file."""
FOLDED_ROWS = 15
"""A longer table first shows this many rows, and those that are marked."""
TABLE_FORMATS = {"csv": to_csv, "tex": to_latex}


@dataclass
class Document:
    title: str
    about: list[str]
    """Small print: the data, the split, the date."""
    sections: dict[str, list[Block]]
    """Empty tables are dropped, and so are the sections that have nothing left."""
    headline: str | None = None
    lead: list[Block] = field(default_factory=list)
    """The first screen. A chart stands beside the rest."""
    command: str | None = None
    questions: dict[str, str] = field(default_factory=dict)
    notice: str | None = None
    _images: dict[tuple[str, str], bytes] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        def filled(blocks: list[Block]) -> list[Block]:
            return [block for block in blocks if not isinstance(block, Table) or block.rows]

        self.lead = filled(self.lead)
        self.sections = {
            title: kept for title, one in self.sections.items() if (kept := filled(one))
        }

    def page(self, leaving_out: Container[str] = ()) -> str:
        environment = Environment(
            autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        own = files(__package__)
        page = environment.from_string(own.joinpath("page.html").read_text("utf-8")).render(
            document=self,
            sections={key: one for key, one in self.sections.items() if key not in leaving_out},
            style=own.joinpath("page.css").read_text("utf-8"),
            script=own.joinpath("page.js").read_text("utf-8"),
            kind=lambda block: type(block).__name__,
            image=lambda chart: b64encode(self._drawn(chart, ["svg"])["svg"]).decode(),
            most_rows=MOST_ROWS,
            folded_rows=FOLDED_ROWS,
            zip=zip,
        )
        return sealed(page)

    def files(
        self, tables: Sequence[str], figures: Sequence[str], leaving_out: Container[str] = ()
    ) -> dict[str, bytes]:
        """The tables and figures in the formats of these suffixes, and the listings' files."""
        written = {}
        for block in self._blocks(leaving_out):
            if isinstance(block, Table):
                for suffix in tables:
                    written[f"tables/{block.name}.{suffix}"] = TABLE_FORMATS[suffix](block).encode()
            elif isinstance(block, Chart):
                for suffix, image in self._drawn(block, figures).items():
                    written[f"figures/{block.name}.{suffix}"] = image
            elif isinstance(block, Listing) and block.file:
                written[block.file] = block.text.encode()
        return written

    def _blocks(self, leaving_out: Container[str]) -> Iterator[Block]:
        yield from self.lead
        for title, blocks in self.sections.items():
            if title not in leaving_out:
                yield from blocks

    def _drawn(self, chart: Chart, suffixes: Sequence[str]) -> dict[str, bytes]:
        if missing := [one for one in suffixes if (chart.name, one) not in self._images]:
            self._images |= {(chart.name, key): one for key, one in render(chart, missing).items()}
        return {suffix: self._images[chart.name, suffix] for suffix in suffixes}


def save(written: Mapping[str, bytes], folder: Path) -> None:
    for name, content in written.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
