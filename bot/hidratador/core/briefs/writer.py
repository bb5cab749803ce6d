"""Writes briefs. Each is read back, and returned only if it says what was asked."""

import re
from collections.abc import Collection, Iterator, Mapping

from hidratador.core.briefs.decoration import excerpt, is_blank
from hidratador.core.briefs.money import budget_text
from hidratador.core.briefs.outline import TEXT_FIELDS, VERBATIM
from hidratador.core.briefs.path_list import is_list
from hidratador.core.briefs.reader import field_texts
from hidratador.core.briefs.section_labels import TITLES
from hidratador.core.briefs.sections import Section, sections
from hidratador.core.briefs.values import (
    read_base,
    read_budget,
    read_dependencies,
    read_priority,
    read_scope,
)
from hidratador.core.errors import ValidationError, nearest
from hidratador.core.ids import cite
from hidratador.core.writes import MAX_BODY
from hidratador.text.markdown import unix_lines
from hidratador.text.quoting import fenced
from hidratador.text.visible import visible, without_invisible

NO_VALUE = "_No response_"


def compose(fields: Mapping[str, str], repo: str, exact: Collection[str] = ()) -> str:
    """An issue body, with the `exact` fields as code. `repo` is "" on the local board."""
    given = {field: _checked(field, value, repo) for field, value in fields.items()}
    wanted = {field: given.get(field, "") for field in TITLES}
    body = "\n\n".join(
        _section(field, _exact(text) if field in exact or _needs_fence(field, text, repo) else text)
        for field, text in wanted.items()
        if text
    )
    if _read_back(_within_limit(body), repo) != wanted:
        raise _unwritable("the brief")
    return body


def with_field(body: str, field: str, value: str, repo: str) -> str:
    """The body with one field replaced, added or, for an empty value, cleared.

    Comments are kept, even those inside the replaced section.
    """
    text = _checked(field, value, repo)
    before = _read_back(body, repo)
    if before[field] == text:
        return body
    for edited in _edits(_Source(body), field, text, repo):
        if _read_back(_within_limit(edited), repo) == {**before, field: text}:
            return edited
    raise _unwritable(f"the {TITLES[field]} section")


def _checked(field: str, value: str, repo: str) -> str:
    """The text of a field's section."""
    if field not in TITLES:
        raise ValidationError(
            f"unknown field {excerpt(field)}; did you mean {nearest(field, list(TITLES))}?",
            f"The fields are {', '.join(TITLES)}.",
        )
    value = without_invisible(unix_lines(_within_limit(value)))
    if field in TEXT_FIELDS:
        return re.sub(r"\A\s*\n", "", value).rstrip()
    if is_blank(value):
        return ""
    if field == "budget":
        return budget_text(read_budget(value))
    if field == "priority":
        return str(read_priority(value))
    if field == "base":
        return f"`{read_base(value)}`"
    if field == "depends_on":
        tasks = read_dependencies(value, repo)
        return ", ".join(cite(task) if repo else _code(task, "#") for task in tasks)
    paths = read_scope(value)
    text = ", ".join(_code(path, "./") for path in paths)
    if not paths or not is_list(value) or read_scope(text) != paths:
        raise ValidationError(
            f"cannot read the scope {excerpt(value)}: it is no list of paths",
            "List paths or one-word names with commas. Put backticks around a path with spaces.",
        )
    return text


def _code(name: str, prefix: str) -> str:
    """The prefix tells a name such as `none` from the word."""
    return f"`{prefix}{name}`" if is_blank(f"`{name}`") else f"`{name}`"


def _read_back(body: str, repo: str) -> dict[str, str]:
    return field_texts(sections(visible(body).text, repo))


def _section(field: str, text: str) -> str:
    return f"### {TITLES[field]}\n\n{text}"


def _exact(text: str) -> str:
    return fenced(text, VERBATIM)


def _needs_fence(field: str, text: str, repo: str) -> bool:
    """Whether the text would be changed, or would swallow a section after it."""
    if field not in TEXT_FIELDS:
        return False
    read = _read_back(f"{_section(field, text)}\n\n{_section('budget', '1')}", repo)
    return (read[field], read["budget"]) != (text, "1")


def _within_limit(text: str) -> str:
    if len(text) > MAX_BODY:
        raise ValidationError(
            f"the brief has {len(text):,} characters; the limit is {MAX_BODY:,}",
            "Shorten it, and attach the rest with context-add.",
        )
    return text


