"""A study's report: its sections in order, and the files that they become."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from ltlab.outputs import REPORT_FILES, Output
from ltlab.plugin import Registry
from ltlab.report.blocks import Block
from ltlab.report.document import Document, save
from ltlab.report.paths import without_folders
from ltlab.report.results import StudyResults
from ltlab.report.sections.adaptive_clustering import adaptive_clustering
from ltlab.report.sections.chosen_model import at_a_glance, helped_and_hurt
from ltlab.report.sections.clustered_tail import clustered_tail
from ltlab.report.sections.groups import groups
from ltlab.report.sections.lists import exposure, frontier, some_lists
from ltlab.report.sections.popularity import by_popularity, long_tail
from ltlab.report.sections.questions import cost, problem
from ltlab.report.sections.repeat import repeat
from ltlab.report.sections.search import accuracy_and_cost, parameters
from ltlab.report.sections.standings import all_trials, failures, holdout, names, rules
from ltlab.store import Record
from ltlab.store.files import replacing

WITHOUT_USERS = "report-without-users.html"
"""Stored beside a page that shows users, for a server that may hold nothing about them."""
USERS = "Some users' lists"
Section = Callable[[StudyResults], Iterator[Block]]
SECTIONS: list[tuple[str, Section, str | None]] = [
    # The title, the section, and the one task that has it, if only one has.
    ("Names", names, None),
    ("On the holdout", holdout, None),
    ("Accuracy against the tail", frontier, "ranking"),
    ("Exposure by popularity", exposure, "ranking"),
    (USERS, some_lists, "ranking"),
    ("Helped and hurt", helped_and_hurt, None),
    ("The long tail", long_tail, None),
    ("The groups", groups, None),
    ("Strategies by popularity", by_popularity, None),
    ("The search", parameters, None),
    ("Clustered tail analysis", clustered_tail, "rating"),
    ("Adaptive clustering analysis", adaptive_clustering, "rating"),
    ("Leaderboard", all_trials, None),
    ("How the choice was made", rules, None),
    ("Accuracy and cost", accuracy_and_cost, None),
]
ALWAYS: dict[str, Section] = {"Failed trials": failures, "Repeat this study": repeat}
"""The sections that come last, and that a study has even if no trial finished."""


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Figures are made of so many small objects that collecting garbage meanwhile is slow."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Report:
    """A study's report. Its contents are worked out once, for the page and the files alike."""

    def __init__(self, record: Record, registry: Registry | None = None) -> None:
        self._study = StudyResults(record, registry)

    def page(self, users: bool = True) -> str:
        """The HTML. Without `users`, it has nothing about any individual user."""
        return self._document.page(leaving_out=() if users else (USERS,))

    @_collector_paused()
    def store(self) -> Path:
        """Keep the page, its tables as CSV and its figures as SVG. Returns their folder."""
        written = self._document.files(["csv"], ["svg"], leaving_out=(USERS,))
        page = self._study.record.report_page
        written[page.name] = self.page().encode()
        if USERS in self._document.sections:
            written[WITHOUT_USERS] = self.page(users=False).encode()
        with replacing(page.parent) as draft:
            save(written, draft)
        return page.parent

    def export(self, folder: Path) -> None:
        """Write the tables as CSV and LaTeX, and the figures as SVG and PDF."""
        output = Output(folder, REPORT_FILES, self._study.record.inputs())
        written = self._document.files(["csv", "tex"], ["svg", "pdf"], leaving_out=(USERS,))
        with output.writing() as draft:
            save(written, draft)

    @cached_property
    def _document(self) -> Document:
        study, record = self._study, self._study.record
        own = {title: one for title, one, task in SECTIONS if task in (None, record.config.task)}
        chosen = (own if study.ranked else {}) | ALWAYS
        sections = {title: list(section(study)) for title, section in chosen.items()}
        finished, round_ = len(study.ranked), f"Round {record.round}. " if record.round > 1 else ""
        about = [
            *(without_folders(note, record) for note in record.setup.notes),
            f"{round_}{finished:,} of {len(study.trials):,} trials finished; each tried one "
            f"candidate model. Started {record.setup.created[:10]}.",
        ]
        if not study.ranked:
            notice = "No trial has finished, so there is no result to report."
            return Document(record.name, about, sections, notice=notice)
        answer = study.answer
        questions = {
            "What is the model?": answer.model,
            "What does grouping add?": answer.grouping,
            "Do I have a long-tail problem?": problem(study),
            "How is the tail best grouped?": answer.papers,
            "What does it cost?": cost(study),
        }
        unfinished = "This study has not ended. Its choice is that of the trials so far."
        return Document(
            record.name,
            about,
            sections,
            headline=without_folders(answer.headline, record),
            lead=[
                *at_a_glance(study),
                *filter(None, [answer.basis, answer.newcomers, answer.rival]),
            ],
            command=None if study.provisional else answer.command(),
            questions={question: text for question, text in questions.items() if text},
            notice=unfinished if study.provisional else None,
        )


def write_report(record: Record, registry: Registry | None = None) -> Path:
    return Report(record, registry).store()
