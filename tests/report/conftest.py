import shutil

import pytest

from ltlab.store import Store


@pytest.fixture
def copied(finished_study, tmp_path):
    """The shared study's ledger, free to change."""
    folder = finished_study.ledger.study_folder
    shutil.copytree(folder, tmp_path / "store" / "studies" / folder.name)
    return Store(tmp_path / "store").ledger(finished_study.name)
