"""The routes file: which models to try, in which order, and with which key."""

import re
import tomllib
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from hidratador.core.errors import ValidationError, nearest
from hidratador.runner.confine.environment import is_github_secret

KEYS = ("endpoint", "models", "key_env")
MAX_BYTES = 1 << 20
EXAMPLE = (
    'Each rung is a [[rungs]] table: endpoint = "https://…", models = ["…"], '
    'and optionally key_env = "NAME_OF_A_VARIABLE".'
)


class Route(NamedTuple):
    """With no endpoint, the agent uses its own login."""

    endpoint: str | None = None
    model: str | None = None
    key_env: str | None = None


def read_routes(path: Path) -> tuple[Route, ...]:
    """Every model of every rung, in order."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError("it is larger than 1 MiB")
        document = tomllib.loads(data.decode("utf-8-sig"))
        _check_keys(document, ("rungs",))
        rungs = document.get("rungs")
        if not rungs or not isinstance(rungs, list):
            raise ValueError("it has no [[rungs]]")
        routes = [route for number, rung in enumerate(rungs, 1) for route in _rung(number, rung)]
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ValidationError(f"cannot use the routes in {path}: {cause}", EXAMPLE) from None
    return tuple(dict.fromkeys(routes))


def _rung(number: int, rung: object) -> list[Route]:
    """Its messages repeat no value, as a key may have been pasted into any of them."""
    if not isinstance(rung, dict):
        raise ValueError(f"rung {number} is not a table")
    _check_keys(rung, KEYS)
    endpoint, models, key_env = (rung.get(key) for key in KEYS)
    if not isinstance(endpoint, str) or not _is_plain_url(endpoint.strip()):
        raise ValueError(f"rung {number} needs an http(s) endpoint with no credentials or query")
    models = [models] if isinstance(models, str) else models
    if not models or not isinstance(models, list) or not all(map(is_model_name, models)):
        raise ValueError(f"rung {number} needs a list of model names")
    if key_env is not None:
        if not isinstance(key_env, str) or not re.fullmatch(r"[A-Za-z_]\w*", key_env, re.ASCII):
            raise ValueError(f"key_env of rung {number} must be a variable's name, not its value")
        if is_github_secret(key_env):
            raise ValueError(f"key_env of rung {number} is a GitHub token, which no agent gets")
    return [Route(endpoint.strip(), model.strip(), key_env) for model in models]


def is_model_name(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r"[\w@][ -~]{0,199}", name.strip()))


def _is_plain_url(text: str) -> bool:
    plain = re.fullmatch(r"https?://[!-~]{1,200}", text, re.IGNORECASE)
    if not plain or "?" in text or "#" in text:
        return False
    url = urlsplit(text)
    return bool(url.hostname) and "@" not in url.netloc


def _check_keys(table: dict[str, object], known: tuple[str, ...]) -> None:
    for key in table.keys() - set(known):
        raise ValueError(f"unknown key {key[:40]!r}; did you mean {nearest(key, known)!r}?")
