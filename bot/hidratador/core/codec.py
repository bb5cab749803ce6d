"""Named tuples to and from JSON. Defaults are left out, which keeps markers and rows small.

A tuple with the field `extra` keeps there, as JSON text, the members that it does not know, and
writes them out again. That is how a record carries on what a later release put into it.
"""

import json
from collections.abc import Callable
from enum import EnumType
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args

JSON = dict[str, Any]  # a JSON object
T = TypeVar("T")
_LARGEST = 2**55  # past any id or count, and within what SQLite and the calendar take
_DEEPEST = 50  # of an unknown member, so that it can always be written again


def encode(value: object) -> str:
    return json.dumps(_plain(value), separators=(",", ":"))


def decode(kind: type[T], text: str) -> T:
    """Raises ValueError unless the text has the shape of `kind`."""
    try:
        value: T = _reviver(kind)(json.loads(text))  # type: ignore[arg-type]
    except (TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ValueError(f"not a {kind.__name__}") from error
    return value


def _plain(value: Any) -> Any:
    if not isinstance(value, tuple):
        return value
    if not hasattr(value, "_fields"):
        return [_plain(item) for item in value]
    defaults = value._field_defaults  # type: ignore[attr-defined]
    members = {
        name: _plain(item)
        for name, item in zip(value._fields, value, strict=True)
        if name not in defaults or defaults[name] != item
    }
    extra = members.pop("extra", None)
    return members | json.loads(extra) if extra else members


@cache
def _reviver(kind: Any) -> Callable[[Any], Any]:
    if hasattr(kind, "_fields"):
        return _tuple_reviver(kind)
    if isinstance(kind, EnumType):
        return kind
    if isinstance(kind, UnionType):
        present = _reviver(get_args(kind)[0])
        return lambda data: None if data is None else present(data)
    if get_args(kind):
        each, listed = _reviver(get_args(kind)[0]), _reviver(list)
        return lambda data: tuple(map(each, listed(data)))

    def exactly(data: Any) -> Any:
        if type(data) is not kind or (kind is int and abs(data) > _LARGEST):
            raise TypeError(kind)
        return data

    return exactly


def _tuple_reviver(kind: Any) -> Callable[[Any], Any]:
    fields = {name: _reviver(field) for name, field in kind.__annotations__.items()}
    lenient = fields.pop("extra", None)
    # Views of a large board decode thousands of rows, so the constructor's keywords are skipped.
    defaults = [kind._field_defaults.get(name) for name in kind._fields]
    required = {name for name in kind._fields if name not in kind._field_defaults}
    slots = {name: (kind._fields.index(name), kind.__annotations__[name]) for name in fields}

    def revive(data: JSON) -> Any:
        if not lenient or data.keys() <= fields.keys():
            if not data.keys() >= required:
                raise KeyError(required)
            values = defaults.copy()
            for name, item in data.items():
                index, field = slots[name]
                is_plain = type(item) is field and (field is not int or abs(item) <= _LARGEST)
                values[index] = item if is_plain else fields[name](item)
            return tuple.__new__(kind, values)
        unknown = {name: item for name, item in data.items() if name not in fields}
        _check_depth(unknown, _DEEPEST)
        known = {name: item for name, item in data.items() if name in fields}
        return revive(known)._replace(extra=json.dumps(unknown))

    return revive


def _check_depth(data: object, left: int) -> None:
    if isinstance(data, dict | list):
        if not left:
            raise RecursionError
        for item in data.values() if isinstance(data, dict) else data:
            _check_depth(item, left - 1)
