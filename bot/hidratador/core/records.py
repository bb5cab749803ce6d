"""Records and keys as they are written in comments, and read back."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from hidratador.core.codec import decode, encode
from hidratador.core.state import IN_PROGRESS, INBOX, READY, REVIEW, STATIONS, Record, State
from hidratador.core.thread import Comment, Thread
from hidratador.core.trust import Trust
from hidratador.text.quoting import fenced

FORMAT = 3  # the newest that this release reads
USUAL_FORMAT = 2
OURS = "<!-- hidratador"  # how every comment of ours begins
SUPERSEDED = "<!-- hidratador-superseded -->"
KEY = r"[A-Za-z0-9._:/-]{1,100}"
CHECKPOINT_FIELDS = ("summary", "evidence", "next")

_KEY_LINE = re.compile(rf"<!-- hidratador:({KEY}):([0-9a-f]+) -->")
_RECORD_LINE = re.compile(r"<!-- hidratador-record:([0-9]{1,6}) (\{.*\}) -->")
_NOTE_INFO = "text note="


class Posted(NamedTuple):
    """A record with the comment that carries it."""

    record: Record
    comment: Comment


class History(NamedTuple):
    valid: list[Posted]  # oldest first; the last one is the state
    void: list[Posted]
    tampered: list[Comment]  # by an operator, but last edited by someone who was none by then
    newer_format: int = 0
    newer_since: int = 0  # the first comment in that format


def key_line(key: str, digest: str) -> str:
    return f"<!-- hidratador:{key}:{digest} -->"


def read_key(body: str) -> tuple[str, str]:
    """The key and digest that a comment begins with; empty if it has none."""
    match = _KEY_LINE.match(body)
    return (match[1], match[2]) if match else ("", "")


def record_line(record: Record) -> str:
    return f"<!-- hidratador-record:{_format_of(record.state)} {marker_data(record)} -->"


def _format_of(state: State) -> int:
    """Version 0.2.0 would do work that is only to be planned, and take a part for the whole."""
    planned = state.planning or state.plan or state.sub_tasks or state.ancestors
    return FORMAT if planned or state.partial or state.parts else USUAL_FORMAT


def marker_data(value: object) -> str:
    """With no angle bracket or @ in it, nothing in a marker can end it or ping anyone."""
    return encode(value).replace("<", r"\u003c").replace(">", r"\u003e").replace("@", r"\u0040")


def handoff_id(task: str, attempt: int) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._:/-]{1,80}", task):  # a local id may be no valid key
        from hidratador.core.digest import digest

        task = digest(task)
    return f"handoff-{task}-{attempt}"


def history(thread: Thread, trust: Trust) -> History:
    """A record is void if one with a lower comment id has its sequence number or a higher one."""
    found, trust = History([], [], []), trust.on(thread)
    for comment in thread.comments:
        match = _marker(comment.body)
        if match is None:
            continue
        if not trust.vouches_for(comment):
            found.tampered.extend([comment] if trust.operator(comment.author, comment.at) else [])
        elif int(match[1]) > FORMAT:
            since = found.newer_since or comment.id
            found = found._replace(newer_format=int(match[1]), newer_since=since)
        elif record := _read(match[2], thread.id, comment):
            if found.valid and record.seq <= found.valid[-1].record.seq:
                found.void.append(Posted(record, comment))
            else:
                found.valid.append(Posted(record, comment))
    return found


def key_holders(thread: Thread, key: str, trust: Trust) -> list[Comment]:
    """The comments published under a key, the one that holds it first."""
    trust = trust.on(thread)
    keyed = [c for c in thread.comments if read_key(c.body)[0] == key and trust.vouches_for(c)]
    void = {posted.comment.id for posted in history(thread, trust).void} if keyed else ()
    return [comment for comment in keyed if comment.id not in void]


def is_record(body: str) -> bool:
    return _marker(body) is not None


def checkpoint_note(number: int, field: str) -> str:
    return f"{field}-{number}"


def note_blocks(notes: Mapping[str, str]) -> dict[str, str]:
    """Long text lives in named code blocks, where people see all that a worker will."""
    return {name: fenced(text, _NOTE_INFO + name) for name, text in notes.items()}


def read_notes(body: str) -> dict[str, str]:
    """Steps over whole code blocks, so that a look-alike inside one is only text."""
    notes: dict[str, str] = {}
    lines = iter(body.replace("\r\n", "\n").split("\n"))
    for line in lines:
        if opening := re.fullmatch(r"(```+(?!`)|~~~+(?!~))([^`]*)", line):
            inside = []
            for inner in lines:
                if inner == opening[1]:
                    break
                inside.append(inner)
            if opening[2].startswith(_NOTE_INFO):
                notes.setdefault(opening[2].removeprefix(_NOTE_INFO), "\n".join(inside))
    return notes


def _marker(body: str) -> re.Match[str] | None:
    if not body.startswith(OURS):
        return None
    return _RECORD_LINE.match(body, body.find("\n") + 1 if _KEY_LINE.match(body) else 0)


def _is_possible(state: State) -> bool:
    """False for a marker that was damaged by hand, which must not stop the whole board."""
    session, claims = state.session, filter(None, (state.claim, state.prior_claim))
    keys = "".join(key for claim in claims for key in claim.scope)
    return (
        state.status in STATIONS
        and (session.origin in (INBOX, READY, REVIEW) if session else state.status != IN_PROGRESS)
        and (not state.pull or bool(re.fullmatch("[0-9]{1,9}", state.pull)))
        and keys.encode(errors="ignore").decode() == keys
    )


def _read(data: str, issue: str, comment: Comment) -> Record | None:
    try:
        record = decode(Record, data)
    except ValueError:
        return None
    state = record.state
    if record.issue != issue or record.seq < 1 or not _is_possible(state):
        return None
    if state.claim and not state.claim.since:
        state = state._replace(claim=state.claim._replace(since=comment.id))
    recent = tuple(visit._replace(left=visit.left or comment.at) for visit in record.recent)
    return record._replace(state=state, recent=recent)
