"""A Scope: a list of paths and plain names, or prose with paths in it."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from hidratador.core.briefs.decoration import Reading, entries, excerpt, is_bold, split_remark
from hidratador.core.errors import ValidationError
from hidratador.core.scope import normalise
from hidratador.text.markdown import blocks

MAX_KEY_LENGTH = 256

_WORD = r"""`[^`]++`|"[^"]++"|[,;|\uff0c\u3001]|(?:\{[^{}\s]*+\}|[^\s,;|`\uff0c\u3001])++"""
_SIMPLE_PATH = r"[\w/.-]++"
_SEPARATORS = frozenset([*",;|&+\uff0c\u3001", "and", "or"])
_EXCLUSIONS = frozenset(
    ["not", "don't", "don\u2019t", "never", "except", "excluding", "without", "avoid", "see"]
)
_NO_NAMES = frozenset(["etc", "tbd", "todo", "unknown", "all", "everything", "anything", "only"])
_NO_PATHS = (
    r"(?i:and/or|either/or|read/write|input/output|client/server|yes/no|on/off|w/o?|n/a|e\.g|i\.e"
    r"|(?:node|next|vue|react)\.js|ci/cd|ui/ux|i/o|a/b)|[0-9/.]++|/\w++"
)
_FILE = r"\.[^\W\d][\w.-]*+|[\w@+-]++(?:\.[\w-]++)*\.[^\W\d]\w{0,9}"
_DOMAIN = r"(?i)[\w.-]+\.(?:com|org|net|io|dev|ai|app)(?:/|$)"
_USUAL_FOLDERS = ("src/", "lib/", "test/", "tests/", "docs/")
_FILLERS = ("only", "just")
_CAPTION_WORDS = 4
_BARE_FILES = frozenset(["Makefile", "Dockerfile", "Gemfile", "README", "LICENSE", "CODEOWNERS"])


def is_list(text: str) -> bool:
    """Whether every line holds only paths or names, with at most a caption or a remark."""
    if re.search(r"(?im)^\s*+(?:```|~~~)[`~]*+ ?(?!(?:te?xt|plain\w*|sh|bash)\b)\w", text):
        return False  # code in some language
    lines = ((line, entry) for line in text.splitlines() for entry in entries(line))
    return all(_is_caption(line, entry) or _is_list_line(entry) for line, entry in lines)


def scope_paths(text: str) -> Iterator[str]:
    """The paths and names in a Scope that is a list."""
    return (path for entry in _included(text.splitlines()) for path in scope_line(entry).values)


def prose_paths(text: str) -> Iterator[str]:
    """Only what can hardly be anything but a path: sentences are full of slashes and dots."""
    code = {
        row
        for token in blocks(text)
        if token.map and token.type in ("fence", "code_block")
        for row in range(*token.map)
    }
    for entry in _included([line for row, line in enumerate(text.split("\n")) if row not in code]):
        for word in filter(_is_path_in_prose, _kept(_words(_unlinked(entry)), set())):
            with suppress(ValidationError):  # a sentence may well speak of another place
                yield from _reserved([word])


def _included(source: list[str]) -> Iterator[str]:
    """What each line says, but for captions and a list under `Out of scope:`."""
    lines = [(line, "".join(entries(line))) for line in source]
    last = max((row for row, (_, entry) in enumerate(lines) if entry), default=0)
    excluding, listed = False, False
    for row, (line, entry) in enumerate(lines):
        if not entry:
            excluding = excluding and not listed
        elif row < last and _is_caption(line, entry):
            excluding, listed = any(map(_is_exclusion, _words(entry))), False
        else:
            listed = True
            yield from () if excluding else [entry]


def _is_list_line(line: str) -> bool:
    def only_names(text: str) -> bool:
        items = _items([word for word in _words(text) if word.lower().strip(".") not in _FILLERS])
        return all(_is_name(i[0]) if len(i) == 1 else all(map(_is_path, i)) for i in items)

    value, remark = split_remark(line := _unlinked(line))
    caption, colon, rest = line.partition(":")
    captioned = colon and len(caption.split()) <= _CAPTION_WORDS
    if captioned and any(map(_is_path, _words(listed := split_remark(rest.lstrip("* "))[0]))):
        return only_names(listed) or (only_names(value) and _is_path(value))
    return only_names(value) and bool(value or not remark)


def _is_path_in_prose(word: str) -> bool:
    path = _unwrapped(word)
    if re.match(_DOMAIN, path) or "(" in path.rpartition("/")[2]:
        return False
    has_extension = re.fullmatch(_FILE, re.split(r"[/\\]", path)[-1])
    quoted = word.startswith("`") and "/" in path
    marked = "*" in path or path.endswith("/") or path.removeprefix("./").startswith(_USUAL_FOLDERS)
    return bool(has_extension or quoted or marked)


def _unlinked(line: str) -> str:
    """A link names its text."""
    return re.sub(r"\[([^\[\]]++)\]\([^()\s]*+\)", r"\1", line)


@lru_cache(maxsize=1024)  # a line is read to find its section's end, its paths and its remarks
def scope_line(line: str) -> Reading[str]:
    if re.fullmatch(_SIMPLE_PATH, line) and _is_path(line):
        return Reading(_reserved([line]), True)
    line = _unlinked(line)
    words = _words(line)
    value, remark = split_remark(line)
    items = _items(_words(value))
    # A plain name counts in a list, but not between two commas of a sentence, or as a caption.
    lone = [item[0] for item in items if len(item) == 1]
    listed = len(lone) == len(items) or any(map(_is_path, lone))
    caption = remark.startswith(":") and (not value.islower() or any(map(_is_path, _words(remark))))
    if not listed or caption or line.endswith(":") or line.startswith("|"):
        lone = []
    if all(word.startswith("/") for word in words):
        lone = words
    found = _kept(words, set(filter(_is_name, lone)))
    return Reading(_reserved(found), len(found) == sum(map(len, _items(words))))


def _is_caption(line: str, entry: str) -> bool:
    titled = is_bold(line) or line.startswith("#") or entry.rstrip("*").endswith(":")
    return titled and not any(map(_is_path, _words(entry)))


def _words(text: str) -> list[str]:
    text = re.sub(r"(?<=`)\.(?!\S)", ";", text)  # a full stop, not the root directory
    return re.findall(_WORD, re.sub(r"(?i)\bout[ -]of[ -]scope\b|^out:", "not", text))


def _is_exclusion(word: str) -> bool:
    return word.strip("(*_:").lower() in _EXCLUSIONS


def _items(words: list[str]) -> list[list[str]]:
    """The words between the separators."""
    items: list[list[str]] = [[]]
    for word in words:
        if word.lower() in _SEPARATORS:
            items.append([])
        elif word.strip(".*_[]") or word in (".", "*", "**", ".."):
            items[-1].append(word)
    return [item for item in items if item]


def _kept(words: list[str], names: set[str]) -> list[str]:
    """The paths and the given names, except from `not` or `except` to the end of that clause."""
    kept, excluding = [], False
    for word in words:
        if _is_exclusion(word):
            excluding = True
        elif not excluding and (word in names or word.removesuffix(":") in names or _is_path(word)):
            kept.append(word)
        if word.endswith((".", ";", ")")) or word.lower() in ("but", "only", "just"):
            excluding = False
    return kept


def _unwrapped(word: str) -> str:
    """A word without the quotes, emphasis and punctuation around it."""
    if _is_quoted(word):
        return word[1:-1].strip()
    if word in (".", "..") or word.endswith(("/.", "/..")):
        return word
    if word.isalnum():
        return word
    if "/" in word and "\\" in word:
        word = re.sub(r"\\([_*\[\]])", r"\1", word)
    word = word.lstrip("\"'\u201c\u2018<").rstrip("\"'\u201d\u2019>.:!?")
    if not re.search(r"\)/", word):
        word = word.lstrip("(")
    if "(" not in word:
        word = word.rstrip(").")
    if match := re.fullmatch(r"(\*\*?|_(?!_))([\w.].*)\1", word):
        word = match[2]
    if word.count("[") != word.count("]") or re.fullmatch(r"\[[^\[\]]*+\]", word):
        word = word.strip("[]\"'")
    return re.sub(r"(?::|#L)[0-9]{1,6}(?:[-:]L?[0-9]{1,6})?$", "", word)


def _is_quoted(word: str) -> bool:
    return len(word) > 2 and word[0] == word[-1] and word[0] in '`"'


def _is_path(word: str) -> bool:
    if word.isalpha():
        return word in _BARE_FILES
    path = _unwrapped(word)
    if "://" in path or path.startswith("!") or re.fullmatch(_NO_PATHS, path):
        return False
    if " " in path and not re.match(r"[^ /\\]*+[/\\]", path):
        return False  # a command or a phrase, such as `GET /healthz`
    if "/" in path or "\\" in path or "*." in path:
        return len(path) > 1
    return path in _BARE_FILES or re.fullmatch(_FILE, path) is not None


def _is_name(word: str) -> bool:
    if _is_quoted(word):
        return bool(_unwrapped(word))
    name = _unwrapped(word)
    if "://" in name or name.lower() in _NO_NAMES or word.endswith(("!", "?")):
        return False
    return name in (".", "..") or re.match(r"[.(\[{]*+[\w/\\*@~$]", name) is not None


def _reserved(words: list[str]) -> list[str]:
    keys = []
    for path in map(_unwrapped, words):
        if len(path) > MAX_KEY_LENGTH:
            raise ValidationError(
                f"cannot read the scope {excerpt(path)}: it is over {MAX_KEY_LENGTH} characters",
                "Name a parent directory.",
            )
        if re.match(r"(?:\.\.|~|[A-Za-z]:)/", posixpath.normpath(path.replace("\\", "/")) + "/"):
            raise ValidationError(
                f"cannot read the scope {excerpt(path)}: it is outside the repository",
                "Write paths from the repository's root, such as src/api.",
            )
        keys.append(normalise(path))
    return keys
