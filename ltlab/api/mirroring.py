"""Bringing MLflow and Optuna in step with a stored study, outside a run."""

from contextlib import closing
from pathlib import Path

from ltlab.api.models import keep_model, write_model
from ltlab.errors import LtlabError, warn
from ltlab.plugin import Registry
from ltlab.store import Record, Store, Trial
from ltlab.store.setup import Servers
from ltlab.tracking.mirrors import Mirrors
from ltlab.tracking.servers import servers_of


def open_mirrors(record: Record, registry: Registry, given: Servers, may_fit: bool) -> Mirrors:
    """If `may_fit`, a model that MLflow and the study both lack is fitted again."""

    def model(record: Record, trial: Trial, folder: Path) -> bool:
        if may_fit and not record.config.benchmark:
            keep_model(record, trial, registry)
        return write_model(record, trial, registry, folder)

    return Mirrors(record, servers_of(record, given), model)


def try_logging(
    store: Store,
    record: Record,
    registry: Registry,
    model: tuple[Trial, Path] | None = None,
    upload_model: bool = False,
) -> str | None:
    """Catch the study's mirrors up, and log a trial's saved `model`, whose URI is returned.

    The command has done its own work by now, so whatever prevents this is only a warning.
    """
    if not store.is_writable:
        return None
    given = Servers(upload_model=upload_model)
    try:
        with (
            store.claim(record.name),
            closing(open_mirrors(store.record(record.name), registry, given, True)) as mirrors,
        ):
            mirrors.finish()
            return mirrors.add_model(record, *model) if model else None
    except LtlabError as error:
        warn(f"Nothing was logged. {error}")
        return None
