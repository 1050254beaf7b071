"""Which servers a study is logged to. It stays with those that it started on."""

import os
import re
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from ltlab.errors import LtlabError
from ltlab.secrets import MASK, redact, without_credentials
from ltlab.store import Record
from ltlab.store.home import Home
from ltlab.store.setup import Servers

VARIABLES = {"tracking": "MLFLOW_TRACKING_URI", "optuna": "LTLAB_OPTUNA_STORAGE"}


def or_environment(given: Servers, store: Home) -> Servers:
    """The servers for a new study."""
    urls = {name: getattr(given, name) or os.environ.get(VARIABLES[name]) for name in VARIABLES}
    tracking, optuna = (None if _is_in(store, url) else url for url in urls.values())
    return replace(given, tracking=tracking, optuna=optuna)


def servers_of(record: Record, given: Servers) -> Servers:
    return Servers(
        url_of(record, "tracking", given),
        url_of(record, "optuna", given),
        given.upload_model or record.setup.servers.upload_model,
    )


def url_of(record: Record, server: str, given: Servers) -> str | None:
    """The full URL of a study's server. Passwords are not stored, so they must come again."""
    stored = getattr(record.setup.servers, server)
    url = getattr(or_environment(given, record.home), server)
    if not stored and not getattr(given, server):
        return None  # A variable is for new studies, and leaves those of the store where they are.
    if url and _place(url) != _place(stored or ""):
        advice = f"Set {VARIABLES[server]} to that" if stored else "Leave the URL out"
        raise LtlabError(
            f"Study {record.name!r} is logged at {stored or record.home.root}, and not at "
            f"{redact(url)}. {advice}, or create a new study."
        )
    if stored and not url and MASK in stored:
        raise LtlabError(
            f"Study {record.name!r} is logged at {stored}, and its password is not stored. "
            f"Set {VARIABLES[server]} to the full URL."
        )
    return url or stored


def is_served(url: str | None) -> bool:
    """Whether it names a tracking server, which keeps the runs' files, and not a database."""
    return bool(re.match(r"databricks|(?!sqlite|postgres|m[sy]sql|file)\S+://", url or ""))


def with_driver(url: str) -> str:
    """Name the PostgreSQL driver of our extra, unless SQLAlchemy's own choice is installed."""
    driver = "psycopg2" if find_spec("psycopg2") or not find_spec("psycopg") else "psycopg"
    return re.sub(r"^postgres(ql)?://", f"postgresql+{driver}://", url)


def _place(url: str) -> str:
    """A URL without what may change while the server stays: the account and the driver."""
    url = re.sub(r"^postgres(ql)?(\+\w+)?://", "postgresql://", url)
    return without_credentials(redact(url)).rstrip("/")


def _is_in(store: Home, url: str | None) -> bool:
    path = (url or "").removeprefix("sqlite:///")
    own = [store.root / "mlflow.db", store.root / "optuna.db"]
    return not url or (path != url and Path(path).resolve() in own)
