"""Pointing MLflow's database at a store's new place, without importing MLflow."""

import sqlite3
from contextlib import closing
from pathlib import Path

# MLflow stores absolute addresses in these tables and columns.
ARTIFACT_COLUMNS = (
    ("runs", "artifact_uri"),
    ("experiments", "artifact_location"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
    ("model_versions", "source"),
)


def move_artifacts(database: Path, old: str, new: str) -> None:
    """Replace the prefix `old` by `new` in every artifact's address, in one transaction."""
    with closing(sqlite3.connect(database, timeout=60)) as db, db:
        for table, column in ARTIFACT_COLUMNS:
            columns = db.execute("SELECT name FROM pragma_table_info(?)", [table])
            if (column,) in columns.fetchall():
                db.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, :length + 1) "
                    f"WHERE substr({column}, 1, :length) = :old",
                    {"old": old, "new": new, "length": len(old)},
                )
