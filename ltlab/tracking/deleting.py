"""Removing a study from its mirrors, also when its record is too damaged to name them."""

import re
from contextlib import closing, suppress

import optuna

from ltlab.errors import Damaged, reporting_failures, warn
from ltlab.quiet import quiet
from ltlab.store import Record
from ltlab.store.files import remove
from ltlab.store.setup import Servers
from ltlab.tracking import client, optuna_log
from ltlab.tracking.library import calling_mlflow
from ltlab.tracking.servers import servers_of


def delete_mirrors(record: Record, given: Servers) -> None:
    store, name = record.home, record.name
    artifacts = store.artifacts / record.study_folder.name
    study_id, servers = None, Servers()
    for one in (record, *record.earlier_rounds()):
        with suppress(Damaged):
            study_id, servers = one.setup.id, servers_of(one, given)
            break
    if not (is_known := study_id is not None):  # Within the store, its folder and name identify it.
        warn(f"If the damaged study {name!r} was logged to a server, delete it there too.")
    with (
        calling_mlflow(),
        reporting_failures("MLflow", servers.tracking or store.root),
        closing(client.Client(store, servers.tracking)) as mlflow,
    ):
        for experiment in mlflow.experiments(f"tags.`ltlab.id` LIKE '{study_id or '%'}'"):
            if is_known or experiment.artifact_location == artifacts.as_uri():
                study_id = experiment.tags["ltlab.id"]
                mlflow.purge(experiment)
    remove(artifacts)

    with quiet("optuna"), reporting_failures("The Optuna storage", servers.optuna or store.root):
        storage = optuna_log.connect(store, servers.optuna)
        try:
            for study in storage.get_all_studies():
                owner = study.user_attrs.get(optuna_log.OWNER)
                is_named = re.fullmatch(rf"{re.escape(name)}( \(round \d+\))?", study.study_name)
                if owner and (owner == study_id if study_id else is_named):
                    optuna.delete_study(study_name=study.study_name, storage=storage)
        finally:
            optuna_log.disconnect(storage)

    for database, url in (
        (client.DATABASE, servers.tracking),
        (optuna_log.DATABASE, servers.optuna),
    ):
        if url is None:
            database.scrub(store)
