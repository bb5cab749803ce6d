"""Which files of a change are tests, or configure their run, and which are the code under test."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import translate
from typing import Any

from hidratador.core import scope
from hidratador.runner.verification.scripts import scripts_behind

_TEST_FOLDERS = {
    *("test", "tests", "__tests__", "__snapshots__", "__mocks__", "__fixtures__", "testdata", "e2e")
}
_TEST_FILES = (
    "test_*.py *_test.py *_test.go conftest.py tests.py tests.rs test.js test.ts *_spec.rb"
    " *.test.* *.spec.* *.snap test-setup.*"
)
_SETTINGS_FILES = (
    "pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py"
    " Makefile makefile GNUmakefile justfile Justfile .npmrc"
    " jest.config.* vitest.config.* .mocharc*"
)
# The keys with which each manifest configures the tests. The rest of it builds the code.
_MANIFEST_KEYS = {
    "pyproject.toml": r"tool\.(pytest|tox|nox|coverage|poe|taskipy|pdm\.scripts"
    r"|hatch\.envs\.[^.]+\.(scripts|default-args|extra-args))(\..*)?",
    "setup.cfg": r"(tool:pytest|pytest|nosetests|aliases|tox:tox|testenv.*|coverage:.*)\..*",
    "package.json": r"(scripts|jest|vitest|mocha|ava|tap|nyc|c8)(\..*)?",
}


def _named(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns.split())))


_is_test_name, _is_settings_name = _named(_TEST_FILES).match, _named(_SETTINGS_FILES).match


class Sides:
    """By the policy's `test_paths` and `verify`."""

    def __init__(
        self, test_paths: Sequence[str], commands: Iterable[str], read: Callable[[str], str]
    ) -> None:
        """`read` gives the text of one of the base's files."""
        self._test_paths, self._scripts = test_paths, scripts_behind(commands, read)

    def is_test_file(self, path: str, may_be_folder: bool = False) -> bool:
        """A submodule or a link may stand for a whole folder of tests."""
        *folders, name = path.split("/")
        if may_be_folder:
            folders.append(name)
        return (
            not _TEST_FOLDERS.isdisjoint(folder.lower() for folder in folders)
            or folders[:1] == ["spec"]
            or bool(_is_test_name(name))
            or scope.matches(self._test_paths, path)
        )

    def is_test_side(self, path: str) -> bool:
        """A manifest is left to `manifest_changes`."""
        is_settings = _is_settings_name(posixpath.basename(path))
        return self.is_test_file(path) or bool(is_settings) or path in self._scripts


def is_manifest(path: str) -> bool:
    return posixpath.basename(path) in _MANIFEST_KEYS


def manifest_changes(path: str, old: str, new: str) -> tuple[bool, bool]:
    """Whether its test settings changed, and whether anything else in it did."""
    name = posixpath.basename(path)
    try:
        before, after = (dict(_flattened(_parsed(name, text))) for text in (old, new))
    except (ValueError, RecursionError, configparser.Error):
        return True, True
    changed = [key for key in before.keys() | after.keys() if before.get(key) != after.get(key)]
    is_test_setting = [bool(re.fullmatch(_MANIFEST_KEYS[name], key)) for key in changed]
    return any(is_test_setting), not all(is_test_setting)


def _parsed(name: str, text: str) -> object:
    text = text.removeprefix("\ufeff")
    if name == "package.json":
        return json.loads(text or "{}")
    if name == "pyproject.toml":
        return tomllib.loads(text)
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


def _flattened(value: Any, prefix: str = "") -> Iterator[tuple[str, object]]:
    if not isinstance(value, dict):
        yield prefix, value
        return
    for key, item in value.items():
        yield from _flattened(item, f"{prefix}.{key}" if prefix else key)
