"""Budgets, priorities, scopes, bases and dependencies, as typed in an issue or on the command line.

Each reader raises ValidationError, quoting what it could not read.
"""

import re
from collections.abc import Callable

from hidratador.core.briefs.amounts import plain_line, priority_line
from hidratador.core.briefs.decoration import Reading, T, entries, excerpt, split_remark
from hidratador.core.briefs.money import budget_line
from hidratador.core.briefs.path_list import is_list, prose_paths, scope_line, scope_paths
from hidratador.core.briefs.task_list import dependency_line, is_no_dependency
from hidratador.core.errors import ValidationError
from hidratador.core.ids import branch_name
from hidratador.core.scope import key
from hidratador.core.spend import Spend

MIN_TOKENS = 1_000  # no agent does anything with fewer, so the number was meant as dollars
MAX_SCOPE_KEYS = 200
MAX_DEPENDENCIES = 100


def read_budget(text: str, sign: str = "") -> Spend:
    """Tokens and dollars may each have a line. `sign` is what was typed before the amount."""
    amounts = [budget_line(line).values[0] for line in entries(chosen(text)) or [text]]
    parts = [set(part) - {None} for part in zip(*amounts, strict=True)]
    if any(len(part) > 1 for part in parts):
        raise _several("budget", text)
    budget = Spend(*(next(iter(part), None) for part in parts))
    if budget.tokens and budget.tokens < MIN_TOKENS:
        guess = "" if budget.micro_dollars else f"; did you mean {sign}${budget.tokens}?"
        raise ValidationError(
            f"the budget {excerpt(sign + text)} is under {MIN_TOKENS:,} tokens{guess}",
            "Write dollars with their sign, such as $5, or tokens such as 500k.",
        )
    return budget


def split_plus(text: str) -> tuple[str, str]:
    """The plus sign that makes a budget an addition, or "", and the amounts."""
    plain = plain_line(text)
    if plain.startswith("+"):
        return "+", plain[1:].strip()
    if re.search(r"[,;] ?\+", plain):
        hint = "Begin with + to add both amounts, or leave it out to set both."
        raise ValidationError(f"the budget {excerpt(text)} both sets and adds", hint)
    return "", text


def read_cost(text: str) -> int:
    """Micro-dollars, where nothing else could be meant: a bare number will do."""
    bare = re.fullmatch(r"[0-9.,]++k?", text.strip().lower())
    tokens, cost, _ = read_budget(f"${text.strip()}" if bare else text)
    if tokens or not cost:
        raise ValidationError(f"{excerpt(text)} is no amount of dollars", "Write one, such as $5.")
    return cost


def read_priority(text: str) -> int:
    return _one("priority", text, priority_line)


def read_base(text: str) -> str:
    return _one("base branch", text, _branch_line)


def read_scope(text: str) -> tuple[str, ...]:
    """Normalised paths and names, each once, in the letter case first typed."""
    paths: dict[str, str] = {}
    for path in scope_paths(text) if is_list(text) else prose_paths(text):
        paths.setdefault(key(path), path)
    if len(paths) > MAX_SCOPE_KEYS:
        raise ValidationError(
            f"cannot read the scope {excerpt(text)}: it has over {MAX_SCOPE_KEYS} paths",
            "Name their parent directories.",
        )
    return tuple(paths.values())


def read_dependencies(text: str, repo: str) -> tuple[str, ...]:
    """Task ids, each once. `repo` is OWNER/NAME, or "" on the local board."""
    lines, counts = [], True
    for line in entries(text):
        if _is_caption(line):
            counts = not is_no_dependency(line)
        elif counts:
            lines.append(line)
    if counts and not lines:  # a caption with nothing under it
        lines = [line for line in entries(text) if _is_caption(line)][-1:]
    tasks = dict.fromkeys(task for line in lines for task in dependency_line(line, repo).values)
    if len(tasks) > MAX_DEPENDENCIES:
        raise ValidationError(
            f"cannot read the dependencies {excerpt(text)}: there are over {MAX_DEPENDENCIES}",
            "Gather some of them under one task, and depend on that.",
        )
    return tuple(tasks)


def read_line(field: str, line: str, repo: str) -> Reading[int] | Reading[str] | Reading[Spend]:
    """What one undecorated line says as a value of `field`: nothing, if it is unreadable."""
    try:
        if field == "depends_on":
            return dependency_line(line, repo)
        if field == "scope":
            return scope_line(line)
        if field == "base":
            return _branch_line(line)
        return budget_line(line) if field == "budget" else priority_line(line)
    except ValidationError:
        return Reading[str]([], False)


def chosen(text: str) -> str:
    """Of several checkboxes only the ticked ones count; any other text is returned whole."""
    boxes = re.findall(r"(?m)^[-*+ \t]*+\[([ xX])\](.*)", text)
    if len(boxes) < 2:
        return text
    return "\n".join(option for tick, option in boxes if tick != " ")


def _one(field: str, text: str, read: Callable[[str], Reading[T]]) -> T:
    values = {read(line).values[0] for line in entries(chosen(text)) or [text]}
    if len(values) > 1:
        raise _several(field, text)
    return values.pop()


def _several(field: str, text: str) -> ValidationError:
    message = f"cannot read the {field} {excerpt(text)}: it holds more than one value"
    return ValidationError(message, f"Keep one {field}.")


def _branch_line(line: str) -> Reading[str]:
    value, remark = split_remark(line)
    try:
        return Reading([branch_name(value.strip("*`'\"").rstrip(".").strip("`"))], not remark)
    except ValidationError as error:
        raise ValidationError(f"cannot read the base branch {excerpt(line)}", error.hint) from None


def _is_caption(line: str) -> bool:
    return line.rstrip("*").endswith(":") and not re.search(r"[#0-9]", line)
