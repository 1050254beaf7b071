"""Compiled code gives the same digits on an installation's first run as on later ones."""

import os
import subprocess
import sys

FIT = """
import ltlab
result = ltlab.evaluate("demo", "ei", "bmf", folds=2, jobs=1, set={"bmf.sweeps": 6})
print(result.predictions.prediction.head(200).tolist())
"""


def test_kernels_from_the_cache_round_as_freshly_compiled_ones_do(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh = subprocess.check_output([sys.executable, "-c", FIT], env=env)
    assert any(tmp_path.rglob("gibbs.*.nbc"))
    assert subprocess.check_output([sys.executable, "-c", FIT], env=env) == fresh
