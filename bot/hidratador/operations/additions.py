"""What people add to a task while an agent works on it: a new brief, comments and context."""

from typing import NamedTuple

from hidratador.core.conversation import is_feedback, is_for_the_agent
from hidratador.core.digest import digest
from hidratador.core.records import history
from hidratador.core.task import Task
from hidratador.core.thread import Thread
from hidratador.core.trust import is_bot
from hidratador.engine.engine import Engine
from hidratador.operations.packets import answered
from hidratador.packets.cut import cut_middle
from hidratador.packets.material import Piece
from hidratador.packets.sanitise import sanitise
from hidratador.packets.select import attached, named

_SHORTEST_CUT = 1_000  # bytes


class Seen(NamedTuple):
    """How much of a task a worker has been given."""

    brief: str = ""  # its `Task.brief_digest`
    sources: frozenset[str] = frozenset()


class Additions(NamedTuple):
    pieces: list[Piece]  # safe to hand on
    seen: Seen  # once the worker has these too


def seen_now(engine: Engine, task_id: str) -> Seen:
    """For a worker whose packet is made from the mirror as it stands."""
    thread, task = answered(engine, task_id)
    pieces = (*_brief_context(task), *_written(engine, thread))
    return Seen(task.brief_digest, frozenset(piece.source for piece in pieces))


def additions(engine: Engine, task_id: str, seen: Seen) -> Additions:
    """As far as the mirror knows. Only people add anything, so no agent can keep another going."""
    thread, task = answered(engine, task_id)
    edit, brief = task.brief_edit, seen.brief
    pieces, others = [], _written(engine, thread)
    if task.vetted and task.active and edit.by and edit.at >= task.active.began:
        others = [*_brief_context(task), *others]
        if task.brief_digest != brief:
            texts = {"objective": task.brief.objective, "acceptance": task.brief.acceptance}
            pieces = [
                Piece(kind, f"brief/{kind}", named(edit.by), text or "(none)", task.url)
                for kind, text in texts.items()
            ]
            brief = task.brief_digest
    new = [piece for piece in others if piece.source not in seen.sources]
    budget = engine.mirror.policy.max_bytes
    share = max(budget // max(len(new), 1), _SHORTEST_CUT)
    return Additions(
        pieces=[*(_fitted(piece, budget) for piece in pieces), *(_fitted(p, share) for p in new)],
        seen=Seen(brief, seen.sources.union(piece.source for piece in new)),
    )


def _brief_context(task: Task) -> list[Piece]:
    text = task.brief.context
    piece = Piece("context", f"brief/{digest(text)}", named(task.brief_edit.by), text, task.url)
    return [piece] if text else []


def _written(engine: Engine, thread: Thread) -> list[Piece]:
    trust, repo = engine.trust.on(thread), engine.mirror.repo
    comments = [
        Piece("comment", f"comment/{c.id}", c.author, c.body, thread.link(c), markdown=True)
        for c in thread.comments
        if not is_bot(c.author) and is_feedback(c, trust)
        if is_for_the_agent(c, repo, engine.account)
    ]
    # Context is known by its text, since the record of a `/task context` may be still to come.
    context = [
        piece._replace(source=f"context/{digest(piece.text)}")
        for _, piece in attached(thread, history(thread, trust).valid)
        if not is_bot(piece.author)
    ]
    return [*context, *comments]


def _fitted(piece: Piece, limit: int) -> Piece:
    clean = sanitise(piece)[0]
    return clean._replace(text=cut_middle(clean.text, limit))
