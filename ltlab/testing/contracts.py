"""What every component must do. These are plain classes, which pytest collects when subclassed.

They check a component's own answers, before the platform clips them or fills their gaps.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

from ltlab.data import Catalogue, Ratings
from ltlab.data.demo import synthetic
from ltlab.engine.building import Builder
from ltlab.plugin import Component, Features, Fold, LtlabError, Pairs, Profile, Registry
from ltlab.search.space import declared_space
from ltlab.search.spread import point_at
from ltlab.settings.scoring import Protocol
from ltlab.splits import Split, Splits

Kind = TypeVar("Kind", bound=Component)
FOLDS = 4
VARIED, CONSTANT = [1, 2, 3, 4, 5, 3], [4] * 6
"""Ratings for `tiny`."""


@cache
def sample() -> Ratings:
    """Synthetic ratings, so sparse that a fold tests users and items that it never trained on."""
    return synthetic(ratings=1_200, users=260, items=220, seed=3)


def tiny(ratings: list[int]) -> Ratings:
    """Six ratings of five items."""
    data = Ratings.from_columns(list("abcdab"), list("uvwxyy"), ratings)
    ids = data.item_catalogue.ids
    return replace(data, item_catalogue=Catalogue(ids, pd.DataFrame({"title": ids}, ids)))


def split_of(data: Ratings, number: int = 0) -> Split:
    """One fold of the data. Its cache is empty, so nothing is remembered from another fit."""
    return Splits(data, Protocol(folds=FOLDS)).search[number]


@cache
def _registry(component: type[Component]) -> Registry:
    return Registry([component])


class Contract(ABC):
    component: ClassVar[type[Component]]
    params: ClassVar[Mapping[str, Any]] = {}
    """Settings for the run, such as `{"mine.alpha": 5}`."""
    strategy: ClassVar[str] = "ct"
    learner: ClassVar[str] = "linear"
    """The other half of the candidate in which the component is tested."""
    recipes: ClassVar[tuple[str, ...]] = ("paper",)
    """The recipes of variables that the component can be given."""

    @abstractmethod
    def answers(self, fold: Fold, pairs: Pairs) -> np.ndarray:
        """What the component itself gives on this fold."""

    def settings(self) -> dict[str, Any]:
        return {"ct.alpha": 8, "ct.clusters": 3, **self.params}

    def create(self, kind: type[Kind], name: str | None = None) -> Kind:
        """The component under test, or the one that is named."""
        return self.registry.create(kind, name or self.component.name, self.settings())

    def case(self, data: Ratings | None = None, number: int = 0) -> tuple[Fold, Pairs]:
        """A fresh fold, by default of the sample, and its test pairs."""
        split, registry = split_of(sample() if data is None else data, number), self.registry
        features = Builder(registry, self.settings()).build(Features)
        return replace(split.fold(registry), features=features), split.pairs

    @property
    def registry(self) -> Registry:
        return _registry(self.component)

    def test_the_same_seed_gives_the_same_answers(self) -> None:
        assert_array_equal(
            self.answers(*self.case()),
            self.answers(*self.case()),
            "Two fits differ. Take all randomness from the fold's seed.",
        )

    def test_other_settings_are_not_answered_from_the_cache(self) -> None:
        """A study runs many settings on one fold, and they share its cache."""
        fold, pairs = self.case()
        self.answers(fold, pairs)
        for key, value in self._other_settings(Profile(fold.popularity[fold.popularity > 0])):
            other = type("Other", (type(self),), {"params": {**self.params, key: value}})()
            try:
                expected = other.answers(*other.case())
            except LtlabError:  # The value does not go with the other settings.
                continue
            message = f"With {key}={value} it answers differently after another setting has run. "
            message += "Put every parameter that a result depends on in its `fold.cached` key."
            assert_allclose(other.answers(fold, pairs), expected, atol=1e-5, err_msg=message)

    def _other_settings(self, profile: Profile) -> Iterator[tuple[str, Any]]:
        """Another value for each searched parameter that `params` leaves open."""
        for key, search in declared_space([self.component], profile).items():
            default = self.component.model_fields[key.partition(".")[2]].default
            values = (point_at(search, place) for place in (0.25, 0.5, 0.75))
            if key not in self.params:
                yield from [(key, value) for value in values if value != default][:1]

    def test_held_out_ratings_change_no_answer(self) -> None:
        """This must hold even after a fit on another fold, which trains on those ratings."""
        data = sample()
        held_out = np.isin(data.positions, split_of(data).test.positions)
        # Reversed, and off the scale.
        changed = replace(data, values=np.where(held_out, 17 - 2 * data.values, data.values))

        def by_recipe(data: Ratings) -> list[np.ndarray]:
            fold, pairs = self.case(data)
            return [self.answers(fold.with_features(recipe=one), pairs) for one in self.recipes]

        before = by_recipe(data)
        self.answers(*self.case(changed, 1))
        assert_array_equal(
            before,
            by_recipe(changed),
            "Answers depend on held-out ratings. Keep nothing from one fit to the next.",
        )
