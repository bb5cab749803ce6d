"""Chooses what may go into a task's packet, and in what order."""

from collections.abc import Callable, Iterator

from hidratador.core.digest import digest
from hidratador.core.guards import unapproved
from hidratador.core.ids import cite
from hidratador.core.policy import Policy
from hidratador.core.records import (
    CHECKPOINT_FIELDS,
    OURS,
    Posted,
    checkpoint_note,
    handoff_id,
    history,
    read_notes,
)
from hidratador.core.rules import FAILING, Verb
from hidratador.core.state import CAUSES, DONE
from hidratador.core.task import Task
from hidratador.core.thread import Comment, Thread, review_id
from hidratador.core.trust import LOCAL_ACCOUNT, Trust, is_bot
from hidratador.packets.material import Material, Omission, Piece

Threads = Callable[[str], Thread | None]


def select(task: Task, thread: Thread, others: Threads, policy: Policy, trust: Trust) -> Material:
    if not task.vetted:
        raise unapproved(task)
    records, brief = history(thread, trust).valid, task.brief
    discussion, withheld = _discussion(task, thread, trust)
    hidden = [Omission("brief", "hidden from readers", h, task.url) for h in brief.hidden]
    from_brief = [
        Piece(kind, f"brief/{kind}", _named(task.author), text, task.url)
        for kind, text in [("objective", brief.objective), ("acceptance", brief.acceptance)]
        if text
    ]
    review = others(review_id(task.state.pull)) if task.state.pull else None
    as_typed = brief.paths if task.scope == brief.scope else task.scope
    return Material(
        task_id=task.id,
        title=task.title,
        url=task.url,
        handoff_id=handoff_id(task.id, task.next_attempt),
        attempt=task.next_attempt,
        scope=as_typed,
        token_budget=task.token_budget(policy),
        tokens_used=task.tokens_used,
        mandatory=(
            *from_brief,
            *_last_checkpoint(thread, records),
            *_setbacks(task, thread, records),
        ),
        optional=(
            *_context(task, thread, records),
            *(_review(review, task.state.pull, trust) if review else ()),
            *_results(task, others, trust),
            *discussion,
            *_attempts(task, thread, records),
        ),
        omitted=(*hidden, *withheld),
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
        own = Piece("context", "brief/context", _named(task.author), task.brief.context, task.url)
        pieces.insert(sum(priority > 0 for priority, _ in pieces), (0, own))
    return [piece for _, piece in pieces]


def _note(kind: str, name: str, thread: Thread, posted: Posted, label: str = "") -> Iterator[Piece]:
    record, comment = posted
    if text := read_notes(comment.body).get(name):
        source = f"{kind}/{comment.id}/{name}"
        yield Piece(kind, source, _named(record.actor), text, thread.link(comment), label)


def _last_checkpoint(thread: Thread, records: list[Posted]) -> Iterator[Piece]:
    for posted in [posted for posted in records if posted.record.checkpoints][-1:]:
        number, session = posted.record.checkpoints[-1].number, posted.record.state.session
        for field in CHECKPOINT_FIELDS:
            for piece in _note("checkpoint", checkpoint_note(number, field), thread, posted, field):
                yield piece._replace(author=session.owner if session else piece.author)


def _setbacks(task: Task, thread: Thread, records: list[Posted]) -> Iterator[Piece]:
    """The last failure, and the reason for the last retry."""
    if failure := task.state.failure:
        failed = [posted for posted in records if posted.record.verb in FAILING]
        label = f"{failure.category}, attempt {failure.attempt}"
        told = [p for p in failed[-1:] if p.record.state.failure == failure]
        bare = Piece("failure", "failure", "", CAUSES.get(failure.category, ""), task.url, label)
        yield next(_note("failure", "summary", thread, told[0], label), bare) if told else bare
    for posted in [posted for posted in records if posted.record.verb == Verb.RETRY][-1:]:
        yield from _note("retry", "reason", thread, posted)


def _review(review: Thread, pull: str, trust: Trust) -> Iterator[Piece]:
    if review.failed_checks:
        names = "\n".join(review.failed_checks)
        yield Piece("check", f"checks/{pull}", "", names, review.url, f"failed on {cite(pull)}")
    for index, comment in reversed(list(enumerate(review.comments))):
        if trust.vouches_for(comment) and not comment.minimized and not _is_ours(comment, trust):
            source, label = f"review/{pull}/{index}", comment.path or cite(pull)
            yield Piece("review", source, comment.author, comment.body, comment.url, label, True)


def _results(task: Task, others: Threads, trust: Trust) -> Iterator[Piece]:
    for thread in filter(None, map(others, task.depends_on)):
        records = history(thread, trust).valid
        if records and records[-1].record.state.status == DONE:
            for posted in [posted for posted in records if posted.record.verb == Verb.FINISH][-1:]:
                pull = posted.record.state.pull
                label = cite(thread.id) + (f", pull request {cite(pull)}" if pull else "")
                yield from _note("dependency", "evidence", thread, posted, label)


def _discussion(task: Task, thread: Thread, trust: Trust) -> tuple[list[Piece], list[Omission]]:
    approved = task.state.approval.at if task.state.approval else 0
    pieces, withheld = [], []
    for comment in reversed(thread.comments):
        if _is_ours(comment, trust) or _is_command(comment, trust):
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
            label = f"{state.attempt}, {state.session.status} at {state.session.tokens:,} tokens"
            yield from _note("attempt", notes[verb], thread, posted, label)


def _is_ours(comment: Comment, trust: Trust) -> bool:
    marked = comment.body.startswith(OURS) or is_bot(comment.author)
    return marked and trust.vouches_for(comment)


def _is_command(comment: Comment, trust: Trust) -> bool:
    """A one-line command. What it said that matters is in the record that answered it."""
    text = comment.body.strip()
    one_line = text.lower().split(" ")[0] == "/task" and "\n" not in text
    return one_line and not comment.edited and trust.operator(comment.author)


def _named(account: str) -> str:
    return "" if account == LOCAL_ACCOUNT else account
