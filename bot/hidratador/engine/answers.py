"""What is said on a pull request for a step: an answer, a failure, or how a revision ended.

Each goes out just before the step's record, under a key. A crash between the two repeats neither,
since the step is still owed and its comment is found. None is needed for the work to go on.
"""

from collections.abc import Iterator

from hidratador.core.approvals import voids_approval
from hidratador.core.conversation import RETRY_HINT, answer_line, answers_on, hint_key
from hidratador.core.digest import digest
from hidratador.core.hints import mistaken_approval, needs_reply, needs_retry_hint
from hidratador.core.next_step import Step
from hidratador.core.pull_request import COMMENT, LINE
from hidratador.core.records import OURS, history
from hidratador.core.remarks import brief_has_changed, given_remarks
from hidratador.core.rules import Verb
from hidratador.core.state import Record
from hidratador.core.task import Task
from hidratador.core.thread import Thread, review_id
from hidratador.core.writes import Write
from hidratador.engine.compose import postable, pull_text
from hidratador.engine.engine import Engine
from hidratador.packets.cut import cut_middle

_LONGEST_DIFF = 20_000  # bytes
_MAX_LINKS = 100


def answer_writes(
    engine: Engine, task: Task, after: Task, record: Record, step: Step
) -> list[Write]:
    """`task` is as the step finds it, and `after` as it leaves it."""
    review = _review(engine, task)
    if review is None:
        return []
    command = step.command
    if step.verb == Verb.FINISH and _owes_an_account(engine, task, step):
        # An attempt that repeats one which died after posting this puts its own words there.
        finished = [session.id for session in task.sessions if session.status == "finished"]
        key = f"revision-{digest(''.join(finished[-1:]), 8)}"
        text = _account(engine, task, review, step)
    elif step.move.fails and not review.closed:
        key = f"{step.verb}-{step.state.attempt}"
        text = pull_text(engine, after, record, step)
    elif command.on_pull:
        key = f"command-{command.intent}"
        text = pull_text(engine, after, record, step)
    else:
        return []
    return _keyed(engine, task, review, key, text)


def reactions(task: Task) -> list[Write]:
    """👀 on what a claim was given. A review's own text can take no reaction."""
    operations = {COMMENT: "react", LINE: "react_on_line"}
    return [
        Write(operations[remark.kind], task.state.pull, comment=remark.id)
        for remark in given_remarks(task)
        if remark.kind in operations
    ]


def upkeep_writes(engine: Engine, task: Task) -> list[Write]:
    """What the conversation needs with no step: copies removed, and how to approve or retry."""
    mirror = engine.mirror
    if not (needs_reply(task, mirror.policy, mirror.now) and (review := _review(engine, task))):
        return []
    writes = [
        Write("delete_comment", task.state.pull, comment=copy.id)
        for first, *copies in answers_on(review, engine.trust).values()
        for copy in copies
        if copy.author == engine.account or copy.body == first.body
    ]
    if needs_retry_hint(task, mirror.policy):
        text = engine.templates.render("not_retried.md.j2")
        writes += _keyed(engine, task, review, f"{RETRY_HINT}{task.failures[-1].at}", text)
    if praise := mistaken_approval(task, mirror.policy, mirror.now):
        text = engine.templates.render(
            "not_approved.md.j2",
            actor=praise.author,
            may_write=mirror.may_write(praise.author),
            did_the_work=task.was_worked_by(praise.author) and not mirror.policy.self_accept,
            opened_it=praise.author == review.pull.author,
        )
        writes += _keyed(engine, task, review, hint_key(praise.author), text)
    return writes


def _review(engine: Engine, task: Task) -> Thread | None:
    return engine.thread(review_id(task.state.pull)) if task.state.pull else None


def _keyed(engine: Engine, task: Task, review: Thread, key: str, text: str) -> list[Write]:
    body = f"{answer_line(key)}\n{text.strip()}"
    posted = answers_on(review, engine.trust).get(key)
    if not posted:
        return [Write("comment", task.state.pull, body)]
    if posted[0].body == body:
        return []
    return [Write("edit_comment", task.state.pull, body, comment=posted[0].id)]


# The end of a revision


def _owes_an_account(engine: Engine, task: Task, step: Step) -> bool:
    """A revision that nobody asked for, and that costs no approval, needs no comment."""
    session, heard = task.active, task.state.revisions.heard
    if not (session and session.head and task.pull_status) or step.state.pull != task.state.pull:
        return False
    retried = not session.revision and not (
        step.command.same_change and step.state.hand_in.replaces
    )
    asked = session.hears > heard or brief_has_changed(task)
    return retried or asked or voids_approval(task, step.state)


def _account(engine: Engine, task: Task, review: Thread, step: Step) -> str:
    command, old, new = step.command, _head_before(engine, task), step.state.hand_in.head
    repository = review.url.rpartition("/pull/")[0]
    voids = voids_approval(task, step.state)
    diff = postable(command.resolution) if voids else ""
    return engine.templates.render(
        "revised.md.j2",
        session=task.active,
        summary=postable(command.text or command.evidence),
        old=old[:7],
        new=new[:7],
        compare=f"{repository}/compare/{old}...{new}" if old != new else "",
        unanswered=list(_unanswered_threads(engine, task, review, command.replied))[:_MAX_LINKS],
        voids_approval=voids,
        resolution=cut_middle(diff, _LONGEST_DIFF),
    )


def _head_before(engine: Engine, task: Task) -> str:
    """The head that reviewers last saw. An attempt that failed since may have pushed its work."""
    assert task.active
    head = task.active.head
    for record, _ in reversed(history(engine.task(task.id)[0], engine.trust).valid):
        session = record.state.session
        if session is None or session.status == "finished" or not session.head:
            break
        if session.status in ("failed", "expired"):
            head = session.head
    return head


def _unanswered_threads(
    engine: Engine, task: Task, review: Thread, replied: tuple[int, ...]
) -> Iterator[dict[str, str]]:
    given = {remark.id for remark in given_remarks(task) if remark.kind == LINE}
    for thread in review.pull.threads:
        first = thread.comments[0]
        last = max((n for n, c in enumerate(thread.comments) if c.id in given), default=None)
        if last is None or first.id in replied:
            continue
        since = thread.comments[last + 1 :]
        if not any(c.body.startswith(OURS) and engine.trust.vouches_for(c) for c in since):
            place = f"{first.path}:{thread.line}" if thread.line else first.path
            yield {"place": postable(place), "url": first.url}
