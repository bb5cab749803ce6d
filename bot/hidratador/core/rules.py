"""The table of moves. Every change to every task is decided here."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from hidratador.core import effects as do
from hidratador.core import guards as if_
from hidratador.core.command import Command, check_sizes
from hidratador.core.errors import Conflict
from hidratador.core.facts import Facts
from hidratador.core.state import (
    BLOCKED,
    CANCELLED,
    CLOSED,
    DONE,
    IN_PROGRESS,
    INBOX,
    OPEN,
    READY,
    RESERVING,
    REVIEW,
    STATIONS,
    State,
)
from hidratador.core.task import Task

Guard = Callable[[Task, Command, Facts], None]


class Move(NamedTuple):
    sources: tuple[str, ...]
    target: str | None  # None: the station that the effect leaves it in
    guards: Sequence[Guard] = ()
    effect: Callable[[Task, Command, Facts], State] = do.nothing
    refusal: str = "task is {actual}; expected {expected}"


_WORKING = (IN_PROGRESS,)
_CANNOT = "cannot {verb} a {actual} task"
_TO_START = [if_.unheld, if_.approved, if_.readable, if_.unblocked, if_.funded, if_.scope_free]
_TO_FINISH = [if_.unheld, if_.tokens_rise, if_.pull_is_this_work]
_TO_ACCEPT = [if_.unheld, if_.no_pull, if_.second_account]

MOVES = {
    "ready": Move((INBOX,), READY, [if_.readable, if_.may_approve], do.approve),
    "inbox": Move((READY,), INBOX, [], do.unapprove),
    "start": Move((READY, INBOX), IN_PROGRESS, _TO_START, do.begin),
    "checkpoint": Move(_WORKING, None, [if_.unheld, if_.tokens_rise], do.beat),
    "finish": Move(_WORKING, REVIEW, _TO_FINISH, do.hand_in),
    "release": Move(_WORKING, READY, [if_.tokens_rise], do.let_go),
    "fail": Move(_WORKING, BLOCKED, [if_.tokens_rise], do.fail),
    "accept": Move((REVIEW,), DONE, _TO_ACCEPT, refusal=_CANNOT),
    "retry": Move((BLOCKED, REVIEW), READY, [if_.unheld, if_.still_open], do.retry, _CANNOT),
    "cancel": Move(OPEN, CANCELLED, [], do.stop, _CANNOT),
    "budget": Move(OPEN, None, [], do.set_budget),
    "rescope": Move(RESERVING, None, [if_.scope_free], do.rescope),
    "context": Move(OPEN, None),
    "hold": Move(OPEN, None),
    "resume": Move(STATIONS, None),
    "status": Move(STATIONS, None),
    "help": Move(STATIONS, None),
    # What has happened on GitHub, which there is no refusing
    "merge": Move(OPEN, DONE, [], do.stop),
    "reject": Move((REVIEW,), BLOCKED, [], do.fail),
    "complete": Move(OPEN, DONE, [], do.stop),
    "self_close": Move(OPEN, REVIEW, [], do.self_closed),
    "drop": Move(OPEN, CANCELLED, [], do.stop),
    "reopen": Move((*CLOSED, REVIEW), INBOX, [], do.reopen),
    # What the board does of its own accord
    "void": Move((READY,), INBOX, [], do.unapprove),
    "withdraw": Move(RESERVING, None, [], do.withdraw),
    "restate": Move(STATIONS, None),
}
LABEL_VERBS = ("ready", "inbox", "start", "finish", "release", "fail", "accept", "retry", "cancel")


def decide(task: Task, command: Command, facts: Facts) -> State:
    """The state after a command, or its refusal."""
    move = MOVES[command.verb]
    check_sizes(command)
    if_.leased(task, command, facts)
    if task.status not in move.sources:
        expected = " or ".join(move.sources)
        message = move.refusal.format(verb=command.verb, actual=task.status, expected=expected)
        raise Conflict(message, f"hidratador task-show {task.id}")
    for guard in move.guards:
        guard(task, command, facts)
    state = move.effect(task, command, facts)
    if move.target:
        state = state._replace(status=move.target, prior_claim=None)
    return state if state.status in RESERVING else state._replace(claim=None)


def verb_towards(station: str, status: str) -> str:
    """The move that a station's label asks for: the legal one, if there is one."""
    verbs = [verb for verb in LABEL_VERBS if MOVES[verb].target == station]
    return next((verb for verb in verbs if status in MOVES[verb].sources), verbs[0])
