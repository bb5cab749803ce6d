"""Reads a TOML file of settings into a model, and says plainly what is wrong with it."""

import tomllib
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, TypeVar

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field

from hidratador.core.errors import nearest
from hidratador.text.words import normalise

MAX_CHARACTERS = 100_000
_MOST_DOTS = 200  # the time to read a dotted key grows with the square of its length


class Table(pydantic.BaseModel):
    """Takes its keys in any letter case and with any separator, and refuses all others."""

    outer_keys: ClassVar[tuple[str, ...]] = ()  # those that belong above this table's heading

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known(cls, table: object) -> dict[str, object]:
        if not isinstance(table, dict):
            raise ValueError("it must be a table")
        found: dict[str, object] = {}
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for given, value in table.items():
            key = spelling(given)
            if key not in keys and key in cls.outer_keys:
                raise ValueError(f"{given!r} is under this heading; move it above that line")
            if key not in keys:
                raise ValueError(f"unknown key {given[:40]!r}; did you mean {nearest(key, keys)}?")
            if key in found:
                raise ValueError(f"{key} is set twice")
            found[key] = value
        return found


T = TypeVar("T", bound=Table)


def read_toml(model: type[T], text: str) -> T:
    """Raises ValueError. Its own messages repeat no value, as one may be a pasted key."""
    try:
        return model.model_validate(_parsed(text))
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = (f" {step + 1}" if isinstance(step, int) else f": {step}" for step in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        raise ValueError(f"{''.join(place)}: {cause}".removeprefix(": ")) from None


def words(pattern: str, tidy: Callable[[str], str]) -> Any:
    """The type of a list of words, which may also be written as one string."""

    def listed(value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    item = Annotated[str, Field(pattern=pattern), AfterValidator(tidy)]
    return Annotated[tuple[item, ...], BeforeValidator(listed)]


def spelling(word: str) -> str:
    """A key may also be written like a label, with a colon."""
    return normalise(word.replace(":", " "))


def _parsed(text: str) -> dict[str, object]:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"it has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}")
    if any(line.count(".") > _MOST_DOTS for line in text.split("\n")):
        raise ValueError(f"a line has more dots than the limit of {_MOST_DOTS:,}; break it up")
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
