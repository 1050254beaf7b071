"""Comparing methods over several data sets and seeds."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ltlab.api.study import Components, Study
from ltlab.errors import LtlabError
from ltlab.outputs import REPORT, REPORT_FILES, Output
from ltlab.store import Record, Store
from ltlab.store.files import discard, replacing

if TYPE_CHECKING:
    import pandas as pd

    from ltlab.api.running import Resources
    from ltlab.benchmark.runs import Run
    from ltlab.benchmark.statistics import Statistics
    from ltlab.plugin import Registry
    from ltlab.study.runner import Progress


@dataclass(frozen=True, repr=False)
class Benchmark:
    """A finished benchmark's results. Get one from `run_benchmark`."""

    name: str
    statistics: Statistics
    report: Path | None
    """The HTML page."""
    tables: Path | None
    """The folder with the tables as CSV and LaTeX."""

    def __repr__(self) -> str:
        return f"<Benchmark {self.name!r}: {len(self.statistics.results)} studies>"

    @property
    def results(self) -> pd.DataFrame:
        """A row for each data set, seed and method, with its trials and holdout measures."""
        return self._frame("results")

    @property
    def means(self) -> pd.DataFrame:
        """The mean and sd over the seeds, for each data set, measure and method."""
        return self._frame("means")

    @property
    def tests(self) -> pd.DataFrame:
        """Each method minus the first, for each data set and measure."""
        return self._frame("tests")

    def summary(self) -> dict[str, Any]:
        """What `ltlab benchmark --json` prints."""
        from ltlab.benchmark.conclusions import cautions, findings, headline

        statistics = self.statistics
        return {
            "name": self.name,
            "task": statistics.results[0].record.config.task,
            "measures": list(statistics.measures),
            "results": [one.row for one in statistics.results],
            "means": [asdict(one) for one in statistics.means],
            "tests": [asdict(one) for one in statistics.differences],
            "ranks": [asdict(one) for one in statistics.ranks],
            "findings": [headline(statistics), *findings(statistics)],
            "cautions": list(cautions(statistics)),
            "report": self.report and str(self.report),
            "tables": self.tables and str(self.tables),
        }

    def _frame(self, key: str) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.summary()[key])


def run_benchmark(
    name: str,
    data: Any = None,
    *,
    config: str | Path | None = None,
    store: str | Path | None = None,
    output: str | Path | None = None,
    export: str | Path | None = None,
    components: Components = (),
    **settings: Any,
) -> Benchmark:
    """Tune each method on each data set with each seed, and compare them on the holdouts.

    `data` is a list of data sets, or a dict of them by name. `settings` are the flags of
    `ltlab benchmark`, such as `seeds=5` or `strategy="ei,ct"`, and override the file `config`.
    `output` gets a copy of the report's page, and the folder `export` its tables.
    Studies that an earlier call finished or began are not repeated.
    """
    from ltlab.api.running import Resources
    from ltlab.benchmark.results import Result
    from ltlab.benchmark.runs import plan_runs
    from ltlab.benchmark.settings import configure_benchmark
    from ltlab.benchmark.statistics import Statistics
    from ltlab.plugin import Registry
    from ltlab.settings.study import PATHS

    opened, resources = Store(store), Resources.take_from(settings)
    only_named = data is None and not config and all(one in (None, {}) for one in settings.values())
    if only_named and _studies_of(name, opened):
        raise LtlabError(
            f"The benchmark {name!r} exists. Repeat its whole command to finish it or show it."
        )
    stated = configure_benchmark(config, settings | {"data": data})
    inputs = [config, *(getattr(one, key) for one in stated.data.values() for key in PATHS)]
    page = Output(output, REPORT, inputs) if output else None
    files = Output(export, REPORT_FILES, inputs) if export else None
    registry = Registry(components)
    runs = plan_runs(name, stated, registry)
    with opened.claim(f"benchmark {name}"):
        _finish(runs, opened, registry, resources)
        statistics = Statistics([Result(run, opened.record(run.study)) for run in runs])
        if not (stated.shared.report or page or files):
            return Benchmark(name, statistics, None, None)
        folder = _write_report(name, statistics, _folder(name, opened), page, files)
    report = page.path if page else folder / "report.html"
    return Benchmark(name, statistics, report, (files.path if files else folder) / "tables")


