"""What the conversation on a task's pull request calls for. `core.conversation` reads it."""

from hidratador.core.pull_request import BRIEF, Remark
from hidratador.core.task import Task

QUIET_SECONDS = 60  # a reviewer often writes several things in a row


def new_remarks(task: Task) -> list[Remark]:
    """Those that no finished revision was given. A changed brief comes last."""
    if task.pull_status is None:
        return []
    cursor = task.state.revisions.heard
    remarks = [r for r in task.pull_status.remarks if (r.at, r.id) > (cursor.at, cursor.id)]
    if brief_has_changed(task):
        edit = task.brief_edit
        remarks.append(Remark(at=edit.at, id=0, author=edit.by, size=0, kind=BRIEF))
    return remarks


def given_remarks(task: Task) -> list[Remark]:
    """The new ones that the active session has to deal with."""
    if (session := task.active) is None:
        return []
    last = session.hears.at, session.hears.id
    return [r for r in new_remarks(task) if r.kind == BRIEF or (r.at, r.id) <= last]


def quiet_from(task: Task) -> int:
    """When the reviewers count as having finished, unless one of them writes again."""
    last = task.pull_status.last_review_at if task.pull_status else 0
    return max(last, task.brief_edit.at if brief_has_changed(task) else 0) + QUIET_SECONDS


def brief_has_changed(task: Task) -> bool:
    """Whether a person has changed the objective or acceptance that the work was made for."""
    submitted, edit = task.state.hand_in, task.brief_edit
    differs = submitted.brief not in ("", task.brief_digest)
    return differs and edit.at >= submitted.began and bool(edit.by) and task.vetted


def has_lapsed(task: Task, by: str, at: int) -> bool:
    """Whether a person wrote after an approval or `/task accept`, or its text is unanswered."""
    if (pull := task.pull_status) is None:
        return False
    if at < pull.last_written_at or (at == pull.last_written_at and by not in pull.approved_since):
        return True
    return any(
        remark.at >= at if remark.kind == BRIEF else remark.approves and remark.at == at
        for remark in new_remarks(task)
        if remark.kind == BRIEF or remark.author == by
    )
