"""Reads and validates a policy file. Slow to import, so results are cached by content."""

import shlex
import unicodedata
from collections.abc import Callable
from typing import Annotated, Any

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field

from hidratador.core.briefs.values import read_budget, read_cost
from hidratador.core.errors import ValidationError
from hidratador.core.hosts import download_pattern
from hidratador.core.ids import branch_name
from hidratador.core.policy import (
    MAX_LEASE,
    MOST_JOBS,
    MOST_LOG_DAYS,
    MOST_REPAIRS,
    Labels,
    Policy,
    RunPolicy,
)
from hidratador.core.records import FORMAT
from hidratador.core.scope import inside
from hidratador.core.spend import as_micro_dollars
from hidratador.core.state import CATEGORIES, PLAN
from hidratador.core.toml_file import Table, read_toml, spelling, words
from hidratador.core.writes import MAX_BODY
from hidratador.text.markdown import unix_lines

_DEFAULT = Policy()


def _category(text: str) -> str:
    category = spelling(text)
    if category == PLAN:
        raise ValueError("a plan waits for a person, and is never retried by itself")
    if category not in CATEGORIES:
        raise ValueError(f"{text!r} is no failure category; use one of {', '.join(CATEGORIES)}")
    return category


def _method(value: object) -> str:
    if (method := spelling(str(value))) not in ("", "squash", "merge", "rebase"):
        raise ValueError(f'{value!r} is no way to merge; use "squash", "merge" or "rebase"')
    return method


def _budget(value: object) -> int:
    try:
        tokens, cost, _ = read_budget(str(value))
    except ValidationError as error:
        raise ValueError(error.message) from None
    if cost or not tokens:
        raise ValueError("it takes tokens; dollars go in cost_budget")
    return tokens


def _cost(value: object) -> int:
    if isinstance(value, str):
        try:
            return read_cost(value)
        except ValidationError as error:
            raise ValueError(error.message) from None
    if not (cost := as_micro_dollars(value)):
        raise ValueError(f"{value!r} is no amount of dollars above 0; leave it out for no cap")
    return cost


def _download_host(text: str) -> str:
    try:
        download_pattern(text)
    except ValueError as error:
        raise ValueError(f"{text!r:.100}: {error}") from None
    return text.strip()


def _label(name: str) -> str:
    """As it would be typed into GitHub, whatever an editor or a web page did to it."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= 50:
        raise ValueError("a label's name has 1 to 50 characters")
    return name


class _Inner(Table):
    outer_keys = Policy._fields


_label_fields: dict[str, Any] = {
    role: (Annotated[str, AfterValidator(_label)], name)
    for role, name in _DEFAULT.labels._asdict().items()
}
_Labels = pydantic.create_model("_Labels", __base__=_Inner, **_label_fields)
_Categories = words("", _category)
_Paths = words(".", str.strip)
_Hosts = words("", _download_host)
_Bots = words(r"^[\w-]+(\[bot\])?$", lambda name: name.removesuffix("[bot]") + "[bot]")
_Logins = words(r"^@?[\w-]+(/[\w.-]+)?$", lambda name: name.removeprefix("@"))


def _lines(value: object) -> object:
    """One string is one line, spaces and all."""
    lines = [value] if isinstance(value, str) else value
    if isinstance(lines, list) and all(isinstance(line, str) for line in lines):
        if any("\0" in line for line in lines):
            raise ValueError("it holds a NUL character")
        return [unix_lines(line).strip() for line in lines if line.strip()]
    return lines


def _command(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _checked(read: Callable[[str], str]) -> AfterValidator:
    def check(text: str) -> str:
        try:
            return text and read(text)
        except ValidationError as error:
            raise ValueError(error.message) from None

    return AfterValidator(check)


_Lines = Annotated[tuple[str, ...], BeforeValidator(_lines)]


class _Run(_Inner):
    agent: str = ""
    command: Annotated[tuple[str, ...], BeforeValidator(_command)] = ()
    model: str = ""
    jobs: int = Field(default=_DEFAULT.run.jobs, ge=1, le=MOST_JOBS)
    timeout: int = Field(default=_DEFAULT.run.timeout, ge=1, le=10**9)
    base: Annotated[str, _checked(branch_name)] = ""
    setup: _Lines = ()
    verify: _Lines = ()
    copied: Annotated[tuple[Annotated[str, _checked(inside)], ...], BeforeValidator(_lines)] = (
        Field(default=(), alias="copy")  # a model has a method of that name
    )
    repairs: int = Field(default=_DEFAULT.run.repairs, ge=0, le=MOST_REPAIRS)
    logs: int = Field(default=_DEFAULT.run.logs, ge=0, le=MOST_LOG_DAYS, strict=True)
    test_paths: _Paths = ()  # type: ignore[valid-type]
    reviewer: Annotated[tuple[str, ...], BeforeValidator(_command)] = ()
    reviewer_model: str = ""
    download_hosts: _Hosts = ()  # type: ignore[valid-type]


class _File(Table):
    format: int = Field(default=_DEFAULT.format, ge=1, le=FORMAT)
    token_budget: Annotated[int, BeforeValidator(_budget)] = _DEFAULT.token_budget
    max_bytes: int = Field(default=_DEFAULT.max_bytes, ge=500, le=MAX_BODY)
    lease: int = Field(default=_DEFAULT.lease, ge=1, le=MAX_LEASE, strict=True)
    self_accept: bool = _DEFAULT.self_accept
    auto_retry: _Categories = ()  # type: ignore[valid-type]
    shared_paths: _Paths = ()  # type: ignore[valid-type]
    trusted_bots: _Bots = _DEFAULT.trusted_bots  # type: ignore[valid-type]
    notify: _Logins = ()  # type: ignore[valid-type]
    protected_paths: _Paths = _DEFAULT.protected_paths  # type: ignore[valid-type]
    revisions: int = Field(default=_DEFAULT.revisions, ge=0, le=100, strict=True)
    review_bots: _Bots = ()  # type: ignore[valid-type]
    merge: Annotated[str, BeforeValidator(_method)] = ""
    up_to_date: bool = _DEFAULT.up_to_date
    cost_budget: Annotated[int | None, BeforeValidator(_cost)] = None
    daily_cost: Annotated[int | None, BeforeValidator(_cost)] = None
    run: _Run = _Run()
    labels: _Labels = _Labels()  # type: ignore[valid-type]

    @pydantic.model_validator(mode="before")
    @classmethod
    def _not_newer(cls, table: dict[str, object]) -> dict[str, object]:
        """Comes first, since a later release's policy may have any keys."""
        if isinstance(wanted := table.get("format"), int) and wanted > FORMAT:
            raise ValueError(f"it asks for format {wanted}; upgrade Hidratador, which has {FORMAT}")
        return table


def read_policy(text: str, where: str) -> Policy:
    try:
        file = read_toml(_File, text)
        labels = Labels(**dict(file.labels))
        if len({name.lower() for name in labels}) < len(labels):
            raise ValueError("two of [labels] have the same name")
        if file.run.agent and file.run.command:
            raise ValueError("[run] has both an agent and a command; keep one")
    except ValueError as error:
        hint = f"Correct {where}; nothing is written until it can be read."
        raise ValidationError(f"{where}: {error}", hint) from None
    return Policy(**dict(file))._replace(
        labels=labels, run=RunPolicy(**file.run.model_dump(by_alias=True))
    )
