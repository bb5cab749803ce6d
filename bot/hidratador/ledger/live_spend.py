"""What the agents on this machine have spent since their last checkpoints. It is only shown."""

import json

from hidratador.core.spend import Spend
from hidratador.core.task import Task
from hidratador.ledger.mirror import Mirror

_KEY = "live_spend:"


def note(mirror: Mirror, task: str, session: str, spend: Spend) -> None:
    mirror.set(_KEY + task, json.dumps([session, spend.tokens, spend.micro_dollars]))


def forget(mirror: Mirror, task: str) -> None:
    mirror.ledger.rows("DELETE FROM meta WHERE board = ? AND key = ?", mirror.board, _KEY + task)


def unrecorded(mirror: Mirror, task: Task) -> Spend:
    """What its session has spent beyond what its thread says."""
    session = task.active
    if session is None or not (text := mirror.get(_KEY + task.id)):
        return Spend()
    noted_for, tokens, cost = json.loads(text)
    if noted_for != session.id:
        return Spend()
    more_cost = None if cost is None else max(cost - (session.cost or 0), 0)
    return Spend(max((tokens or 0) - session.tokens, 0), more_cost)
