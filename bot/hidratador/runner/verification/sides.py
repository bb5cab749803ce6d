"""Which files of a change are tests, or configure their run, and which are the code under test."""

import configparser
import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import translate
from typing import Any

from hidratador.core import scope

_TEST_FOLDERS = {
    *("test", "tests", "__tests__", "__snapshots__", "__mocks__", "__fixtures__", "testdata", "e2e")
}
_TEST_FILES = (
    "test_*.py *_test.py *_test.go conftest.py tests.py tests.rs test.js test.ts *_spec.rb"
    " *.test.* *.spec.* *.snap test-setup.*"
)
_SETTINGS_FILES = (
    "pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py"
    " Makefile makefile GNUmakefile jest.config.* vitest.config.* .mocharc*"
)
# The keys with which each manifest configures the tests. The rest of it builds the code.
_MANIFEST_KEYS = {
    "pyproject.toml": r"tool\.(pytest|tox|nox|coverage|poe|taskipy|pdm\.scripts"
    r"|hatch\.envs\.[^.]+\.(scripts|default-args|extra-args))(\..*)?",
    "setup.cfg": r"(tool:pytest|pytest|nosetests|aliases|tox:tox|testenv.*|coverage:.*)\..*",
    "package.json": r"(scripts|jest|vitest|mocha|ava|tap|nyc|c8)(\..*)?",
}
_INTERPRETER = r"(ba|da|z|k)?sh|source|\.|python[\d.]*|pypy3?|node|tsx|ts-node|ruby|perl|php|pwsh"
_WRAPPER = r"env|time|timeout|nice|exec|command|xvfb-run|npx|bunx|coverage|!|if|then|else|do|\{"
_RUNS_IN_ITS_ENVIRONMENT = r"uv|poetry|pipenv|pdm|hatch|rye|pnpm|yarn|npm|bundle|bun|deno"


def _named(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns.split())))


_is_test_name, _is_settings_name = _named(_TEST_FILES).match, _named(_SETTINGS_FILES).match


class Sides:
    """By the policy's `test_paths` and `verify`."""

    def __init__(self, test_paths: Sequence[str], commands: Iterable[str]) -> None:
        self._test_paths = test_paths
        self._scripts = {script for command in commands for script in scripts_run_by(command)}

    def is_test_file(self, path: str) -> bool:
        *folders, name = path.split("/")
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


def scripts_run_by(command: str) -> Iterator[str]:
    """The paths that a shell command runs as programs, or gives to an interpreter to run."""
    folder = ""
    for words in _simple_commands(command):
        words = _without_wrappers(words)
        if words[:1] == ["cd"] and words[1:]:
            folder = posixpath.join(folder, words[1])
        elif words:
            for script in _scripts_of(words[0], words[1:]):
                yield posixpath.normpath(posixpath.join(folder, script))


def _simple_commands(command: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars="();|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:  # an open quote, as in a comment or a here-document
        tokens = re.findall(r"[();|&\n]|[^\s();|&]+", command)
    words: list[str] = []
    for token in (*tokens, ";"):
        if token.strip("();|&\n"):
            words.append(token)
        elif token:
            yield words
            words = []


def _without_wrappers(words: list[str]) -> list[str]:
    """Drops what only starts the real program, as `CI=1 uv run --locked` does."""
    wrapped = False
    while words:
        name = posixpath.basename(words[0])
        is_argument = wrapped and re.fullmatch(r"-.*|[\d.]+[smh]?|run|exec", words[0])
        is_wrapper = re.fullmatch(rf"{_WRAPPER}|{_RUNS_IN_ITS_ENVIRONMENT}", name)
        if not (is_argument or is_wrapper or re.match(r"\w+=", words[0])):
            break
        words, wrapped = words[1:], wrapped or bool(is_wrapper)
    if not wrapped:
        return words
    # What is left may still begin with an option's value, as in `uv run --group dev python x.py`.
    starts = (n for n, word in enumerate(words[:6]) if re.fullmatch(_INTERPRETER, word))
    start = next(starts, 0)
    if start == 0 and words and re.search(r"\.(py|sh|[cm]?[jt]s|rb)$", words[0]):
        return [f"./{words[0]}", *words[1:]]
    return words[start:] if words[start:] != ["."] else words


def _scripts_of(program: str, arguments: list[str]) -> Iterator[str]:
    name = posixpath.basename(program)
    if "/" in program:
        yield program
    if name == "make" and "-f" in arguments[:-1]:
        yield arguments[arguments.index("-f") + 1]
    if not re.fullmatch(_INTERPRETER, name):
        return
    is_shell = name.endswith("sh")
    for position, word in enumerate(arguments):
        previous = arguments[position - 1] if position else ""
        if is_shell and re.fullmatch(r"-\w*c", previous):
            yield from scripts_run_by(word)
            return
        if not is_shell and word in ("-m", "-c", "-e", "--eval"):
            return
        takes_value = re.fullmatch(r"-\w*o" if is_shell else r"-[WXr]|--(require|import)", previous)
        if not (word.startswith("-") or takes_value):
            yield word.removeprefix("<")
            return
