"""A project's files as a fresh checkout will have them, and the commands chosen for it."""

import re
import subprocess
import tomllib
from configparser import ConfigParser, Error
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple


class Toolchain(NamedTuple):
    """The commands for one language of a project."""

    setup: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    pre_commit: str = ""  # how to run it, if this toolchain provides it


class ProjectFiles:
    """What git ignores does not count, such as a library's local lock file."""

    def __init__(self, root: str) -> None:
        self.root = Path(root)
        command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        listed = subprocess.run(command, cwd=root, capture_output=True, check=False).stdout
        self._paths = set(listed.decode(errors="replace").split("\0"))

    def has(self, *paths: str) -> bool:
        return not self._paths.isdisjoint(paths)

    def matching(self, pattern: str) -> list[str]:
        return sorted(filter(re.compile(pattern).fullmatch, self._paths))

    def text(self, *paths: str) -> str:
        """Of the first of these that it has."""
        for path in filter(self.has, paths):
            if (self.root / path).is_file():
                with suppress(OSError):
                    return (self.root / path).read_text("utf-8-sig", errors="replace")
        return ""

    def toml(self, path: str) -> dict[str, Any]:
        """Empty if it cannot be read: the project's own tools will say why."""
        with suppress(ValueError, RecursionError):
            return tomllib.loads(self.text(path))
        return {}


def ini(text: str) -> dict[str, dict[str, str]]:
    parser = ConfigParser(interpolation=None, strict=False)
    with suppress(Error):
        parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def table(document: object, *keys: str) -> dict[str, Any]:
    """The table under these keys, or an empty one."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}
