"""The studies in a store: finding, adding and removing their rounds."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ltlab.errors import LtlabError, unknown
from ltlab.store.files import replacing
from ltlab.store.home import Home
from ltlab.store.record import Record

LONGEST_NAME = 200


class Store(Home):
    def records(self) -> list[Record]:
        """The latest round of each study, oldest study first."""
        folders = [first.parent for first in (self.root / "studies").glob("[!.]*/round-1")]
        return sorted(map(self._latest, folders), key=lambda record: record.setup.created)

    def record(self, name: str, round: int | None = None) -> Record:
        if not self.has(name):
            if names := [record.name for record in self.records()]:
                raise unknown("study", name, names)
            raise LtlabError(f"Unknown study {name!r}: there are none in {self.root}.")
        latest = self._latest(self.folder_of(name))
        if round is not None and not 1 <= round <= latest.round:
            raise LtlabError(f"Study {name!r} has rounds 1 to {latest.round}, not {round}.")
        return Record(self, latest.study_folder, round or latest.round)

    def has(self, name: str) -> bool:
        return (self.folder_of(name) / "round-1").exists()

    def require_free(self, name: str) -> None:
        if not name.strip() or len(name) > LONGEST_NAME or not name.isprintable():
            raise LtlabError(f"A study's name needs 1 to {LONGEST_NAME} printable characters.")
        if self.has(name):
            now = ", and another process is running it" if self.is_busy(name) else ""
            raise LtlabError(
                f"A study named {name!r} already exists{now}. Choose another name, or use "
                "`ltlab study resume` or `ltlab study delete`."
            )

    @contextlib.contextmanager
    def adding_round(self, name: str) -> Iterator[Path]:
        """A draft folder that becomes the study's next round. Call it inside `claim`."""
        self.mark_format()
        number = self.record(name).round + 1 if self.has(name) else 1
        self.folder_of(name).mkdir(parents=True, exist_ok=True)
        with replacing(self.folder_of(name) / f"round-{number}") as draft:
            yield draft

    @contextlib.contextmanager
    def writing(self, record: Record) -> Iterator[None]:
        """Hold the study's lock, and check that no one updated or deleted it meanwhile."""
        with self.claim(record.name):
            if self.record(record.name).round != record.round:
                raise LtlabError(
                    f"Round {record.round} of {record.name!r} is no longer its latest."
                )
            yield

    def _latest(self, folder: Path) -> Record:
        return Record(self, folder, sum(1 for _ in folder.glob("round-*")))
