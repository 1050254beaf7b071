"""Downloads, from a server on loopback."""

import hashlib
import socket
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from ltlab.data import download, load
from ltlab.errors import LtlabError


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LTLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("LTLAB_MIRROR", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


@pytest.fixture
def served(tmp_path, monkeypatch):
    path = tmp_path / "site" / "ml-100k.zip"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("ml-100k/u.data", "1\t2\t3\t900000000\n")
    handler = partial(SimpleHTTPRequestHandler, directory=path.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("LTLAB_MIRROR", f"http://127.0.0.1:{server.server_port}")
        yield path
        server.shutdown()


def test_downloads_once_with_a_progress_bar(served, monkeypatch, capsys):
    checksum = hashlib.md5(served.read_bytes()).hexdigest()
    monkeypatch.setitem(download.CHECKSUMS, "ml-100k", f"md5:{checksum}")
    assert list(load("ml-100k").values) == [3]
    printed = capsys.readouterr()
    assert "100%" in printed.err and not printed.out
    served.unlink()
    assert list(load("ml-100k").values) == [3]


def test_a_wrong_checksum_leaves_nothing(served, tmp_path):
    with pytest.raises(LtlabError, match="wrong checksum"):
        load("ml-100k")
    assert not list((tmp_path / "cache").iterdir())


def test_offline_message_says_how_to_pass_a_copy():
    with pytest.raises(LtlabError, match=r"Could not download.*--data path/to/ml-1m\.zip"):
        load("ml-1m")


def test_a_local_folder_goes_first(tmp_path):
    (tmp_path / "ml-1m").mkdir()
    (tmp_path / "ml-1m" / "ratings.dat").write_text("1::2::4::900000000\n")
    assert list(load("ml-1m").values) == [4]
