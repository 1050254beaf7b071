"""Write the store that later releases must open: `python tests/stores/make.py /store`.

Run it once for each new format, with ltlab installed from a wheel. The store records its own path.
"""

import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd

import ltlab
from ltlab.data.demo import synthetic
from ltlab.store.home import FORMAT

PAIRS = pd.DataFrame({"user": ["u1", "u2", "new"], "item": ["i3", "new", "i4"]})


def stop_after_two(progress):
    if progress.done == 2:
        raise KeyboardInterrupt


def make(store):
    data = synthetic(ratings=600, users=40, items=60, seed=5)
    settings = {"store": store, "folds": 2, "jobs": 1, "report": False}
    finished = ltlab.create_study("finished", data, trials=9, top_n=3, **settings)
    updated = ltlab.create_study("updated", data, learner="linear", trials=3, **settings)
    updated.update(data, trials=2, jobs=1)
    with suppress(KeyboardInterrupt):
        ltlab.create_study(
            "stopped", data, learner="cf", trials=4, progress=stop_after_two, **settings
        )

    ranking = ltlab.create_study("ranking", data, task="ranking", trials=5, **settings)

    studies = [ltlab.open_study(name, store) for name in ("finished", "updated", "stopped")]
    expected = {
        "studies": {
            study.name: {"status": study.status, "scores": study.trials["score"].tolist()}
            for study in studies
        },
        "practical_best": finished.practical_best.number,
        "pairs": PAIRS.to_dict("list"),
        "predictions": updated.model().predict(PAIRS)["prediction"].tolist(),
        "ranking": {
            "scores": ranking.trials["score"].tolist(),
            "holdout": ranking.summary()["holdout"],
            "list": ranking.model().recommend("u1")["item"].tolist(),
        },
    }
    for wheels in list(Path(store).rglob("wheels")):  # Copies of the code, and most of the size.
        shutil.rmtree(wheels)
    Path(store, "expected.json").write_text(json.dumps(expected))
    archive = Path(__file__).with_name(f"format-{FORMAT}")
    shutil.make_archive(str(archive), "xztar", store, owner="nobody", group="nogroup")


if __name__ == "__main__":
    make(sys.argv[1])
