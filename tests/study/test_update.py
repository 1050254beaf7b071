"""Re-tuning on more ratings."""

import re
from math import ceil

import pytest

import ltlab
from ltlab.store.trial import ranked


def test_an_update_tries_alphas_on_both_sides_of_the_best(quick_study, small_frame):
    settings = {"strategy": "ct", "set": {"ct.clusters": 1}, "search": {"ct.alpha": "2..40"}}
    study = quick_study(data=small_frame.sample(frac=0.9, random_state=0), trials=3, **settings)
    (alpha,) = {one.params["ct.alpha"] for one in study.record.trials()[:1]}
    study.update(small_frame, trials=6, jobs=1)
    tried = {one.params.get("ct.alpha") for one in study.record.trials()} - {None}
    assert min(tried) < alpha < max(tried)
    moved = {change["parameter"]: change for change in study.summary()["moved"]}
    assert moved["ct.alpha"]["values_tried"] == len(tried)


def test_the_latest_ratings_alone_are_refused(quick_study, small_frame, cli, store):
    study = quick_study(data=small_frame[::2], trials=1)
    with pytest.raises(ltlab.LtlabError, match="only 0% of the study's 1,250 ratings"):
        study.update(small_frame[1::2], jobs=1)
    assert study.record.round == 1
    study.update(small_frame[1::2], replace=True, trials=1, jobs=1)
    user, item, rating = small_frame.iloc[0, :3]
    asked = ("predict", study.name, "--store", store, "--user", user, "--item", item, "--json")
    assert cli(*asked).json["rating"] is None
    assert cli(*asked, "--round", 1).json["rating"] == rating


def test_the_first_files_columns_apply_only_where_they_fit(quick_study, small_frame, tmp_path):
    swapped = small_frame[["item", "user", "rating"]]
    swapped.to_csv(headless := tmp_path / "headless.csv", header=False, index=False)
    study = quick_study(data=headless, columns="2,1,3", trials=1)
    for data in (headless, small_frame):
        study.update(data, trials=1, jobs=1)
        assert study.summary()["data"]["users"] == small_frame["user"].nunique()


def test_the_best_grouping_is_tried_again_though_the_baseline_won(
    quick_study, small_frame, cli, store
):
    noise = small_frame.assign(rating=small_frame["rating"].sample(frac=1, random_state=0).array)
    settings = {
        "strategy": "ac",
        "search": {"ac.alpha": "2..40"},
        "set": {"features.recipe": "paper"},
    }
    study = quick_study(data=noise, trials=6, **settings)
    first, *others = ranked(study.record.trials())
    assert first.learner == "baseline"
    alpha = next(one.params["ac.alpha"] for one in others if one.groups_items)
    study.update(noise, trials=6, jobs=1)
    planned = [one.params.get("ac.alpha") for one in study.record.plan.planned]
    assert planned[1] == alpha and planned[2] in (min(ceil(alpha * 1.4), 40), int(alpha / 1.4))
    shown = cli("study", "show", study.name, "--store", store).out
    assert re.search(r"Best\s+settings\s+that\s+(moved|stayed):\s+ac.alpha", shown)


def test_an_update_says_how_many_items_the_kept_table_describes(quick_study, small_frame):
    old = small_frame[small_frame["item"] != "i0"]
    films = old[["item"]].drop_duplicates().assign(genres="Drama")
    study = quick_study(data=old, items=films, trials=1)
    study.update(small_frame, trials=1, jobs=1)
    line = f"a DataFrame describes {len(films)} of {len(films) + 1} items, by its item."
    assert line in study.record.setup.data.notes
