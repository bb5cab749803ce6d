"""The table of moves. Every change to every task is decided here.

A verb is its name in `Verb`, its row in `MOVES` and the template that the row names. The `/task`
parser, the help, the labels and the write path all read the row.
"""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

from hidratador.core import effects, guards, plan_moves
from hidratador.core.command import MAX_CONTEXT, MAX_NAME, MAX_REPORT, Command, Via, check_length
from hidratador.core.errors import Conflict, ValidationError, nearest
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
from hidratador.core.trust import is_bot


class Verb(StrEnum):
    """Records store these words, so a released one is never respelled."""

    READY = "ready"
    INBOX = "inbox"
    START = "start"
    CHECKPOINT = "checkpoint"
    FINISH = "finish"
    FAIL = "fail"
    RELEASE = "release"
    ACCEPT = "accept"
    RETRY = "retry"
    REVISE = "revise"
    ANSWER = "answer"
    CANCEL = "cancel"
    BUDGET = "budget"
    RESCOPE = "rescope"
    CONTEXT = "context"
    HOLD = "hold"
    RESUME = "resume"
    STATUS = "status"
    HELP = "help"
    PLAN = "plan"
    PROPOSE = "propose"
    ACCEPT_PLAN = "accept_plan"
    SPLIT = "split"
    ADOPT = "adopt"
    DISCARD = "discard"
    WAIVE = "waive"
    CONCLUDE = "conclude"
    ACCEPT_PART = "accept_part"
    MERGE_PART = "merge_part"
    MERGE = "merge"
    REJECT = "reject"
    COMPLETE = "complete"
    SELF_CLOSE = "self_close"
    DROP = "drop"
    REOPEN = "reopen"
    VOID = "void"
    WITHDRAW = "withdraw"
    STALL = "stall"
    NOTIFY = "notify"
    RESTATE = "restate"
    REFUSE = "refuse"
    UNKNOWN = "slash"


class Move(NamedTuple):
    sources: tuple[str, ...]
    target: str | None  # None: the station that the effect leaves it in
    template: str  # writes the record's comment
    guards: Sequence[Callable[[Task, Command, Facts], None]] = ()
    effect: Callable[[Task, Command, Facts], State] = effects.nothing
    usage: str = ""  # what a person types; a verb with none cannot be typed
    purpose: str = ""  # what the help says of it
    by_label: bool = False  # its target's label asks for it
    note: str = "reason"  # the name under which the record keeps its text; "" drops the text
    typed_evidence: bool = False  # what a person types after it is evidence
    refusal: str = "task is {actual}; expected {expected}"
    rivals: tuple[str, ...] = ()  # the stations whose scopes must be read before it is decided
    holds: bool | None = None  # puts the hold label on, or takes it off
    renews: bool = False  # its record is the session's comment, from which the lease runs
    fails: bool = False  # its record tells of a failure
    attaches: bool = False  # its text is context for the next packet
    reoffers: bool = False  # it has no target, yet may be what makes a task READY
    awaits_resume: bool = False  # under a hold it waits, where others are refused
    to_review: Callable[[Task], object] | None = None  # when it leads there, not to its target


def _no_such_command(task: Task, command: Command, facts: Facts) -> None:
    guess = nearest(command.label, list(TYPED), cutoff=0.6)
    raise ValidationError(f"there is no command /task {command.label}", guess)


MOVED, REPLY = "moved.md.j2", "reply.md.j2"
SESSION, FAILURE = "session.md.j2", "blocked.md.j2"
PROPOSAL, PLAN_STEP = "plan.md.j2", "plan_step.md.j2"
_WORKING = (IN_PROGRESS,)
_CANNOT = "cannot {verb} a {actual} task"