def _unwritable(what: str) -> ValidationError:
    return ValidationError(
        f"cannot write {what}: markup or hidden text would change how the brief reads",
        "Remove unclosed code fences, HTML and control characters, or edit the issue by hand.",
    )


class _Source:
    """A raw body, and its `text` without comments and carriage returns, to find sections in."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.newline = "\r\n" if "\r\n" in raw else "\n"
        start = int(raw.startswith("\ufeff"))
        unix = unix_lines(raw[start:])
        places = [match.start() + start for match in re.finditer(r"(?s)\r\n|.", raw[start:])]
        places.append(len(raw))
        self.comments: list[tuple[int, int]] = []
        self.places: list[int] = []  # where each character of `text` is in `raw`
        pieces, done = [], 0
        for fragment in map(str.strip, visible(raw).hidden):
            is_comment = fragment.startswith("<!--") or re.match(r"\[[^\]]*+\]:", fragment)
            if is_comment and (at := unix.find(fragment, done)) >= 0:
                pieces.append(unix[done:at])
                self.places += places[done:at]
                done = at + len(fragment)
                self.comments.append((places[at], places[done]))
        self.text = "".join([*pieces, unix[done:]])
        self.places += places[done:]

    def replaced(self, edits: list[tuple[int, int, str]]) -> str:
        """Replaces spans of `text`, given in order. A comment in one is moved to its end."""
        pieces, done = [], 0
        comments = self.comments[::-1]
        for first, last, new in edits:
            start = self.places[first]
            end = self._after(last - 1) if last > first else start
            pieces += [self.raw[done:start], new.replace("\n", self.newline)]
            while comments and comments[-1][0] < end:
                comment = slice(*comments.pop())
                if comment.start >= start:
                    pieces += [self.newline * 2, self.raw[comment], self.newline]
            done = end
        return "".join([*pieces, self.raw[done:]])

    def _after(self, index: int) -> int:
        place = self.places[index]
        return place + 1 + self.raw.startswith("\r\n", place)


def _edits(source: _Source, field: str, text: str, repo: str) -> Iterator[str]:
    """Bodies that may say what is wanted, the least intrusive first."""
    own = [
        section
        for section in sections(source.text, repo)
        if section.field == field and (section.value or section.body > section.start)
    ]
    spellings = [text, _exact(text)] if text and field in TEXT_FIELDS else [text]
    for spelling in spellings:
        for clear in (_removal, _blanking):
            cleared = [clear(source.text, section) for section in own]
            if own and text:
                for edit in _rewrites(source.text, own[0], spelling):
                    yield source.replaced([edit, *cleared[1:]])
            rest = source.replaced(cleared)
            if not text:
                yield rest
                continue
            new = _section(field, spelling).replace("\n", source.newline)
            gap = source.newline * 2
            if rest.endswith(gap) or not rest:
                yield rest + new
            yield rest.removesuffix(source.newline) + gap + new
            # The body may end inside a fence or a comment.
            yield new + gap + rest
            yield f"{new}{gap}---{gap}{rest}"


def _rewrites(body: str, section: Section, text: str) -> Iterator[tuple[int, int, str]]:
    """The section's value replaced: in its own style if that can hold it, else under a heading."""
    start, end = _filled(body, section.body, section.end)
    label = body[section.start : section.body]
    if not label or "\n" in body[section.body : start]:
        yield start, end, text
    elif start == end:
        yield start, end, f"\n{text}"
    else:
        opens_bold = label.count("**") % 2
        yield start, end, f"{text}**" if opens_bold else text
    if label:
        yield section.body, end, f"\n{text}"
    start = _filled(body, section.start, section.end)[0]
    yield start, end, _section(section.field, text)
    yield start, end, f"\n{_section(section.field, text)}\n"


def _removal(body: str, section: Section) -> tuple[int, int, str]:
    return section.start, section.end, ""


def _blanking(body: str, section: Section) -> tuple[int, int, str]:
    """Keeps the label, where removing it would hand the text after it to another section."""
    if section.body == section.start:
        return *_filled(body, section.start, section.end), ""
    return next(_rewrites(body, section, NO_VALUE))


def _filled(body: str, start: int, end: int) -> tuple[int, int]:
    """A span without the white space at its ends."""
    text = body[start:end].rstrip()
    return start + len(text) - len(text.lstrip()), start + len(text)
