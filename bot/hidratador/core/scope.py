"""Scope keys: the paths and plain names that a task reserves."""

import re
from collections.abc import Collection, Iterable

from hidratador.core.errors import ValidationError

ROOT = "."
# Web frameworks name real files `[id]` or `[...slug].tsx`, so those brackets are no wildcard.
_ROUTE_PARAMETER = r"\[\[?(?:\.\.\.)?[^\W\d]\w++(?:[-=]\w++)*+\]\]?(?:\.\w++)*+"


def normalise(text: str) -> str:
    """The directory or file that one path, glob or plain name reserves, in its own letter case."""
    reserved: list[str] = []
    for part in _parts(text):
        if _has_wildcard(part):
            break
        reserved.append(part)
    return "/".join(reserved) or ROOT


def key(text: str) -> str:
    return _fold(normalise(text))


def ancestors(key: str) -> list[str]:
    """The key itself, its parents from the nearest, and the root."""
    lineage = []
    while key and key != ROOT:
        lineage.append(key)
        key = key.rpartition("/")[0]
    return [*lineage, ROOT]


def overlap(a: Iterable[str], b: Iterable[str]) -> list[str]:
    """The keys of `a` that are equal to, a parent of or a child of a key of `b`."""
    others = set(b)
    parents = {parent for other in others for parent in ancestors(other)}
    return [
        own for own in dict.fromkeys(a) if own in parents or not others.isdisjoint(ancestors(own))
    ]


def covers(keys: Iterable[str], path: str) -> bool:
    """Whether a file lies inside the keys. `path` is literal, as git names it: never a glob."""
    return nearest_key(keys, path) is not None


def out_of_scope(paths: Iterable[str], keys: Collection[str], shared: Collection[str]) -> list[str]:
    """The files that a task may not change. `shared` is the policy's `shared_paths`.

    A task with no keys is not limited.
    """
    if not keys:
        return []
    return [path for path in paths if not covers(keys, path) and not matches(shared, path)]


def nearest_key(keys: Iterable[str], path: str) -> str | None:
    """The deepest key that covers a file."""
    known = set(keys)
    return next((key for key in ancestors(_fold(path)) if key in known), None)


def names(keys: Iterable[str], path: str) -> bool:
    """Whether one of the keys is that very file or folder."""
    return _fold(path) in keys


def inside(text: str) -> str:
    """A path that cannot lead out of the repository."""
    path = text.strip().replace("\\", "/")
    if path.startswith(("/", "~")) or ".." in path.split("/"):
        hint = "Name it from the top of the repository."
        raise ValidationError(f"{text[:100]!r} is not inside the repository", hint)
    return path


def matches(patterns: Iterable[str], path: str) -> bool:
    """Whether a file is, or lies inside, one of the files, directories or globs.

    Patterns start at the root. `*` stays within one name, and `**` spans directories.
    """
    parts = _fold(path).split("/")
    return any(_match(_parts(_fold(pattern)), parts) for pattern in patterns if pattern.strip())


def _match(pattern: list[str], names: list[str]) -> bool:
    from fnmatch import fnmatchcase

    depths = {0}  # how many of the names the pattern so far can account for
    for part in pattern:
        if part == "**":
            depths = set(range(min(depths), len(names) + 1))
        else:
            glob = _has_wildcard(part)
            depths = {
                depth + 1
                for depth in depths
                if depth < len(names)
                and (names[depth] == part or (glob and fnmatchcase(names[depth], part)))
            }
        if not depths:
            return False
    return len(names) in depths or not (pattern and _has_wildcard(pattern[-1]))


def _parts(text: str) -> list[str]:
    parts: list[str] = []
    for part in map(str.strip, _composed(text).replace("\\", "/").split("/")):
        if part == "..":
            del parts[-1:]
        elif part not in ("", "."):
            parts.append(part)
    return parts


def _has_wildcard(part: str) -> bool:
    if "*" in part or "?" in part or ("{" in part and "," in part):
        return True
    return "[" in part and not re.fullmatch(_ROUTE_PARAMETER, part)


def _fold(text: str) -> str:
    return _composed(_composed(text).casefold())


def _composed(text: str) -> str:
    if text.isascii():
        return text
    import unicodedata

    return unicodedata.normalize("NFC", text)
