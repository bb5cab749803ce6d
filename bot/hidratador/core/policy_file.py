"""Reads and validates a policy file. Slow to import, so results are cached by content."""

import tomllib
import unicodedata
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field

from hidratador.core.briefs.values import read_budget
from hidratador.core.errors import ValidationError, nearest
from hidratador.core.policy import MAX_LEASE, Labels, Policy
from hidratador.core.state import CATEGORIES
from hidratador.core.writes import MAX_BODY

MAX_CHARACTERS = 100_000
_MOST_DOTS = 200  # the time to read a dotted key grows with the square of its length
_DEFAULT = Policy()


def _listed(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _category(text: str) -> str:
    category = _spelling(text)
    if category not in CATEGORIES:
        raise ValueError(f"{text!r} is no failure category; use one of {', '.join(CATEGORIES)}")
    return category


def _budget(value: object) -> int:
    try:
        return read_budget(str(value))
    except ValidationError as error:
        raise ValueError(error.message) from None


def _each(pattern: str, tidy: Callable[[str], str]) -> Any:
    item = Annotated[str, Field(pattern=pattern), AfterValidator(tidy)]
    return Annotated[tuple[item, ...], BeforeValidator(_listed)]


def _label(name: str) -> str:
    """As it would be typed into GitHub, whatever an editor or a web page did to it."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= 50:
        raise ValueError("a label's name has 1 to 50 characters")
    return name


_Label = Annotated[str, AfterValidator(_label)]
_Categories = _each("", _category)
_Paths = _each(".", str.strip)
_Bots = _each(r"^[\w-]+(\[bot\])?$", lambda name: name.removesuffix("[bot]") + "[bot]")
_Logins = _each(r"^@?[\w-]+(/[\w.-]+)?$", lambda name: name.removeprefix("@"))


class _File(pydantic.BaseModel):
    token_budget: Annotated[int, BeforeValidator(_budget)] = _DEFAULT.token_budget
    max_bytes: int = Field(_DEFAULT.max_bytes, ge=500, le=MAX_BODY)
    lease: int = Field(_DEFAULT.lease, ge=1, le=MAX_LEASE, strict=True)
    self_accept: bool = _DEFAULT.self_accept
    auto_retry: _Categories = ()  # type: ignore[valid-type]
    shared_paths: _Paths = ()  # type: ignore[valid-type]
    trusted_bots: _Bots = _DEFAULT.trusted_bots  # type: ignore[valid-type]
    notify: _Logins = ()  # type: ignore[valid-type]
    labels: dict[str, _Label] = {}


def read_policy(text: str, where: str) -> Policy:
    hint = f"Correct {where}; nothing is written until it can be read."
    try:
        file = _File(**_known(_parsed(text), Policy._fields))
        labels = Labels(**_known(file.labels, Labels._fields, "labels."))
        if len({name.lower() for name in labels}) < len(labels):
            raise ValueError("two of [labels] have the same name")
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise ValidationError(f"{where}: {first['loc'][0]}: {cause}", hint) from None
    except ValueError as error:
        raise ValidationError(f"{where}: {error}", hint) from None
    return Policy(**dict(file))._replace(labels=labels)


def _parsed(text: str) -> dict[str, Any]:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"it has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}")
    if any(line.count(".") > _MOST_DOTS for line in text.split("\n")):
        raise ValueError(f"a line has more dots than the limit of {_MOST_DOTS:,}; break it up")
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _known(table: Mapping[str, Any], keys: tuple[str, ...], prefix: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}
    for given, value in table.items():
        key = _spelling(given)
        if prefix and key in Policy._fields:
            raise ValueError(f"{given!r} is under [labels]; move it above that line")
        if key not in keys:
            raise ValueError(f"unknown key {prefix + given!r}; did you mean {nearest(key, keys)}?")
        if key in found:
            raise ValueError(f"{prefix + key} is set twice")
        found[key] = value
    return found


def _spelling(word: str) -> str:
    return "_".join(word.lower().replace("-", " ").replace(":", " ").split())
