"""Draws the waves as a Mermaid flowchart, within what Mermaid renders by default."""

import re
from bisect import bisect_left

from hidratador.core.ids import cite
from hidratador.reports.dag import Dag
from hidratador.text.invisible import without_invisible

MAX_TASKS = 200
MAX_EDGES = 499  # Mermaid refuses a chart at 500
MAX_BYTES = 50_000
_LONGEST_TITLE = 60
_STROKES = {
    "INBOX": "#8c959f",
    "READY": "#2da44e",
    "IN_PROGRESS": "#218bff",
    "BLOCKED": "#fa4549",
    "REVIEW": "#a475f9",
}


def mermaid(dag: Dag) -> str:
    """As many tasks as fit, the earliest first; the chart says how many it leaves out."""
    groups = {f"Wave {number}": wave for number, wave in enumerate(dag.waves, 1)}
    placed = [
        (name, task) for name, ids in (groups | {"Stuck": [*dag.stuck]}).items() for task in ids
    ]

    def too_large(count: int) -> bool:
        chart, edges = _chart(dag, placed[:count])
        return edges > MAX_EDGES or len(chart.encode()) > MAX_BYTES

    fitting = bisect_left(range(min(len(placed), MAX_TASKS) + 1), True, key=too_large) - 1
    return _chart(dag, placed[:fitting])[0]


def _chart(dag: Dag, placed: list[tuple[str, str]]) -> tuple[str, int]:
    # Nodes are numbered, since an id such as `end` or `a--b` means something to Mermaid.
    node = {task: f"t{index}" for index, (_, task) in enumerate(placed)}
    lines = ["flowchart LR"]
    for index, group in enumerate(dict.fromkeys(name for name, _ in placed)):
        members = (task for name, task in placed if name == group)
        lines.append(f'  subgraph g{index}["{group}"]')
        lines += (f'    {node[task]}["{_label(dag, task)}"]' for task in members)
        lines.append("  end")
    edges = [
        f"  {node[need]} --> {node[task]}"
        for task in node
        for need in dag.needs[task]
        if need in node
    ]
    edges += (
        f"  {node[each.after]} -. scope .-> {node[each.id]}"
        for each in dag.overlaps
        if each.id in node
    )
    lines += edges
    if left_out := len(dag.tasks) - len(placed):
        lines.append(f'  more["{left_out:,} more not drawn"]')
    elif not placed:
        lines.append('  none["No open tasks"]')
    for status, stroke in _STROKES.items():
        if members_at := [node[task] for task in node if dag.tasks[task].status == status]:
            lines.append(f"  classDef {status} stroke:{stroke},stroke-width:2px")
            lines.append(f"  class {','.join(members_at)} {status}")
    return "\n".join(lines) + "\n", len(edges)


def _label(dag: Dag, id_: str) -> str:
    task, plan = dag.tasks[id_], dag.plans.get(id_)
    station = plan.progress if plan else task.status.replace("_", " ").lower()
    title = " ".join(without_invisible(task.title).split())
    title = title[: _LONGEST_TITLE - 1] + "…" if len(title) > _LONGEST_TITLE else title
    return f"{_escaped(f'{cite(task.id)} {title}')}<br>{station}"


def _escaped(text: str) -> str:
    """Mermaid finds markup, and the word `direction`, even inside quotes; but not in entities."""
    # It looks for maths, icons, line breaks and its own escapes after decoding, so those are split.
    text = re.sub(r"[$\\°]|:(?=fa-)", "\\g<0>\u200b", text)
    return re.sub(r"[^\w ,-]|_|(?<=direction) ", lambda match: f"#{ord(match[0])};", text)
