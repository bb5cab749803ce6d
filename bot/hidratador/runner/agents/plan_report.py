"""The `tasks` of an agent's result: their schema, and reading them as models really write them."""

from typing import Any, NamedTuple

from hidratador.core.plans import MAX_TASKS, PlannedTask
from hidratador.text.invisible import without_invisible

_FIELDS = {
    "title": {"type": "string"},
    "objective": {"type": "string"},
    "acceptance": {"type": "string", "description": "How to tell that it is done."},
    "scope": {
        "type": "array",
        "items": {"type": "string"},
        "description": "The files and folders that it may change.",
    },
    "after": {
        "type": "array",
        "items": {"type": "integer"},
        "description": "The earlier tasks that it needs, counted from 1.",
    },
}
TASKS_SCHEMA = {
    "type": "array",
    "description": f"With the outcome plan, up to {MAX_TASKS} tasks to split the work into.",
    "items": {
        "type": "object",
        "properties": _FIELDS,
        "required": list(_FIELDS),
        "additionalProperties": False,
    },
}


class ReadTasks(NamedTuple):
    tasks: tuple[PlannedTask, ...] = ()
    flaws: tuple[str, ...] = ()  # these go back to the agent, and repeat none of its values
    unknown_keys: tuple[str, ...] = ()


def read_tasks(value: object) -> ReadTasks:
    tasks, flaws, unknown = [], [], dict[str, None]()
    for number, fields in enumerate(_items(value), 1):
        try:
            tasks.append(_task(fields))
        except ValueError as error:
            flaws.append(f"Task {number} {error}.")
        else:
            unknown |= {key: None for key in fields if key not in _FIELDS and fields[key]}
    return ReadTasks(tuple(tasks), tuple(flaws[:MAX_TASKS]), tuple(unknown))


def prose(value: object) -> str | None:
    """Text, which may come as a list of lines. None if it is anything else."""
    lines: list[Any] = value if isinstance(value, list) else [] if value is None else [value]
    if not all(isinstance(line, str) for line in lines):
        return None
    # JSON can spell half a surrogate pair, which nothing can store.
    return without_invisible("\n".join(lines).encode(errors="replace").decode()).strip()


def _task(fields: object) -> PlannedTask:
    if not isinstance(fields, dict):
        raise ValueError("must be a JSON object with a `title` and an `objective`")

    def text(key: str, value: object) -> str:
        if (found := prose(value)) is None:
            raise ValueError(f"has something other than text in its `{key}`")
        return found

    if fields.get("depends_on") and not fields.get("after"):  # unread, it would lose their order
        raise ValueError("has `depends_on`; name the earlier tasks that it needs in `after`")
    after = [str(item).strip(" #") for item in _items(fields.get("after"))]
    if not all(item.removeprefix("-").isdecimal() and len(item) < 10 for item in after):
        raise ValueError("needs whole numbers in its `after`")
    return PlannedTask(
        title=text("title", fields.get("title")),
        objective=text("objective", fields.get("objective")),
        acceptance=text("acceptance", fields.get("acceptance")),
        scope=tuple(filter(None, (text("scope", item) for item in _items(fields.get("scope"))))),
        after=tuple(map(int, after)),
    )


def _items(value: object) -> list[Any]:
    """One item may come without its list."""
    return value if isinstance(value, list) else [] if value in (None, "") else [value]
