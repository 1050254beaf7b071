"""A fitted model as plain data, which any later release can read.

A model offers its state through a method `state()`, and its component rebuilds it with
`restore(state, registry)`. A model that offers none is stored as its training data, and refitted.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, Self, Union, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import BaseModel
from scipy import sparse

from ltlab.contract.component import Component

State = dict[str, Any]
"""Named NumPy arrays, SciPy sparse arrays, JSON scalars, and lists and further states of them."""

Holds = Literal["histories", "ratings"]
"""Personal data in a model: which items each user has, or also the rating of each."""
HOLDS = "holds"
"""The key under which a state, at any depth, declares its personal data."""


class NoState(Exception):
    """A model, or a part of it, cannot be written as plain data."""


class Stateful:
    """Gives a dataclass a state, made of its fields. Their names become part of the file format.

    Fields may be arrays, JSON scalars, or lists, dicts, named tuples and dataclasses of them, and
    must be annotated as such. A field that holds a component is left out.
    """

    holds: ClassVar[Holds | None] = None

    def state(self) -> State:
        state = _fields_of(self)
        return state | {HOLDS: self.holds} if self.holds else state

    @classmethod
    def from_state(cls, state: State, **given: Any) -> Self:
        """The model again. `given` has the fields that the caller restores itself."""
        return _from_fields(cls, state, given)


def state_of(model: object) -> State:
    """A model's state as plain data. Raises `NoState` if it, or a model inside it, offers none."""
    method = getattr(model, "state", None)
    if not callable(method):
        raise NoState(f"{type(model).__name__} has no method state()")
    return _to_plain(method())


def personal_data(state: Any) -> set[Holds]:
    """What a state and those inside it declare that they hold."""
    if isinstance(state, dict):
        declared = {state[HOLDS]} if isinstance(state.get(HOLDS), str) else set()
        return declared | personal_data(list(state.values()))
    return set().union(*map(personal_data, state)) if isinstance(state, list) else set()


def _field_names(record: Any) -> list[str]:
    if is_dataclass(record):
        return [field.name for field in fields(record) if field.init]
    return list(record._fields)


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (is_dataclass(kind) or hasattr(kind, "_fields"))


def _fields_of(record: Any) -> State:
    values = {name: getattr(record, name) for name in _field_names(record)}
    return {name: value for name, value in values.items() if not isinstance(value, Component)}


def _to_plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str) or sparse.issparse(value):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value
    if callable(getattr(value, "state", None)):
        return state_of(value)
    if _is_record(type(value)):
        return _to_plain(_fields_of(value))
    if isinstance(value, BaseModel):
        return _to_plain(value.model_dump())
    if isinstance(value, list | tuple):
        return [_to_plain(part) for part in value]
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: _to_plain(part) for key, part in value.items()}
    raise NoState(f"a {type(value).__name__} is not plain data")


def _from_fields(kind: Any, state: State, given: State) -> Any:
    hints = get_type_hints(kind)
    stored = [name for name in _field_names(kind) if name in state and name not in given]
    return kind(**{name: _from_plain(hints[name], state[name]) for name in stored}, **given)


def _from_plain(hint: Any, value: Any) -> Any:
    """A plain value as the type that `hint` names."""
    if not isinstance(value, list | dict):
        return value
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return _from_plain(next(part for part in parts if part is not NoneType), value)
    if isinstance(value, list):
        if origin is not tuple or ... in parts:
            parts = (parts[0] if parts else Any,) * len(value)
        restored = list(map(_from_plain, parts, value))
        return tuple(restored) if tuple in (origin, hint) else restored
    if hasattr(hint, "from_state"):
        return hint.from_state(value)
    if _is_record(hint):
        return _from_fields(hint, value, {})
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        return hint(**value)
    return {key: _from_plain(parts[1] if parts else Any, part) for key, part in value.items()}
