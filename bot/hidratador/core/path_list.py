"""One line of a Scope: a list of paths and plain names, or prose with paths in it."""

import re

from hidratador.core.decoration import Reading, excerpt, split_remark
from hidratador.core.errors import ValidationError
from hidratador.core.scope import normalise

MAX_KEY_LENGTH = 256

_WORD = r"""`[^`]++`|"[^"]++"|[,;|\uff0c\u3001]|(?:\{[^{}\s]*+\}|[^\s,;|`\uff0c\u3001])++"""
_SEPARATORS = frozenset([*",;|&+\uff0c\u3001", "and", "or"])
_EXCLUSIONS = frozenset(
    ["not", "don't", "don\u2019t", "never", "except", "excluding", "without", "avoid"]
)
_NO_NAMES = frozenset(["etc", "tbd", "todo", "unknown", "all", "everything", "anything", "only"])
_NO_PATHS = (
    r"(?i:and/or|either/or|read/write|input/output|client/server|yes/no|on/off|w/o?|n/a|e\.g|i\.e"
    r"|(?:node|next|vue|react)\.js|ci/cd|ui/ux|i/o|a/b)|[0-9/.]++|/\w++"
)
_FILE = (
    r"\.[^\W\d][\w.-]*+|[\w@+-]++(?:\.[\w-]++)*\.[^\W\d]\w{0,9}"
    r"|(?:Make|Docker|Gem|Just|Proc)file|README|LICENSE|CODEOWNERS"
)


def scope_line(line: str) -> Reading[str]:
    line = re.sub(r"\[([^\[\]]++)\]\([^()\s]*+\)", r"\1", line)  # a link names its text
    value, remark = split_remark(line)
    items = _items(value)
    # A plain name counts in a list, but a word between two commas of a sentence is no name.
    lone = [item[0] for item in items if len(item) == 1]
    if len(lone) == len(items) or any(map(_is_path, lone)):
        named = [word for word in lone if _is_name(word)]
        caption = remark.startswith(":") and not any(map(_is_path, named))
        if named and not caption and not line.endswith(":"):
            found = _kept(value, set(named))
            return Reading(_reserved(found), not remark and len(found) == sum(map(len, items)))
    found = _kept(line, set())
    return Reading(_reserved(found), len(found) == sum(map(len, _items(line))))


def _items(text: str) -> list[list[str]]:
    """The words between the separators."""
    items: list[list[str]] = [[]]
    for word in re.findall(_WORD, text):
        if word.lower() in _SEPARATORS:
            items.append([])
        elif word.strip(".*_[]") or word in (".", "*", "**", ".."):
            items[-1].append(word)
    return [item for item in items if item]


def _kept(text: str, names: set[str]) -> list[str]:
    """The paths and the given names, except from `not` or `except` to the end of that clause."""
    kept, excluding = [], False
    for word in re.findall(_WORD, re.sub(r"(?i)\bout of scope\b", "not", text)):
        if word.strip("(*_:").lower() in _EXCLUSIONS:
            excluding = True
        elif not excluding and (word in names or _is_path(word)):
            kept.append(word)
        if word.endswith((".", ";", ")")) or word.lower() in ("but", "only", "just"):
            excluding = False
    if text.endswith("`.") and kept[-1:] == ["."]:
        kept.pop()
    return kept


def _unwrapped(word: str) -> str:
    """A word without the quotes, emphasis and punctuation around it."""
    if _is_quoted(word):
        return word[1:-1].strip()
    if word in (".", "..") or word.endswith(("/.", "/..")):
        return word
    if "/" in word:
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
    path = _unwrapped(word)
    if "://" in path or path.startswith("!") or re.fullmatch(_NO_PATHS, path):
        return False
    if " " in path and not re.match(r"[^ /\\]*+[/\\]", path):
        return False  # a command or a phrase, such as `GET /healthz`
    if "/" in path or "\\" in path or "*." in path:
        return len(path) > 1
    return re.fullmatch(_FILE, path) is not None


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
        if re.match(r"(?:\.\.|~|[A-Za-z]:)[/\\]|\.\.$", path):
            raise ValidationError(
                f"cannot read the scope {excerpt(path)}: it is outside the repository",
                "Write paths from the repository's root, such as src/api.",
            )
        keys.append(normalise(path))
    return keys
