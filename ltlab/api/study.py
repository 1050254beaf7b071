"""A stored study, and everything that can be done with it."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ltlab.errors import LtlabError
from ltlab.store import Record, Store, Trial
from ltlab.store.files import discard
from ltlab.store.setup import Servers
from ltlab.store.summary import overview, summarise
from ltlab.study.answer import Answer
from ltlab.tasks.measures import measures_of

if TYPE_CHECKING:
    import pandas as pd

    from ltlab.api.data import Data
    from ltlab.model import Predictor
    from ltlab.plugin import Component, Registry

Components = Iterable["type[Component]"]


class Study:
    """One round of a stored study. Get one from `create_study` or `open_study`."""

    def __init__(self, store: Store, record: Record, components: Components = ()) -> None:
        self.store, self.record = store, record
        self._components = tuple(components)

    def __repr__(self) -> str:
        return f"<Study {self.name!r}: {self.status}, {self.record.trial_count()} trials>"

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def status(self) -> str:
        """`finished`, `running`, `interrupted`, or `failed` if every trial did."""
        return self.record.status

    @property
    def best(self) -> Trial:
        """The trial with the best score."""
        return self._chosen("best")

    @property
    def practical_best(self) -> Trial:
        """The chosen trial: the best, or one that the study's rule prefers."""
        return self._chosen("practical_best")

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each trial, with a column for each parameter and metric."""
        import pandas as pd

        def row(trial: Trial) -> dict[str, Any]:
            fields = trial.summary()
            del fields["params"], fields["metrics"]
            return fields | trial.params | trial.metrics

        return pd.DataFrame(map(row, self.record.trials()))

    def trial(self, number: int | None = None) -> Trial:
        """A finished trial; by default, the practical best."""
        trial = self.practical_best if number is None else self.record.trial(number)
        if trial.score is None:
            raise LtlabError(f"Trial {trial.number} failed: {trial.error}")
        return trial

    def summary(self) -> dict[str, Any]:
        """What `ltlab study show --json` prints."""
        answer = Answer.of(self.record)
        return summarise(self.record) | {"answer": answer and answer.to_json()}

    def item_errors(self, trial: int | None = None) -> pd.DataFrame:
        """Per-item errors of a trial, or recall in a ranking; by default, of the practical best."""
        return self.record.results(self.trial(trial))

    def user_results(self, trial: int | None = None) -> pd.DataFrame:
        """Each user's measures in a ranking trial; by default, in the practical best."""
        if measures_of(self.record.config.task).unit != "users":
            raise LtlabError("Only a ranking study has results by user. See `item_errors`.")
        return self.record.results(self.trial(trial), unit="users")

    def compare(self, *trials: int) -> pd.DataFrame:
        """Trials side by side, each tested against the first. By default, each strategy's best."""
        from ltlab.study.comparison import compare_trials

        return compare_trials(self.record, trials)

    def resume(self, trials: int | None = None, **resources: Any) -> Study:
        """Finish the study, or extend it to `trials` in all. MLflow and Optuna are caught up."""
        from ltlab.api.mirroring import open_mirrors
        from ltlab.api.running import Resources, run_round
        from ltlab.study.rounds import reopen
        from ltlab.tracking.servers import servers_of

        taken = Resources.take_from(resources)
        if resources:
            key = min(resources)
            raise LtlabError(f"A resumed study keeps its settings, so it does not take {key!r}.")
        with self.store.writing(self.record):
            servers_of(self.record, taken.servers)
            if evaluator := reopen(self.record, self._registry, trials):
                run_round(self.record, evaluator, taken, is_new=False)
            else:
                mirrors = open_mirrors(self.record, self._registry, taken.servers, may_fit=True)
                with closing(mirrors):
                    mirrors.finish()
        return self

    def update(self, data: Data, replace: bool = False, **settings: Any) -> Study:
        """Re-tune on all the ratings, old and new, from the best candidates so far.

        The earlier round is kept. Data without most of the old ratings needs `replace`.
        """
        from ltlab.api.running import Resources, run_round
        from ltlab.study.rounds import next_round
        from ltlab.tracking.servers import servers_of

        resources, earlier = Resources.take_from(settings), self.record
        with self.store.writing(earlier):
            if self.status != "finished":
                raise LtlabError(f"Study {self.name!r} has no result: {self._advice()}.")
            servers = servers_of(earlier, resources.servers)
            draft = next_round(earlier, settings | {"data": data}, self._registry, replace)
            self.record = draft.store(self.store, self.name, servers)
            try:
                run_round(self.record, draft.evaluator, resources, is_new=True)
            finally:
                self.record = self.store.record(self.name)
        return self

    def report(self, output: str | Path | None = None, export: str | Path | None = None) -> Path:
        """Write the HTML report and store it with the study. Returns the page's path.

        `output` gets a copy of the page, and the folder `export` its tables and figures.
        """
        from ltlab.api.mirroring import try_logging
        from ltlab.api.reporting import publish_report

        page = publish_report(self.record, self._registry, output, export)
        try_logging(self.store, self.record, self._registry)
        return page

    def model(self, trial: int | None = None) -> Predictor:
        """A trial's candidate, by default the practical best, fitted on all the data."""
        from ltlab.api.models import model_of

        return model_of(self.record, self.trial(trial), self._registry)

    def export(
        self, folder: str | Path, trial: int | None = None, upload_model: bool = False
    ) -> str:
        """Save a trial as an MLflow model in a folder, log it, and return its MLflow URI.

        A tracking server gets it only with `upload_model`. If it is not logged, its path is
        returned.
        """
        from ltlab.api.mirroring import try_logging
        from ltlab.api.models import export_model
        from ltlab.outputs import MODEL, Output

        chosen, output = self.trial(trial), Output(folder, MODEL)
        with output.writing() as draft:
            export_model(self.record, chosen, self._registry, draft)
        model = chosen, output.path
        uri = try_logging(self.store, self.record, self._registry, model, upload_model)
        return uri or str(output.path.resolve())

    def delete(self, tracking_uri: str | None = None, optuna_storage: str | None = None) -> None:
        """Remove every round, with its runs and artifacts, and free the name."""
        from ltlab.api.models import forget_pickles
        from ltlab.tracking.deleting import delete_mirrors

        with self.store.writing(self.record):
            delete_mirrors(self.record, Servers(tracking_uri, optuna_storage))
            discard(self.record.study_folder)
        forget_pickles()

    @cached_property
    def _registry(self) -> Registry:
        from ltlab.plugin import Registry

        return Registry(self._components)

    def _chosen(self, role: str) -> Trial:
        if not (outcome := self.record.state.outcome):
            instead = f"--round {self.record.round - 1}" if self.record.round > 1 else "--trial N"
            raise LtlabError(
                f"Study {self.name!r} has chosen no candidate: {self._advice()}. "
                f"For an earlier result, pass {instead}."
            )
        return self.record.trial(getattr(outcome, role))

    def _advice(self) -> str:
        failed = self.record.state.finished
        return "every trial failed, so create it anew" if failed else "resume it first"


