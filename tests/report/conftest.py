import shutil

import pytest

from ltlab.store import Store


@pytest.fixture
def copied(finished_study, tmp_path):
    """The shared study's record, free to change."""
    folder = finished_study.record.study_folder
    shutil.copytree(folder, tmp_path / "store" / "studies" / folder.name)
    return Store(tmp_path / "store").record(finished_study.name)
