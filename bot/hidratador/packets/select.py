"""Chooses what may go into a task's packet, and in what order."""

from collections.abc import Iterator, Mapping

from hidratador.core.digest import digest
from hidratador.core.guards import unapproved
from hidratador.core.ids import cite
from hidratador.core.policy import Policy
from hidratador.core.records import (
    CHECKPOINT_FIELDS,
    Posted,
    checkpoint_note,
    handoff_id,
    history,
    read_notes,
)
from hidratador.core.remarks import brief_has_changed, new_remarks
from hidratador.core.rules import FAILING, Verb
from hidratador.core.state import CAUSES, DONE, PLAN
from hidratador.core.task import Task
from hidratador.core.thread import Comment, Thread, Threads, review_id
from hidratador.core.trust import LOCAL_ACCOUNT, Trust
from hidratador.packets.feedback import Feedback, feedback, is_command, is_ours
from hidratador.packets.material import Material, Omission, Piece
from hidratador.packets.plans import plan_pieces
from hidratador.text.words import counted


def select(
    task: Task,
    thread: Thread,
    others: Threads,
    policy: Policy,
    trust: Trust,
    logs: Mapping[int, str],
) -> Material:
    """`logs` has those of failed jobs, by their ids."""
    if not task.vetted:
        raise unapproved(task)
    review = others(review_id(task.state.pull)) if task.state.pull else None
    trust = trust.on(thread, review)
    records, brief = history(thread, trust).valid, task.brief
    discussion, withheld = _discussion(task, thread, trust)
    hidden = [Omission("brief", "hidden from readers", h, task.url) for h in brief.hidden]
    from_brief = [
        Piece(kind, f"brief/{kind}", named(task.author), text, task.url)
        for kind, text in [("objective", brief.objective), ("acceptance", brief.acceptance)]
        if text
    ]
    revises = task.revision or (task.active and task.active.revision) or new_remarks(task)
    reviews = feedback(task, review, logs, trust) if review else Feedback()
    as_typed = brief.paths if task.scope == brief.scope else task.scope
    return Material(
        task_id=task.id,
        title=task.title,
        url=task.url,
        handoff_id=handoff_id(task.id, task.next_attempt),
        attempt=task.next_attempt,
        scope=as_typed if task.limits else (),
        token_budget=task.token_budget(policy),
        tokens_used=task.tokens_used,
        revises=task.state.pull if revises else "",
        rejected=task.state.pull if review and review.closed and not review.completed else "",
        planning=task.state.planning,
        mandatory=(
            *from_brief,
            *_last_checkpoint(thread, records),
            *plan_pieces(task, thread, records),
            *_failure_and_replies(task, thread, review, records, trust),
            *_changed_brief(task),
            *_merge_request(task),
            *_revise_commands(task, thread, records),
        ),
        optional=(
            *reviews.due,
            *_context(task, thread, records),
            *reviews.earlier,
            *_dependency_results(task, others, trust),
            *discussion,
            *_attempts(task, thread, records),
        ),
        omitted=(*hidden, *withheld, *reviews.omitted),
    )


def attached(thread: Thread, records: list[Posted]) -> list[tuple[int, Piece]]:
    """Attached context with its priority: the highest first, then the newest."""
    found = [
        (posted.record.priority, piece._replace(label=posted.record.label))
        for posted in reversed(records)
        if posted.record.verb == Verb.CONTEXT
        for piece in _note("context", "context", thread, posted)
    ]
    return sorted(found, key=lambda pair: -pair[0])


def _context(task: Task, thread: Thread, records: list[Posted]) -> list[Piece]:
    pieces = attached(thread, records)
    if task.brief.context:
        own = Piece("context", "brief/context", named(task.author), task.brief.context, task.url)
        pieces.insert(sum(priority > 0 for priority, _ in pieces), (0, own))
    return [piece for _, piece in pieces]


def _note(kind: str, name: str, thread: Thread, posted: Posted, label: str = "") -> Iterator[Piece]:
    record, comment = posted
    if text := read_notes(comment.body).get(name):
        source = f"{kind}/{comment.id}/{name}"
        yield Piece(kind, source, named(record.actor), text, thread.link(comment), label)


def _last_checkpoint(thread: Thread, records: list[Posted]) -> Iterator[Piece]:
    for posted in [posted for posted in records if posted.record.checkpoints][-1:]:
        number, session = posted.record.checkpoints[-1].number, posted.record.state.session
        for field in CHECKPOINT_FIELDS:
            for piece in _note("checkpoint", checkpoint_note(number, field), thread, posted, field):
                yield piece._replace(author=session.owner if session else piece.author)


