"""A route to a model, and whether its endpoint serves that model."""

import re
from http.client import HTTPException
from typing import NamedTuple
from urllib.parse import urlencode
from urllib.request import HTTPRedirectHandler, Request, build_opener

from hidratador.core.codec import JSON
from hidratador.runner.agents.report import parse, table, text

TIMEOUT = 10
MAX_BYTES = 16 << 20
MAX_PAGES = 50


class Route(NamedTuple):
    """With no endpoint, the agent uses its own login."""

    endpoint: str | None = None
    model: str | None = None
    key_env: str | None = None


def is_model_name(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r"[\w@][ -~]{0,199}", name.strip()))


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would carry the key to another host."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def list_models(endpoint: str, key: str) -> frozenset[str] | None:
    """None if the endpoint gives no whole list, for whatever reason."""
    base = endpoint.rstrip("/")
    for path in ("/models",) if base.endswith("/v1") else ("/v1/models", "/models"):
        if (models := _read_pages(base + path, key)) is not None:
            return models
    return None


def serves(models: frozenset[str] | None, model: str | None) -> bool:
    """An endpoint with no list is taken at its word."""
    # Lists spell out what an alias leaves off.
    alias = re.compile(rf"(models/)?{re.escape(str(model))}(-[0-9]{{8}}|:latest)?")
    return models is None or any(map(alias.fullmatch, models))


def _read_pages(url: str, key: str) -> frozenset[str] | None:
    models: set[str] = set()
    query = ""
    for _ in range(MAX_PAGES):
        page = _get(url + query, key)
        if not isinstance(page.get("data"), list):
            return None
        models.update(text(table(entry).get("id")) for entry in page["data"])
        if not page.get("has_more"):
            return None if "" in models else frozenset(models)  # entries of an unknown shape
        query = "?" + urlencode({"after_id": text(page.get("last_id"))}, errors="replace")
    return None


def _get(url: str, key: str) -> JSON:
    headers = {"anthropic-version": "2023-06-01", "User-Agent": "hidratador"}
    if key:
        headers |= {"Authorization": f"Bearer {key}", "x-api-key": key}
    try:
        request = Request(url, headers=headers)
        with build_opener(_NoRedirects).open(request, timeout=TIMEOUT) as response:
            return parse(response.read(MAX_BYTES))
    except (OSError, HTTPException, ValueError):
        return {}
