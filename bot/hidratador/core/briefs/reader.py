"""Reads a task's brief from its issue."""

import re

from hidratador.core.briefs.decoration import entries, excerpt, is_blank
from hidratador.core.briefs.outline import TEXT_FIELDS
from hidratador.core.briefs.path_list import is_list
from hidratador.core.briefs.section_labels import TITLES, read_label
from hidratador.core.briefs.sections import Section, sections
from hidratador.core.briefs.values import (
    chosen,
    read_base,
    read_budget,
    read_dependencies,
    read_line,
    read_priority,
    read_scope,
)
from hidratador.core.digest import digest
from hidratador.core.errors import ValidationError
from hidratador.core.scope import key
from hidratador.core.task import Brief
from hidratador.text.visible import UNCHECKED, visible


def read_brief(title: str, body: str, repo: str) -> Brief:
    """Never raises: what cannot be read is named in the brief's problems and warnings.

    `repo` is OWNER/NAME, or "" on the local board.
    """
    text, hidden = visible(body)
    found = sections(text, repo)
    typed = field_texts(found)
    remarks = [
        " ".join(filter(None, [TITLES[section.field], section.remark]))
        + ("" if section.field in TEXT_FIELDS else f": {section.value}")
        for section in found
        if section.remark or (section.field not in TEXT_FIELDS and _has_remarks(section, repo))
    ]
    brief = Brief(
        objective=typed["objective"] or title.strip(),
        acceptance=typed["acceptance"],
        context="\n\n".join(filter(None, [typed["context"], *remarks])),
        hidden=(digest("".join(hidden)),) if hidden else (),
    )
    if text.endswith(UNCHECKED) and any(map(_has_sections, hidden)):
        problem = "cannot read the whole brief: its markup is too intricate; move that into a fence"
        brief = brief._replace(problems=(problem,))
    for field in ("scope", "budget", "depends_on", "priority", "base"):
        if typed[field]:
            brief = _with_value(brief, field, typed[field], repo)
    return brief


def field_texts(found: list[Section]) -> dict[str, str]:
    """The text of every field; a repeated section adds to the first."""
    parts: dict[str, list[str]] = {field: [] for field in TITLES}
    for section in found:
        if section.value:
            parts[section.field].append(section.value)
    return {field: "\n\n".join(values) for field, values in parts.items()}


def _with_value(brief: Brief, field: str, text: str, repo: str) -> Brief:
    if re.search(r"(?i)[,;|] *+\**+(?:scope|budget|priority|depends on|blocked by)\**+:", text):
        problem = f"cannot read {excerpt(text)}: each section needs a line of its own"
        return brief._replace(problems=(*brief.problems, problem))
    try:
        if field == "depends_on":
            return brief._replace(depends_on=read_dependencies(text, repo))
        if field == "scope":
            return _with_scope(brief, text)
        if is_blank(chosen(text)):
            return brief
        if field == "base":
            return brief._replace(base=read_base(text))
        if field == "budget":
            budget = read_budget(text)
            return brief._replace(budget=budget.tokens, cost_budget=budget.micro_dollars)
        return brief._replace(priority=read_priority(text))
    except ValidationError as error:
        if field == "budget":
            return brief._replace(budget_problem=error.message)
        if field == "priority":
            return brief._replace(warnings=(*brief.warnings, error.message))
        return brief._replace(problems=(*brief.problems, error.message))


def _with_scope(brief: Brief, text: str) -> Brief:
    paths = read_scope(text)
    brief = brief._replace(scope=tuple(map(key, paths)), paths=paths, prose=not is_list(text))
    if not paths and not is_blank(text):
        warning = f"the scope {excerpt(text)} names no path, so it reserves nothing"
    elif brief.prose:
        warning = (
            "the scope is no list of paths, so it reserves those that it names and limits nothing"
        )
    else:
        return brief
    return brief._replace(warnings=(*brief.warnings, warning))


def _has_sections(text: str) -> bool:
    return any(read_label(line, underlined=False) for line in text.split("\n"))


def _has_remarks(section: Section, repo: str) -> bool:
    """Whether words stand among the values, which the worker should still get to read."""
    lines = entries(section.value)
    if not lines:  # as in "None, but mind the release freeze"
        return len(section.value.split()) > 3 and "[ ]" not in section.value
    if section.field == "scope" and not is_list(section.value):
        return True
    return not all(read_line(section.field, line, repo).plain for line in lines)