def create_study(
    name: str,
    data: Data | None = None,
    *,
    config: str | Path | None = None,
    store: str | Path | None = None,
    components: Components = (),
    **settings: Any,
) -> Study:
    """Run a new study to its end.

    `settings` are the flags of `ltlab study create`, such as `trials=30`, `learner="linear"` or
    `set={"ct.clusters": 1}`, and override the study file `config`.
    """
    opened = Store(store)
    opened.require_free(name)
    from ltlab.api.running import Resources, start_study
    from ltlab.plugin import Registry
    from ltlab.settings.study import configure
    from ltlab.study.rounds import first_round

    resources, components = Resources.take_from(settings), tuple(components)
    draft = first_round(configure(config, settings | {"data": data}), Registry(components))
    return Study(opened, start_study(name, draft, opened, resources), components)


def open_study(
    name: str,
    store: str | Path | None = None,
    *,
    round: int | None = None,
    components: Components = (),
) -> Study:
    """A stored study: its latest round, unless `round` names an earlier one."""
    opened = Store(store)
    return Study(opened, opened.record(name, round), components)


def list_studies(store: str | Path | None = None) -> pd.DataFrame:
    """A row for each study in the store."""
    import pandas as pd

    return pd.DataFrame(map(overview, Store(store).records()))


def compare_studies(*names: str, store: str | Path | None = None) -> pd.DataFrame:
    """Each study's choices side by side. Their data may differ, so nothing is tested."""
    from ltlab.study.comparison import compare_rounds

    return compare_rounds([Store(store).record(name) for name in names])