def delete_benchmark(name: str, store: str | Path | None = None, **servers: str | None) -> int:
    """Remove a benchmark's report and studies, and return how many studies there were.

    This includes the studies that it ran under earlier settings.
    """
    opened = Store(store)
    if not (records := _studies_of(name, opened)) and not _folder(name, opened).exists():
        raise LtlabError(f"There is no benchmark {name!r} in {opened.root}.")
    with opened.claim(f"benchmark {name}"):
        for record in records:
            Study(opened, record).delete(**servers)
        if _folder(name, opened).exists():
            discard(_folder(name, opened))
    return len(records)


def _finish(runs: list[Run], store: Store, registry: Registry, resources: Resources) -> None:
    """Create or resume the studies that are not finished, all on the same workers."""
    from ltlab.api.running import start_study
    from ltlab.benchmark.runs import check_runs
    from ltlab.workers.pool import SharedWorkers

    waiting = [run for run in runs if not _is_finished(run, store)]
    notes = check_runs(waiting, registry)
    if 0 < len(waiting) < len(runs):
        notes.append(f"{len(runs) - len(waiting)} of the {len(runs)} studies are already finished.")
    with closing(SharedWorkers()) as shared:
        for number, run in enumerate(waiting):
            progress = _overall(resources.progress, number, len(waiting), notes)
            own = replace(resources, progress=progress, shared=shared, started=time.monotonic())
            if store.has(run.study):
                study = Study(store, store.record(run.study), registry.extra)
                study.resume(run.config.trials, **vars(own))
            else:
                start_study(run.study, run.draft(registry), store, own)


def _is_finished(run: Run, store: Store) -> bool:
    if not store.has(run.study):
        return False
    record = store.record(run.study)
    if record.round > 1:
        raise LtlabError(f"Study {run.study!r} was updated with other data. Delete it to go on.")
    state, trials = record.state, run.config.trials or record.plan.default_budget
    if record.trial_count() > trials:
        raise LtlabError(
            f"{run.method} already has {record.trial_count()} trials on {run.data}. Pass at least "
            "as many --trials, or give the benchmark another name."
        )
    return state.finished and not state.timed_out and state.budget == record.plan.capped(trials)


def _overall(
    show: Callable[[Progress], None], number: int, count: int, notes: list[str]
) -> Callable[[Progress], None]:
    """A callback that shows study `number`'s progress as a part of all `count` studies'."""

    def part(own: Progress) -> None:
        done, total = number * own.total + own.done, count * own.total
        show(replace(own, stage="Searching", done=done, total=total, best=None, notes=notes))

    return part


def _write_report(
    name: str, statistics: Statistics, folder: Path, page: Output | None, files: Output | None
) -> Path:
    from ltlab.benchmark.report import document_of
    from ltlab.report.document import save

    document = document_of(name, statistics)
    tables, html = document.files(["csv", "tex"], []), document.page().encode()
    folder.parent.mkdir(exist_ok=True)
    with replacing(folder) as draft:
        save(tables | {"report.html": html}, draft)
    if page:
        with page.writing() as draft:
            draft.write_bytes(html)
    if files:
        with files.writing() as draft:
            save(tables, draft)
    return folder


def _folder(name: str, store: Store) -> Path:
    return store.root / "benchmarks" / store.folder_of(name).name


def _studies_of(name: str, store: Store) -> list[Record]:
    named = (one for one in store.records() if one.name.startswith(f"{name}/"))
    return [record for record in named if record.config.benchmark == name]
