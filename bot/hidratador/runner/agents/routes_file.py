"""Reads and validates a routes file. It is slow to import, and most runs have none."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from hidratador.core.errors import ValidationError
from hidratador.core.toml_file import MAX_CHARACTERS, Table, read_toml
from hidratador.runner.agents.credentials import is_github_secret
from hidratador.runner.agents.routes import Route, is_model_name

EXAMPLE = (
    'Each rung is a [[rungs]] table: endpoint = "https://…", models = ["…"], '
    'and optionally key_env = "NAME_OF_A_VARIABLE".'
)


def _endpoint(text: str) -> str:
    text = text.strip()
    plain = re.fullmatch(r"(?i)https?://[!-~]{1,200}", text) and not re.search("[?#]", text)
    if not plain or not urlsplit(text).hostname or "@" in urlsplit(text).netloc:
        raise ValueError("it must be an http(s) endpoint with no credentials or query")
    return text


def _models(value: object) -> list[str]:
    names = [value] if isinstance(value, str) else value
    if not names or not isinstance(names, list) or not all(map(is_model_name, names)):
        raise ValueError("it must be a list of model names")
    return [name.strip() for name in names]


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError("it must be a variable's name, not its value")
    if is_github_secret(name):
        raise ValueError("it is a GitHub token, which no agent gets")
    return name


class _Rung(Table):
    endpoint: Annotated[str, AfterValidator(_endpoint)]
    models: Annotated[list[str], BeforeValidator(_models)]
    key_env: Annotated[str, AfterValidator(_variable)] | None = None


class _Rungs(Table):
    rungs: list[_Rung] = Field(min_length=1)


def read_routes(path: str) -> tuple[Route, ...]:
    """Every model of every rung, in order."""
    try:
        with open(path, encoding="utf-8") as file:
            rungs = read_toml(_Rungs, file.read(MAX_CHARACTERS + 1)).rungs
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ValidationError(f"cannot use the routes in {path}: {cause}", EXAMPLE) from None
    routes = (Route(rung.endpoint, model, rung.key_env) for rung in rungs for model in rung.models)
    return tuple(dict.fromkeys(routes))
