"""Chooses a new policy's `setup` and `verify` commands from what the repository shows."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hidratador.api.checkout import read_text
from hidratador.core.errors import ValidationError


class Tooling(NamedTuple):
    setup: tuple[str, ...] = ()
    verify: tuple[str, ...] = ()


def detect(root: str) -> Tooling:
    found = [*_python(root), *_node(root)]
    if _has(root, "Cargo.toml"):
        found.append(Tooling(("cargo fetch",), ("cargo test",)))
    if _has(root, "go.mod"):
        found.append(Tooling(("go mod download",), ("go test ./...",)))
    setup = [command for each in found for command in each.setup]
    verify = [command for each in found for command in each.verify]
    makefile = _text(root, "GNUmakefile") or _text(root, "Makefile") or _text(root, "makefile")
    if not verify and re.search(r"(?m)^(?:[\w.-]+ )*test(?: [\w.-]+)* *:(?!=)", makefile):
        verify.append("make test")
    if _has(root, ".pre-commit-config.yaml"):
        runner = "uvx " if _has(root, "uv.lock") else ""
        # An agent need not have added its new files to git.
        files = "git ls-files -z --cached --others --exclude-standard"
        verify.append(f"{files} | xargs -0 {runner}pre-commit run --files")
    return Tooling(tuple(setup), tuple(verify))


def _python(root: str) -> Iterator[Tooling]:
    project = _text(root, "pyproject.toml")
    uses_pytest = "pytest" in project or _has(
        root, "pytest.ini", "conftest.py", "tests/conftest.py"
    )
    if _has(root, "poetry.lock") or ("[tool.poetry" in project and not _has(root, "uv.lock")):
        install, run = "poetry install --no-interaction", "poetry run"
    elif _has(root, "uv.lock") or re.search(r"(?m)^\[(tool\.uv|dependency-groups)\b", project):
        install, run = " ".join(["uv sync", *_pytest_source(project)]), "uv run --no-sync"
    else:
        return
    tests = next((folder for folder in ("tests", "test") if _has(root, folder)), "")
    unittest = (f"{run} python -m unittest discover -s {tests}",) if tests else ()
    yield Tooling((install,), (f"{run} pytest -q",) if uses_pytest else unittest)


def _pytest_source(project: str) -> list[str]:
    """The option that installs pytest, if it is in a group or an extra that is no default."""
    with suppress(ValueError, AttributeError):
        document = tomllib.loads(project)
        groups = document.get("dependency-groups", {})
        extras = document.get("project", {}).get("optional-dependencies", {})
        for flag, lists in (("--group", groups), ("--extra", extras)):
            names = [name for name in lists if re.search(r"'pytest\b", str(lists[name]))]
            if flag == "--group" and "dev" in names:
                return []
            if names and re.fullmatch(r"[\w.-]+", names[0]):
                return [flag, names[0]]
    return []


def _node(root: str) -> Iterator[Tooling]:
    if not (text := _text(root, "package.json")):
        return
    test = ""
    with suppress(ValueError, AttributeError, RecursionError):
        test = str(json.loads(text).get("scripts", {}).get("test", ""))
    if _has(root, "pnpm-lock.yaml"):
        tool, install = "pnpm", "pnpm install --frozen-lockfile"
    elif _has(root, "yarn.lock"):
        tool, install = "yarn", "yarn install --frozen-lockfile"
    else:
        tool, install = "npm", "npm ci" if _has(root, "package-lock.json") else "npm install"
    # CI keeps test runners from watching for changes. npm's own placeholder always fails.
    has_tests = test and "no test specified" not in test
    yield Tooling((install,), (f"CI=true {tool} test",) if has_tests else ())


def _has(root: str, *paths: str) -> bool:
    return any(Path(root, path).exists() for path in paths)


def _text(root: str, path: str) -> str:
    with suppress(ValidationError):
        return read_text(root, path) or ""
    return ""
