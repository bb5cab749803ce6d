"""Which of a project's files a shell command runs as scripts. It reads, and runs nothing."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, pairwise

_INTERPRETER = (
    r"(ba|da|z|k|fi)?sh|source|\.|python[\d.]*|pypy3?|node|tsx|ts-node|ruby|perl|php|pwsh"
    r"|lua[\d.]*|luajit|Rscript|julia|elixir|bats|\$\{?[A-Z_]*(PY|NODE|SH)[A-Z_0-9]*(:?-.*)?\}?"
)
_WRAPPER = r"env|time|timeout|nice|exec|command|xvfb-run|npx|bunx|coverage|!|if|then|else|do|\{"
_RUNS_IN_ITS_ENVIRONMENT = r"uv|poetry|pipenv|pdm|hatch|rye|pnpm|yarn|npm|bundle|bun|deno"
_SHELL_SCRIPT = r"\.(ba|z)?sh$"
_NAMED_FOR_TESTS = r"(?i)(?<![a-z])(run|py|unit)?(tests?|checks?|ci)(?![a-z])"
_RUNS_RECIPES = r"make|\$MAKE|npm|pnpm|yarn|bun"
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--dir", "--cwd")
_MOST_FOLLOWED = 200


def scripts_behind(commands: Iterable[str], read: Callable[[str], str]) -> set[str]:
    """Those that the commands run, and the test scripts that lie behind them.

    `make test` may call a script that runs the tests, or the very program that is under test.
    So of the files behind a target or a script, only those named for tests count.
    """
    todo = list(commands)
    found = {script for command in todo for script in _scripts_run_by(command)}
    seen = set(todo)
    while todo and len(seen) < _MOST_FOLLOWED:
        command = todo.pop()
        scripts = set(_scripts_run_by(command))
        found |= {script for script in scripts if re.search(_NAMED_FOR_TESTS, script)}
        texts = ((script, read(script)) for script in scripts & found)
        shell = [text for script, text in texts if _is_shell(script, text)]
        new = {*shell, *_recipes(command, read)} - seen
        todo += new
        seen |= new
    return found


def _is_shell(path: str, text: str) -> bool:
    return bool(re.search(_SHELL_SCRIPT, path) or re.match(r"#!.*\b(ba|da|z)?sh\b", text))


def _recipes(command: str, read: Callable[[str], str]) -> Iterator[str]:
    """The commands behind `make TARGET` and `npm run SCRIPT`, each from the project's root."""
    for folder, words in _with_folders(command):
        words = list(dropwhile(lambda word: not re.fullmatch(_RUNS_RECIPES, word), words))
        for option, value in pairwise(words):
            if option in _FOLDER_OPTIONS:
                folder = _joined(folder, value)
        names = [word for word in words[1:] if not word.startswith("-")]
        if words[:1] in (["make"], ["$MAKE"]):
            recipes = _make_recipes(read(_joined(folder, "Makefile")), names)
        else:
            recipes = _npm_scripts(read(_joined(folder, "package.json")) if names else "", names)
        yield from (f"cd {shlex.quote(folder)}; {recipe}" for recipe in recipes)


def _make_recipes(makefile: str, targets: list[str]) -> Iterator[str]:
    """Each line of one has a shell of its own."""
    makefile = makefile.replace("\r\n", "\n").replace("\\\n", " ")
    for target in targets:
        rule = rf"(?m)^{re.escape(target)} *:(?!=)(.*)\n((?:\t.*\n?)*)"
        for needs, recipe in re.findall(rule, makefile):
            yield from (line.lstrip("\t@+-") for line in recipe.splitlines())
            yield f"make {needs}"


def _npm_scripts(manifest: str, names: list[str]) -> Iterator[str]:
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        scripts = json.loads(manifest.removeprefix("\ufeff"))["scripts"]
        yield from (str(scripts[name]) for name in names if name in scripts)


def _scripts_run_by(command: str) -> Iterator[str]:
    for folder, words in _with_folders(command):
        if words := _without_wrappers(words):
            yield from (_joined(folder, script) for script in _scripts_of(words[0], words[1:]))


def _with_folders(command: str) -> Iterator[tuple[str, list[str]]]:
    """Each simple command, with the folder that it runs in. A `cd` ends with its subshell."""
    folders, words = ["."], list[str]()
    for token in (*_tokens(command), ";"):
        if token.strip("();|&\n") or not token:
            words.append(token)
            continue
        if (plain := _without_wrappers(words))[:1] == ["cd"] and plain[1:]:
            folders[-1] = _joined(folders[-1], plain[1])
        elif words:
            yield folders[-1], words
        words = []
        for mark in token:
            if mark == "(":
                folders.append(folders[-1])
            elif mark == ")" and folders[1:]:
                folders.pop()


def _tokens(command: str) -> list[str]:
    command = re.sub(r"(?m)^\s*#.*", "", command.replace("\\\n", " "))
    lexer = shlex.shlex(command, posix=True, punctuation_chars="();|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        return list(lexer)
    except ValueError:  # an open quote, as in a comment or a here-document
        return re.findall(r"[();|&\n]|[^\s();|&]+", command)


def _joined(folder: str, path: str) -> str:
    path = re.sub(r"^\$(PWD|\{PWD\}|\(pwd\))/", "", path).partition(">")[0]
    return posixpath.normpath(posixpath.join(folder, path))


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
            yield from _scripts_run_by(word)
            return
        if not is_shell and previous == "-m":  # a file of that name would run in its place
            yield from (word.replace(".", "/") + end for end in (".py", "/__main__.py"))
            return
        if not is_shell and word in ("-c", "-e", "--eval"):
            return
        takes_value = re.fullmatch(r"-\w*o" if is_shell else r"-[WXr]|--(require|import)", previous)
        if not (word.startswith("-") or takes_value):
            yield word.removeprefix("<")
            return
