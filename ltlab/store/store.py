"""The studies in a store: finding, adding and removing their rounds."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from ltlab.drafts import PREFIX, clear_abandoned
from ltlab.errors import LtlabError, unknown
from ltlab.store.files import DELETED, DRAFT, remove, replacing
from ltlab.store.home import STUDY_FOLDER, Home
from ltlab.store.record import Record

LONGEST_NAME = 200


class Store(Home):
    """The studies on disk. It ignores folders that it did not name, such as `round-1.bak`."""

    def __init__(self, path: str | Path | None = None) -> None:
        super().__init__(path)
        if self.is_writable:
            self._clear_leftovers()

    def records(self) -> list[Record]:
        """The latest round of each study, oldest study first, and damaged ones before them."""

        def created(record: Record) -> str:
            try:
                return record.setup.created
            except (LtlabError, OSError):
                return ""

        return sorted(map(self._latest, filter(_rounds, self._folders())), key=created)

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
        return bool(_rounds(self.folder_of(name)))

    def require_free(self, name: str) -> None:
        """Refuse a name that a new study cannot have."""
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
        return Record(self, folder, max(_rounds(folder)))

    def _folders(self) -> list[Path]:
        found = sorted((self.root / "studies").glob("*"))
        return [folder for folder in found if STUDY_FOLDER.fullmatch(folder.name)]

    def _clear_leftovers(self) -> None:
        """Remove what killed processes were making or deleting, which may hold ratings."""
        clear_abandoned(self.root)
        studies = self.root / "studies"
        leftovers = [(p.name.removeprefix(DELETED), p) for p in studies.glob(f"{DELETED}*")]
        for folder in self._folders():
            for place in (folder, *(folder / f"round-{number}" for number in _rounds(folder))):
                hidden = [
                    p for p in place.glob(".*") if p.name.startswith((DRAFT, DELETED, PREFIX))
                ]
                leftovers += [(folder.name, path) for path in hidden]
        for study, path in leftovers:
            with contextlib.suppress(OSError), self._lock(study).acquire(timeout=0):
                if path.name.startswith(PREFIX):
                    clear_abandoned(path.parent)
                else:
                    remove(path)


def _rounds(study: Path) -> list[int]:
    named = (re.fullmatch(r"round-([1-9][0-9]*)", path.name) for path in study.glob("round-*/"))
    return [int(found[1]) for found in named if found]
