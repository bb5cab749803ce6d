"""Finds what operators asked for in GitHub's own interface."""

from collections.abc import Iterator, Sequence

from hidratador.core.command import Command, Via
from hidratador.core.conversation import is_for_the_agent
from hidratador.core.digest import digest
from hidratador.core.policy import Policy
from hidratador.core.records import OURS, History, Posted
from hidratador.core.rules import Verb
from hidratador.core.task import Task
from hidratador.core.thread import Comment, Event, Thread
from hidratador.core.trust import Trust, is_bot
from hidratador.text.slash import slash_commands

ECHO_SECONDS = 60
Position = tuple[int, float]  # the last comment, and how many events have come by then


def intents(
    thread: Thread,
    review: Thread | None,
    written: Sequence[Command],
    history: History,
    policy: Policy,
    trust: Trust,
) -> list[Command]:
    """Every intent, answered or not, oldest first. `written` has the commands and the answers."""
    stations, records = policy.labels.stations(), history.valid
    events = [((event.after, index), event) for index, event in enumerate(thread.events, 1)]
    labelled = [(p, e) for p, e in events if e.kind == "labeled" and e.value.lower() in stations]
    beginnings = [place for place, _ in labelled[:1]] + [(p.comment.id, 0) for p in records[:1]]
    # What happened before the issue was a task was not said to us.
    start = min(beginnings, default=(0, 0))
    closings = [place for place, event in events if event.kind == "closed"]
    closing = closings[-1] if closings and thread.closed else (0, 0)
    taken_back = _taken_back(thread, labelled[-1][0][1]) if labelled else None

    comments = (*thread.comments, *(review.comments if review else ())) if written else ()
    plain = {comment.id for comment in comments}

    def position(command: Command) -> Position:
        """Both threads' plain comments share one run of ids. Reviews have only their times."""
        if command.comment in plain:
            return command.comment, 0
        earlier = [(comment.id, 0) for comment in comments if comment.at <= command.at]
        earlier += (place for place, event in events if event.at <= command.at and event.after)
        after, index = max(earlier, default=(0, 0))
        return after, index + 0.5

    found = [(place, command) for command in written if (place := position(command)) >= start]
    for place, event in events:
        if place < start and place != closing:
            continue
        command = _event_command(event, stations, trust)
        if command is None:
            continue
        overtaken = place < closing and command.via != Via.ISSUE
        if overtaken or event is taken_back or _is_echo(command, event, history):
            command = command._replace(via=Via.NOISE)
        found.append((place, command))
    return [command for _, command in sorted(found, key=lambda pair: pair[0])]


def typed_commands(thread: Thread, review: Thread | None, trust: Trust) -> list[Command]:
    """The `/task` commands on an issue, and anywhere on its pull request."""
    found = list(_commands(thread.comments, trust))
    if review:
        on_pull = [*review.comments, *sorted(review.pull.comments(), key=lambda c: (c.at, c.id))]
        found += (command._replace(on_pull=True) for command in _commands(on_pull, trust))
    return found


def _commands(comments: Sequence[Comment], trust: Trust) -> Iterator[Command]:
    for comment in comments:
        if comment.edited or comment.body.startswith(OURS) or not trust.vouches_for(comment):
            continue
        for index, (verb, text) in enumerate(slash_commands(comment.body)):
            yield Command(
                actor=comment.author,
                at=comment.at,
                via=Via.COMMENT,
                intent=digest(f"{comment.id}.{index}", 8),
                text=text,
                comment=comment.review or comment.id,
                label=verb[:40],
            )


def answers(
    task: Task, thread: Thread, records: list[Posted], trust: Trust, repo: str
) -> Iterator[Command]:
    """What people who are operators have written since a question or a plan that is still open."""
    if not records or not task.awaits_word:
        return
    accepts = [c for c in _commands(thread.comments, trust) if c.label == Verb.ACCEPT]

    def is_remark(comment: Comment) -> bool:
        accepted_since = any(c.actor == comment.author and c.comment > comment.id for c in accepts)
        return not accepted_since and is_for_the_agent(comment, repo, asked.author)

    def answer(author: str, at: int, comment: int) -> Command:
        intent = digest(f"{comment}.answer", 8)
        return Command(Verb.ANSWER, author, at, Via.COMMENT, intent, comment=comment)

    asked = next(p.comment for p in records if p.record.state.failure == task.state.failure)
    for comment in thread.comments:
        by_person = trust.vouches_for(comment) and not is_bot(comment.author)
        plain = not comment.body.startswith(OURS) and not comment.minimized
        is_reply = (
            comment.id > asked.id and by_person and plain and not slash_commands(comment.body)
        )
        if is_reply and (task.awaits_answer or is_remark(comment)):
            yield answer(comment.author, comment.at, comment.id)
    for remark in task.pull_status.remarks if task.pull_status else ():
        if (remark.at, remark.id) > (asked.at, asked.id) and not is_bot(remark.author):
            yield answer(remark.author, remark.at, remark.id)


def _event_command(event: Event, stations: dict[str, str], trust: Trust) -> Command | None:
    def meaning(verb: str, via: Via, text: str = "", owner: str = "") -> Command:
        return Command(verb, event.actor, event.at, via, digest(event.id, 8), text, owner=owner)

    operator = trust.operator(event.actor, event.at)
    match event.kind:
        case "labeled" if operator and not is_bot(event.actor) and event.value.lower() in stations:
            return meaning("", Via.LABEL, stations[event.value.lower()])
        case "assigned" if operator and event.value:
            return meaning(Verb.START, Via.ASSIGNMENT, owner=event.value)
        case "unassigned" if operator or event.actor == event.value:
            return meaning(Verb.RELEASE, Via.ASSIGNMENT, owner=event.value)
        case "closed" if event.value == "merged":
            return meaning(Verb.MERGE, Via.ISSUE)
        case "closed":
            completed = operator and event.value == "completed"
            return meaning(Verb.COMPLETE if completed else Verb.DROP, Via.ISSUE)
        case "reopened":
            return meaning(Verb.REOPEN, Via.ISSUE)
    return None


def _taken_back(thread: Thread, position: int) -> Event | None:
    """The newest station label, if whoever added it has removed it again: a slip of the hand."""
    added = thread.events[position - 1]
    undoing = ("unlabeled", added.actor, added.value)
    undone = any((e.kind, e.actor, e.value) == undoing for e in thread.events[position:])
    return added if undone else None


def _is_echo(command: Command, event: Event, history: History) -> bool:
    """Whether a label is our own display, written with a person's token and perhaps late."""
    if command.via != Via.LABEL:
        return False
    edited = (comment for comment in history.tampered if comment.author == event.actor)
    if any(c.id <= event.after and event.at <= max(c.edited, c.at + ECHO_SECONDS) for c in edited):
        return True
    if not (records := history.valid):
        return False
    before = [posted.record for posted in records if posted.comment.id <= event.after]
    if not before and records[0].record.seq == 1:
        return False
    record = before[-1] if before else records[0].record
    lately = (visit.station for visit in record.recent if visit.left >= event.at - ECHO_SECONDS)
    # The account may have been renamed since.
    authors = (posted.comment.author for posted in records if posted.record.seq <= record.seq)
    wrote = event.actor in (*record.writers, *authors)
    return wrote and command.text in (record.state.status, *lately)
