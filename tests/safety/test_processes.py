"""Plugins that misbehave, Ctrl-C, and machines that allow little."""

import os
import signal
import subprocess
import sys
from contextlib import closing
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import ltlab
from ltlab import LtlabError
from ltlab.machine import cgroup_limits, is_on_network
from ltlab.plugin import Learner, Registry
from ltlab.settings.scoring import Scoring
from ltlab.tasks.evaluator import Evaluator
from ltlab.threads import map_on_threads
from ltlab.workers.pool import LocalWorkers


class Quitter(Learner):
    """Exits."""

    name = "quitter"

    def fit(self, *arguments):
        sys.exit(0)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_plugins_exit_is_an_error(small, jobs):
    with pytest.raises(LtlabError, match=r"called sys\.exit\(0\)"):
        ltlab.evaluate(small, "ei", "quitter", components=[Quitter], jobs=jobs, folds=2)


def test_a_component_may_come_from_a_module_that_was_loaded_by_its_path(
    quick_study, tmp_path, monkeypatch
):
    (file := tmp_path / "by_path.py").write_text(
        "from ltlab.plugin import Learner, Registry\n"
        "class Mine(Registry().find(Learner, 'linear')):\n"
        "    name = 'mine'\n"
    )
    spec = spec_from_file_location("by_path", file)
    monkeypatch.setitem(sys.modules, "by_path", module := module_from_spec(spec))
    spec.loader.exec_module(module)
    study = quick_study(learner="mine", strategy="ei", components=[module.Mine], trials=2)
    assert study.trials["status"].eq("finished").all() and "mine" in set(study.trials["learner"])


def test_no_command_succeeds_because_a_plugin_exits(cli, monkeypatch):
    monkeypatch.setattr(Registry, "all", lambda *arguments: sys.exit(0))
    result = cli("plugins", "list", "--json")
    assert result.code == 2 and "called sys.exit(0)" in result.err


def test_a_worker_survives_a_task_that_exits_or_reads_standard_input(small, registry):
    with closing(LocalWorkers(Evaluator.of(small, Scoring(), registry), 1)) as workers:
        tasks = [lambda _: os.getpid(), lambda _: sys.exit(0), lambda _: sys.stdin.read()]
        first, exited, read, last = (workers.submit(0, t).result(60) for t in [*tasks, tasks[0]])
    assert "called sys.exit(0)" in str(exited) and read == "" and first == last


def test_threads_keep_the_order_and_start_nothing_after_an_error():
    assert map_on_threads(str, range(50), 3) == [str(number) for number in range(50)]
    started = []
    with pytest.raises(IndexError):
        map_on_threads(lambda number: started.append(number) or [][0], range(50), 3)
    assert len(started) <= 3


ENDLESS = """
import signal, sys, time
from ltlab.cli import main
from ltlab.tasks.evaluator import Evaluator

def endless(*arguments):
    print("started", flush=True)
    time.sleep(600)

Evaluator.test = endless
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


def test_ctrl_c_stops_an_evaluation_on_threads(small_file):
    command = [sys.executable, "-c", ENDLESS, "evaluate", "--data", small_file, "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("started" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()


KERNEL = """
from ltlab.contract.kernels import kernel

@kernel(inline="always")
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


def test_kernels_run_and_are_cached_with_a_read_only_install_and_home(tmp_path, bound):
    (install := tmp_path / "install").mkdir()
    (install / "plugin.py").write_text(KERNEL)
    install.chmod(0o555)
    places = {"HOME": install, "XDG_CACHE_HOME": install, "TMPDIR": tmp_path, "NUMBA_CACHE_DIR": ""}

    def run():
        command = [*bound, sys.executable, install / "plugin.py"]
        return subprocess.check_output(command, env=os.environ | places, text=True).split()

    assert [run(), run()] == [["42", "0"], ["42", "1"]]
    (cache,) = tmp_path.glob("ltlab-kernels-*")
    cache.chmod(0o777)  # Now anyone could have put code there.
    assert run() == ["42", "0"]


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": 700}),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 700, "c/memory.max": 1}),
        ("3:cpu:/x\n2:memory:/a", {"memory/a/memory.limit_in_bytes": 700, "x/memory.max": 1}),
        ("2:memory:/docker/abc\n0::/", {"memory/memory.limit_in_bytes": 700}),
    ],
)
def test_the_tightest_memory_limit_is_found(tmp_path, membership, files):
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (named | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert min(cgroup_limits(tmp_path)) == 700


def test_the_nearest_mount_says_whether_a_path_is_on_a_network(monkeypatch):
    kinds = {"/": "ext4", "/home": "nfs4", "/home/me/ssd": "xfs"}
    mounts = [SimpleNamespace(mountpoint=at, fstype=kind, opts="rw") for at, kind in kinds.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    paths = ["/homely/a", "/home/me/a", "/home/me/ssd/a"]
    assert [is_on_network(Path(path)) for path in paths] == [False, True, False]


@pytest.mark.parametrize("text", ["", "\ufeff\n# trials = 3\n"])
def test_a_study_file_without_settings_is_refused(cli, tmp_path, text):
    (file := tmp_path / "study.toml").write_text(text, encoding="utf-8")
    result = cli("study", "create", "empty", "--config", file, "--store", tmp_path / "store")
    assert result.code == 2 and "has no settings" in result.err


def test_ids_reach_a_pipe_exactly_and_a_terminal_spelt_out():
    pty = pytest.importorskip("pty")
    program = (
        "import pandas, ltlab.cli as cli; from ltlab.cli.terminal import print_csv\n"
        "table = pandas.DataFrame({'user': ['\\u4e2d\\x1b]0;x\\x07']})\n"
        "cli.build_app = lambda: lambda prog_name: print_csv(table); cli.main()"
    )
    command, narrow = [sys.executable, "-c", program], os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert subprocess.check_output(command, env=narrow).decode() == "user\n中\x1b]0;x\x07\n"
    screen, terminal = pty.openpty()
    subprocess.run(command, stdout=terminal, env=narrow, check=True)
    assert os.read(screen, 999).split() == [b"user", rb"\u4e2d\x1b]0;x\x07"]
    os.close(screen)
    os.close(terminal)


SWALLOWED = """
import time
import ltlab
from ltlab.cli import main

class Interrupted:
    def __del__(self):
        raise KeyboardInterrupt

def load(*arguments, **flags):
    Interrupted()
    for _ in range(2000):
        time.sleep(0.01)

ltlab.load = load
main()
"""


def test_ctrl_c_inside_a_finaliser_is_not_lost():
    done = subprocess.run([sys.executable, "-c", SWALLOWED, "data", "describe"], check=False)
    assert done.returncode == 130