# fmt: off
MOVES = {
    Verb.READY: Move(
        (INBOX,), READY, MOVED, [plan_moves.not_pending, guards.readable, guards.may_approve],
        effects.approve, "/task ready", "approve the issue as it now reads",
        by_label=True, note="", awaits_resume=True,
    ),
    Verb.INBOX: Move((READY,), INBOX, MOVED, [], effects.unapprove, by_label=True),
    Verb.START: Move(
        (READY, INBOX, REVIEW), IN_PROGRESS, SESSION,
        [plan_moves.unsplit, plan_moves.not_pending,
         guards.revision_due, guards.unheld, guards.approved, guards.readable, guards.unblocked,
         guards.funded, guards.affordable, guards.scope_free],
        effects.start, "/task start", "take it yourself",
        by_label=True, note="", renews=True, refusal=guards.NOT_ON_OFFER,
        rivals=OPEN,  # only a new claim must yield to an unanswered one
    ),
    Verb.CHECKPOINT: Move(
        _WORKING, None, SESSION, [guards.unheld, guards.totals_rise], effects.checkpoint,
        rivals=RESERVING, renews=True,
    ),
    Verb.FINISH: Move(
        _WORKING, REVIEW, MOVED,
        [guards.unheld, guards.totals_rise, guards.pull_is_this_work, plan_moves.not_only_planning],
        effects.finish, "/task finish EVIDENCE", "submit the work for review",
        by_label=True, typed_evidence=True, rivals=RESERVING,
    ),
    Verb.FAIL: Move(
        _WORKING, BLOCKED, FAILURE, [guards.totals_rise], effects.fail,
        "/task fail REASON", "give up, and keep its paths reserved",
        by_label=True, note="summary", fails=True,
    ),
    Verb.RELEASE: Move(
        _WORKING, READY, MOVED, [guards.totals_rise], effects.release,
        "/task release", "give it back", by_label=True,
        to_review=lambda task: task.active and task.active.revision,
    ),
    Verb.ACCEPT: Move(
        (REVIEW,), DONE, MOVED, [guards.unheld, guards.may_merge, guards.second_account],
        effects.accept, "/task accept", "accept the work, or a plan", by_label=True,
        refusal=_CANNOT,
        to_review=lambda task: task.state.pull,  # it is done once that is merged
    ),
    Verb.RETRY: Move(
        (BLOCKED, REVIEW), READY, MOVED, [guards.unheld, guards.still_open], effects.retry,
        "/task retry REASON", "try again", by_label=True, refusal=_CANNOT,
    ),
    Verb.PLAN: Move(
        (INBOX, READY, BLOCKED), READY, PLAN_STEP,
        [guards.still_open, plan_moves.not_pending, guards.readable, plan_moves.may_ask],
        plan_moves.ask, "/task plan TEXT", "have an agent post a plan before any work",
        refusal=_CANNOT, awaits_resume=True,
    ),
    Verb.REVISE: Move(
        (REVIEW, IN_PROGRESS), None, REPLY, [guards.agents_pull], effects.ask_for_revision,
        "/task revise TEXT", "send the pull request back to an agent", refusal=_CANNOT,
    ),
    Verb.ANSWER: Move((BLOCKED,), READY, MOVED, [], effects.answer, note="", awaits_resume=True),
    Verb.CANCEL: Move(
        OPEN, CANCELLED, MOVED, [], effects.stop,
        "/task cancel REASON", "drop it", by_label=True, refusal=_CANNOT,
    ),
    Verb.BUDGET: Move(
        OPEN, None, REPLY, [], effects.set_budget,
        "/task budget N", "set the budget, such as $5 or 500k tokens; +$5 adds to it", note="",
    ),
    Verb.RESCOPE: Move(
        RESERVING, None, REPLY, [guards.new_scope_free], effects.rescope, rivals=OPEN
    ),
    Verb.CONTEXT: Move(
        OPEN, None, REPLY, usage="/task context TEXT", purpose="tell the agent something",
        note="context", attaches=True,
    ),
    Verb.HOLD: Move(
        OPEN, None, REPLY, usage="/task hold", purpose="stop all work on it", holds=True
    ),
    Verb.RESUME: Move(
        STATIONS, None, REPLY, usage="/task resume", purpose="lift the hold", holds=False
    ),
    Verb.STATUS: Move(
        STATIONS, None, REPLY, usage="/task status", purpose="show where it stands", note=""
    ),
    Verb.HELP: Move(STATIONS, None, REPLY, usage="/task help", purpose="show this list", note=""),

    # Plans and parts. `plan_rules.meant` says which of these an "accept" is.
    Verb.PROPOSE: Move(
        _WORKING, BLOCKED, PROPOSAL, [guards.totals_rise, plan_moves.sound], plan_moves.propose,
        note="", fails=True,
    ),
    Verb.ACCEPT_PLAN: Move(
        (BLOCKED,), READY, PLAN_STEP,
        [plan_moves.by_a_person, guards.unheld, plan_moves.acceptable, plan_moves.read_first],
        plan_moves.accept,
    ),
    Verb.SPLIT: Move((READY,), None, PLAN_STEP, [plan_moves.awaits_these], plan_moves.split),
    Verb.WAIVE: Move(
        (READY,), None, PLAN_STEP, [plan_moves.by_a_person, plan_moves.lost_some], plan_moves.waive
    ),
    Verb.ACCEPT_PART: Move(
        (REVIEW,), None, PLAN_STEP, [guards.unheld, guards.second_account], effects.end_part,
        reoffers=True,
    ),
    Verb.MERGE_PART: Move(OPEN, None, PLAN_STEP, [], effects.end_part, reoffers=True),
    Verb.ADOPT: Move((INBOX,), READY, PLAN_STEP, [], plan_moves.adopt),
    Verb.DISCARD: Move(OPEN, CANCELLED, PLAN_STEP, [], effects.stop),
    Verb.CONCLUDE: Move((READY, INBOX), DONE, PLAN_STEP),

    # What has happened on GitHub, which there is no refusing
    Verb.MERGE: Move(OPEN, DONE, MOVED, [], effects.stop),
    Verb.REJECT: Move(RESERVING, BLOCKED, FAILURE, [], effects.fail, note="summary", fails=True),
    Verb.COMPLETE: Move(OPEN, DONE, MOVED, [], effects.stop),
    Verb.SELF_CLOSE: Move(OPEN, REVIEW, MOVED, [], effects.self_closed),
    Verb.DROP: Move(OPEN, CANCELLED, MOVED, [], effects.stop),
    Verb.REOPEN: Move((*CLOSED, REVIEW), INBOX, MOVED, [], effects.reopen),

    # What the board does of its own accord
    Verb.VOID: Move((READY,), INBOX, MOVED, [], effects.unapprove),
    Verb.WITHDRAW: Move(RESERVING, None, MOVED, [], effects.withdraw, reoffers=True),
    Verb.STALL: Move((REVIEW,), BLOCKED, FAILURE, [], effects.fail, note="summary", fails=True),
    Verb.NOTIFY: Move((BLOCKED,), None, REPLY),  # only in threads that 0.2 wrote to
    Verb.RESTATE: Move(STATIONS, None, REPLY, reoffers=True),
    Verb.REFUSE: Move(STATIONS, None, REPLY, note=""),  # the record of any refused intent
    Verb.UNKNOWN: Move(STATIONS, None, REPLY, [_no_such_command]),
}
# fmt: on
_UNASKED = (Verb.START, Verb.RESTATE, Verb.NOTIFY)
TYPED = {verb.value: move for verb, move in MOVES.items() if move.usage}
RENEWING = frozenset(verb for verb, move in MOVES.items() if move.renews)
FAILING = frozenset(verb for verb, move in MOVES.items() if move.fails)


