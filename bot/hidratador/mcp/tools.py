"""The tools: which of the library's methods a model may call, and what it is told of them."""

import inspect
import json
from contextlib import suppress
from typing import Any, NamedTuple, get_args

from mcp.types import Tool, ToolAnnotations
from pydantic import TypeAdapter

from hidratador.api.board import Board
from hidratador.core.codec import JSON
from hidratador.core.errors import ValidationError
from hidratador.core.state import CATEGORIES, STATIONS

INSTRUCTIONS = """\
This is the task board that several agents and people share on this repository.
To take the next task: call `start` with next=true, read its brief with `pack`, and do the work \
within its scope. The claim is kept alive for you. End with `finish`, `fail` or `release`.
Only a person may approve, accept, retry, raise a budget or lift a hold. Where a refusal's hint \
names such a command, tell the user, and do not run it yourself."""


class ToolSpec(NamedTuple):
    description: str
    writes: bool = True
    without: tuple[str, ...] = ()  # arguments of the method that a model may not pass


TOOLS = {
    "next": ToolSpec("Show the tasks that can start now, and what the others wait for.", False),
    "task_show": ToolSpec("Show one task.", False),
    "task_list": ToolSpec("List the tasks. On a large board, give a status.", False),
    "task_add": ToolSpec("Propose a task. It waits in the inbox until a person approves it."),
    "pack": ToolSpec("Get a task's brief: objective, scope, context and earlier failures.", False),
    "context_add": ToolSpec(
        "Attach a note to a task, for whoever works on it next.", without=("file",)
    ),
    "start": ToolSpec(
        "Claim an approved task, or with `next` the first that can start. Then `pack`."
    ),
    "checkpoint": ToolSpec("Report progress. It is refused if you must stop."),
    "finish": ToolSpec("Submit the work for review."),
    "fail": ToolSpec("Give up, or ask a question, and mention a person. The scope stays reserved."),
    "release": ToolSpec("Give the task back for someone else, with no failure."),
}
_ARGUMENTS = {
    "task": "The task's id: on GitHub, its issue number.",
    "session": "The session_id that `start` gave.",
    "history": "True adds its attempts so far, and why it waits.",
    "limit": "How many tasks to offer.",
    "status": f"One of {', '.join(STATIONS)}.",
    "key": "A name for the task. The same key never makes a second one.",
    "objective": "What is to be done.",
    "acceptance": "How to tell that it is done.",
    "title": "By default, the objective's first line.",
    "scope": "The files and folders that it may change.",
    "budget": 'Such as "200k" tokens, or "$5".',
    "depends_on": "The tasks that must be done first.",
    "priority": "Higher goes first.",
    "base": "The branch to start from.",
    "max_bytes": "The most bytes that the brief may take.",
    "text": "The note.",
    "source_label": "Where the note comes from.",
    "owner": 'The name to show as the worker, such as "claude-code".',
    "lease": "The seconds for which the claim outlives this server. Leave it out.",
    "summary": "What has happened, in a sentence or two.",
    "evidence": "What shows it, such as the tests that ran and their result.",
    "tokens": "All the tokens used in this session, if you know.",
    "cost": "All the US dollars spent in this session, if you know.",
    "remaining": "What is left, if the work is only a part of the task.",
    "pr": "The pull request's number, URL or branch.",
    "category": f"One of {', '.join(CATEGORIES)}. With plan, the summary is a plan to accept.",
    "start.next": "True takes the first task that can start, in place of `task`.",
    "checkpoint.next": "The step that comes next.",
}


def tools() -> list[Tool]:
    return [
        Tool(
            name=name,
            description=spec.description,
            input_schema=_schema(name),
            annotations=ToolAnnotations(read_only_hint=not spec.writes, destructive_hint=False),
        )
        for name, spec in TOOLS.items()
    ]


def checked(name: str, given: JSON) -> dict[str, Any]:
    """The arguments for the tool's method, which checks their values."""
    if name not in TOOLS:
        raise ValidationError(f"no such tool: {name[:100]}", f"Use one of {', '.join(TOOLS)}.")
    known = _parameters(name)
    arguments = {key: value for key, value in given.items() if value is not None}
    hint = f"Its arguments are {', '.join(known)}."
    if unknown := arguments.keys() - known.keys():
        raise ValidationError(f"{name} takes no {min(unknown)[:100]}", hint)
    if missing := [key for key in _required(name) if key not in arguments]:
        raise ValidationError(f"{name} needs {' and '.join(missing)}", hint)
    return {key: _as_declared(value, known[key].annotation) for key, value in arguments.items()}


def _as_declared(value: object, annotation: object) -> object:
    """Clients send a number or a truth value as text, and text such as 12 as a number."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return value
    kinds = get_args(annotation) or (annotation,)
    if str in kinds:
        return value if type(value) in kinds else str(value)
    if isinstance(value, str) and {int, float, bool}.intersection(kinds):
        with suppress(ValueError):  # then the method says what is wrong with it
            return json.loads(value.lower())
    return value


def _parameters(name: str) -> dict[str, inspect.Parameter]:
    declared = inspect.signature(getattr(Board, name)).parameters
    return {k: v for k, v in declared.items() if k not in ("self", *TOOLS[name].without)}


def _required(name: str) -> list[str]:
    """Without `file`, `text` is the only way to attach anything."""
    return [key for key, p in _parameters(name).items() if p.default is p.empty or key == "text"]


def _schema(name: str) -> JSON:
    properties = {
        key: TypeAdapter(parameter.annotation).json_schema()
        | {"description": _ARGUMENTS.get(f"{name}.{key}") or _ARGUMENTS[key]}
        for key, parameter in _parameters(name).items()
    }
    rules = {"required": _required(name), "additionalProperties": False}
    return {"type": "object", "properties": properties} | rules
