"""Checks what a caller passed. The command line leaves all of it to these."""

import math
import os
import sys
from collections.abc import Iterable, Sequence

from hidratador.core.errors import ValidationError
from hidratador.text.words import normalise

TaskId = str | int
Path = str | os.PathLike[str]
MAX_FILE_CHARACTERS = 1_000_000
_HINT = "`hidratador COMMAND --help` describes each option."


def text(name: str, value: object, numbers: bool = False) -> str:
    if numbers and isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    if not isinstance(value, str):
        raise _invalid(name, f"it must be text, not {type(value).__name__}")
    try:
        value.encode()
    except UnicodeError:
        raise _invalid(name, "it is not valid UTF-8 text") from None
    return value


def filled(name: str, value: object) -> str:
    if not (given := text(name, value)).strip():
        raise _invalid(name, "it is empty")
    return given


def texts(name: str, values: object) -> tuple[str, ...]:
    """One text stands for a list of one, never for its letters."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        values = [values]
    plain = (os.fspath(value) if isinstance(value, os.PathLike) else value for value in values)
    return tuple(text(name, value, numbers=True) for value in plain)


def path(name: str, value: object) -> str:
    given = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(given, str) or not given or "\0" in given:
        raise _invalid(name, "it must be a path")
    return given


def whole(name: str, value: object, least: int, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        span = f"from {least:,}" + (f" to {most:,}" if most < math.inf else " up")
        raise _invalid(name, f"it must be a whole number {span}")
    return value


def seconds(name: str, value: object, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= most:
        limit = f", up to {most:,}" if most < math.inf else ""
        raise _invalid(name, f"it must be a number of seconds above 0{limit}")
    return value


def micro_dollars(name: str, value: object) -> int:
    from hidratador.core.spend import as_micro_dollars

    if (amount := as_micro_dollars(value)) is None:
        raise _invalid(name, f"{value!r:.100} is no amount of US dollars, such as 1.25")
    return amount


def word(name: str, value: object, choices: Sequence[str], **synonyms: str) -> str:
    """One of some words, in any letter case and with any separator."""
    spelling = normalise(text(name, value))
    known = {choice.lower(): choice for choice in choices} | synonyms
    if spelling not in known:
        raise _invalid(name, f"{value!r:.100} is not one of {', '.join(choices)}")
    return known[spelling]


def text_or_file(given: str | None, file: Path | None, options: str) -> str:
    """The text of one of two options, such as "--body or --body-file". "-" is standard input."""
    if (given is None) == (file is None):
        raise ValidationError(f"Give one of {options}.", _HINT)
    if file is None:
        return text("text", given)
    name = path("file", file)
    try:
        source = sys.stdin.fileno() if name == "-" else name
        with open(source, encoding="utf-8-sig", closefd=name != "-") as opened:
            content = opened.read(MAX_FILE_CHARACTERS + 1)
    except OSError as error:
        raise ValidationError(f"cannot read {name}: {error.strerror}", "Check the path.") from None
    except UnicodeError:
        content = "\0"
    if "\0" in content:
        raise ValidationError(f"{name} is binary, or not UTF-8 text", "Save it as UTF-8 text.")
    if len(content) > MAX_FILE_CHARACTERS:
        raise ValidationError(f"{name} is too large to post", "Shorten it, or link to it.")
    return content


def _invalid(name: str, why: str) -> ValidationError:
    return ValidationError(f"invalid {name}: {why}", _HINT)
