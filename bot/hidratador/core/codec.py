"""Named tuples to and from JSON. Defaults are left out, which keeps markers and rows small."""

import json
from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args

JSON = dict[str, Any]  # a JSON object
T = TypeVar("T")
_LARGEST = 2**55  # past any id or count, and within what SQLite and the calendar take


def encode(value: object) -> str:
    return json.dumps(_plain(value), separators=(",", ":"))


def decode(kind: type[T], text: str) -> T:
    """Raises ValueError unless the text has exactly the shape of `kind`."""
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
    return {
        name: _plain(item)
        for name, item in zip(value._fields, value, strict=True)
        if name not in defaults or defaults[name] != item
    }


@cache
def _reviver(kind: Any) -> Callable[[Any], Any]:
    if hasattr(kind, "_fields"):
        fields = {name: _reviver(field) for name, field in kind.__annotations__.items()}
        return lambda data: kind(**{name: fields[name](item) for name, item in data.items()})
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
