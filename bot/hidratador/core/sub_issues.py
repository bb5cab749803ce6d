"""Writes the issue for one task of an accepted plan."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hidratador.core.briefs.money import budget_text
from hidratador.core.briefs.writer import compose
from hidratador.core.ids import cite
from hidratador.core.plans import PlannedTask
from hidratador.core.spend import Spend
from hidratador.core.task import Task
from hidratador.text.quoting import fenced, inline
from hidratador.text.redact import redact

_LONGEST_GOAL = 8_000  # characters. The parent's issue has the rest
# Text with none of these can ping, link, load or hide nothing, and reads better unfenced.
_MARKUP = re.compile(r"[@<\[&$#|~\\]|://|www\.|GH-[0-9]|```", re.IGNORECASE)


class SubIssue(NamedTuple):
    title: str
    body: str


def sub_issue(parent: Task, number: int, earlier: Sequence[str], repo: str) -> SubIssue:
    """`earlier` has the issues of the tasks before it. What it inherits was fixed on acceptance."""
    plan, terms = parent.plan, parent.state.plan and parent.state.plan.terms
    assert plan and terms
    planned, budget = plan.tasks[number - 1], Spend(terms.tokens, terms.cost)
    inherits_prose = terms.prose and terms.scope and not planned.scope
    fields = {
        "context": _context(parent, number),
        "budget": budget_text(budget) if any(budget) else "",
        "depends_on": "\n".join(earlier[index - 1] for index in planned.after),
        "priority": str(terms.priority or ""),
        "base": terms.base,
    }
    scope = planned.scope or (() if terms.prose else terms.scope)
    body = own_sections(planned._replace(scope=scope), fields, repo)
    if inherits_prose:  # which reserves its paths, and limits nothing
        body += f"\n\n### Scope\n\nMostly {_listed(terms.scope)}, and whatever else it needs."
    return SubIssue(planned.title, body)


def own_sections(planned: PlannedTask, more: Mapping[str, str] = {}, repo: str = "") -> str:
    texts = {"objective": planned.objective, "acceptance": planned.acceptance}
    marked_up = [field for field, text in texts.items() if _MARKUP.search(text)]
    return compose({**texts, "scope": _listed(planned.scope), **more}, repo, exact=marked_up)


def _listed(paths: Sequence[str]) -> str:
    return ", ".join(f"`./{path}`" for path in paths)


def _context(parent: Task, number: int) -> str:
    assert parent.plan
    tasks = parent.plan.tasks
    parts = [f"This is task {number} of {len(tasks)} in the plan for {cite(parent.id)}."]
    if parent.vetted:  # else an outsider has written into it since the plan was accepted
        goal = redact(parent.brief.objective)
        goal = goal if len(goal) <= _LONGEST_GOAL else goal[:_LONGEST_GOAL] + "…"
        parts += ["The objective of the whole:", fenced(goal)]
    if len(tasks) > 1:
        others = (f"{n}. {inline(task.title)}" for n, task in enumerate(tasks, 1))
        parts += ["Do only this one of its tasks:", "\n".join(others)]
    parts += ["The plan's summary:", fenced(parent.plan.summary)]
    if parent.plan_remark:
        parts += ["The maintainer who accepted it said:", fenced(redact(parent.plan_remark))]
    return "\n\n".join(parts)