def move_of(verb: str) -> Move:
    return MOVES[Verb(verb)]


def decide(task: Task, command: Command, facts: Facts) -> State:
    """The state after a command, or its refusal."""
    move = move_of(command.verb)
    check_sizes(command)
    guards.leased(task, command, facts)
    if task.status not in move.sources:
        expected = " or ".join(move.sources)
        message = move.refusal.format(verb=command.verb, actual=task.status, expected=expected)
        raise Conflict(message, guards.look_at(task))
    for guard in move.guards:
        guard(task, command, facts)
    state = move.effect(task, command, facts)
    if move.target:
        target = REVIEW if move.to_review and move.to_review(task) else move.target
        state = state._replace(status=target, prior_claim=None)
    if state.revisions.in_a_row and _is_from_a_person(command):
        state = state._replace(revisions=state.revisions._replace(in_a_row=0))
    return state if state.status in RESERVING else state._replace(claim=None)


def _is_from_a_person(command: Command) -> bool:
    """A worker may run under a person's account, and its claims and reports are not theirs."""
    if command.via == Via.CALL:
        by_hand = not (command.session or command.by_agent or command.verb in _UNASKED)
    else:
        by_hand = command.via != Via.RULE
    return by_hand and not is_bot(command.actor)


def check_sizes(command: Command) -> None:
    attaches = move_of(command.verb).attaches
    if attaches and not command.text.strip():
        raise ValidationError("the context is empty", "Give the text to attach.")
    check_length("text", command.text, MAX_CONTEXT if attaches else MAX_REPORT)
    check_length("evidence", command.evidence, MAX_REPORT)
    check_length("remaining work", command.remaining, MAX_REPORT)
    check_length("next step", command.next, MAX_REPORT)
    check_length("owner", command.owner, MAX_NAME)
    check_length("source label", command.label, MAX_NAME)


def verb_towards(station: str, status: str) -> Verb:
    """The move that a station's label asks for: the legal one, if there is one."""
    verbs = [verb for verb, move in MOVES.items() if move.by_label and move.target == station]
    return next((verb for verb in verbs if status in MOVES[verb].sources), verbs[0])