def _failure_and_replies(
    task: Task, thread: Thread, review: Thread | None, records: list[Posted], trust: Trust
) -> Iterator[Piece]:
    """The last failure or question, the last answer, and the reason for the last retry."""
    if (failure := task.state.failure) and failure.category != PLAN:
        failed = [posted for posted in records if posted.record.verb in FAILING]
        label = f"{failure.category}, attempt {failure.attempt}"
        matching = [p for p in failed[-1:] if p.record.state.failure == failure]
        bare = Piece("failure", "failure", "", CAUSES.get(failure.category, ""), task.url, label)
        piece = (
            next(_note("failure", "summary", thread, matching[0], label), bare)
            if matching
            else bare
        )
        asked = failure.category == "question"
        yield (
            piece._replace(kind="question", label=f"in attempt {failure.attempt}")
            if asked
            else piece
        )
    written = [*thread.comments, *(review.comments if review else ())]
    written += review.pull.comments() if review else ()
    for answer in (c for c in written if _is_answer(task, c) and trust.vouches_for(c)):
        source, url = f"comment/{answer.id}", thread.link(answer)
        yield Piece("answer", source, answer.author, answer.body, url, markdown=True)
    for posted in [posted for posted in records if posted.record.verb == Verb.RETRY][-1:]:
        yield from _note("retry", "reason", thread, posted)


def _merge_request(task: Task) -> Iterator[Piece]:
    cause = task.active.revision if task.active else task.revision
    if task.pull_status and cause in ("update", "conflict"):
        text = (
            f"Merge the newest commit of {task.pull_status.base} in, unless that is done or under "
            "way in your folder. Where both sides have edits, keep each whole if you can: then "
            "nobody has to review the change again."
        )
        yield Piece("request", "base", "", text)


def _changed_brief(task: Task) -> Iterator[Piece]:
    if task.pull_status and brief_has_changed(task):
        text = (
            "The objective or acceptance was changed after the work was submitted. "
            "Make the work meet them as they read above."
        )
        yield Piece("request", "brief/changed", task.brief_edit.by, text, task.url)


def _is_answer(task: Task, comment: Comment) -> bool:
    return task.state.answer is not None and comment.id == task.state.answer.comment


def _revise_commands(task: Task, thread: Thread, records: list[Posted]) -> Iterator[Piece]:
    """What `/task revise` said. One that came during an attempt is left for the next."""
    revisions = task.state.revisions
    last = task.active.hears.commands if task.active else revisions.commands
    for posted in (posted for posted in records if posted.record.verb == Verb.REVISE):
        state = posted.record.state
        if (
            state.pull == task.state.pull
            and revisions.heard.commands < state.revisions.commands <= last
        ):
            yield from _note("request", "reason", thread, posted)


def _dependency_results(task: Task, others: Threads, trust: Trust) -> Iterator[Piece]:
    for thread in filter(None, map(others, task.depends_on)):
        records = history(thread, trust).valid
        if records and records[-1].record.state.status == DONE:
            for posted in [posted for posted in records if posted.record.verb == Verb.FINISH][-1:]:
                pull = posted.record.state.pull
                label = cite(thread.id) + (f", pull request {cite(pull)}" if pull else "")
                yield from _note("dependency", "evidence", thread, posted, label)


def _discussion(task: Task, thread: Thread, trust: Trust) -> tuple[list[Piece], list[Omission]]:
    # Whoever approves or answers on the issue has read what stands above.
    approved = task.state.approval.at if task.state.approval else 0
    approved = max([approved, *(c.at for c in thread.comments if _is_answer(task, c))])
    pieces, withheld = [], []
    for comment in reversed(thread.comments):
        answer = _is_answer(task, comment) and trust.vouches_for(comment)
        if answer or is_ours(comment, trust) or is_command(comment, trust):
            continue
        source, url = f"comment/{comment.id}", thread.link(comment)
        seen = trust.vouches_for(comment) or max(comment.at, comment.edited) < approved
        if seen and not comment.minimized:
            author = comment.author or "ghost"
            pieces.append(Piece("discussion", source, author, comment.body, url, markdown=True))
        else:
            reason = "hidden by a maintainer" if seen else "an outsider's, and not approved"
            withheld.append(Omission(source, reason, digest(comment.body), url))
    return pieces, withheld


def _attempts(task: Task, thread: Thread, records: list[Posted]) -> Iterator[Piece]:
    """How earlier attempts ended, newest first, but for the failure that is shown already."""
    notes = dict[str, str]({Verb.FINISH: "evidence", Verb.FAIL: "summary", Verb.RELEASE: "reason"})
    for posted in reversed(records):
        state, verb = posted.record.state, posted.record.verb
        if (
            verb in notes
            and state.session
            and (verb, state.failure) != (Verb.FAIL, task.state.failure)
        ):
            spent = counted(state.session.tokens, "token")
            label = f"{state.attempt}, {state.session.status} at {spent}"
            if verb == Verb.FINISH:  # what it told the reviewers, which they may refer to
                yield from _note("attempt", "reason", thread, posted, f"{state.attempt}, summary")
            yield from _note("attempt", notes[verb], thread, posted, label)


def named(account: str) -> str:
    return "" if account == LOCAL_ACCOUNT else account
