"""A task's turn as one reader sees it, and the list of all that needs them."""

from collections.abc import Sequence
from typing import NamedTuple

from hidratador.core.clock import stamp
from hidratador.core.codec import JSON
from hidratador.core.errors import DailyCapReached, OnHold
from hidratador.core.guards import board_unheld, under_daily_cap
from hidratador.core.remedies import RESUME_BOARD
from hidratador.core.state import REVIEW
from hidratador.core.task import Task
from hidratador.core.trust import is_bot
from hidratador.core.turn import needs_you, turn_of
from hidratador.ledger.mirror import Mirror
from hidratador.reports.cost import cap_lifts_at
from hidratador.reports.shell import ShownStep, UserShell
from hidratador.text.words import shortened

# By how long a decision takes. What has to be looked into is between these and a hold, which
# somebody has put there on purpose.
_RANKS = {"question": 1, "budget": 2, "dead_end": 2, "cycle": 2, "accept": 3, "review_ready": 3}
_RANKS |= {"sub_task_lost": 2, "plan": 3, "draft": 5, "hold": 6}
_TO_LOOK_INTO = 4
_LONG_DIFF = 100_000  # lines


class Explanation(NamedTuple):
    turn: str | None = None
    cause: str | None = None
    reason: str = ""
    needs_you: bool = False
    rank: int = 0  # the lower, the quicker the decision
    steps: Sequence[ShownStep] = ()

    @property
    def action(self) -> str:
        return ", then: ".join(step.text for step in self.steps)

    def to_json(self) -> JSON:
        steps = [step._asdict() for step in self.steps]
        return self._asdict() | {"steps": steps, "action": self.action}


def wait_of(task: Task, mirror: Mirror, shell: UserShell) -> Explanation:
    wait = turn_of(task, mirror, _reader(mirror, shell) if task.status == REVIEW else "")
    if not wait.turn:
        return Explanation()
    steps = (RESUME_BOARD, *wait.steps) if wait.steps and mirror.board_holds() else wait.steps
    return Explanation(
        turn=wait.turn,
        cause=wait.cause,
        reason=f"{wait.reason}: {shortened(wait.detail, 300)}" if wait.detail else wait.reason,
        needs_you=needs_you(task, wait),
        rank=_rank(task, wait.cause),
        steps=list(map(shell.show, steps)),
    )


def board_asks(mirror: Mirror, shell: UserShell) -> list[Explanation]:
    """What stops the whole board, which is one entry however many tasks it stops."""
    found = []
    try:
        board_unheld(mirror)
    except OnHold as hold:
        steps = [shell.show(RESUME_BOARD)]
        found.append(Explanation(None, "board_held", hold.message, needs_you=True, steps=steps))
    try:
        under_daily_cap(mirror)
    except DailyCapReached as cap:
        advice = f"Wait until {stamp(cap_lifts_at(mirror))}, or raise daily_cost in the policy."
        steps = [ShownStep(advice)]
        found.append(Explanation(None, "daily_cost", cap.message, needs_you=True, steps=steps))
    return found


def asks(mirror: Mirror, shell: UserShell) -> list[JSON]:
    """The key `needs_you`: the board's own entries, and then the quickest decisions first."""
    tasks = [(task.id, wait_of(task, mirror, shell)) for task in mirror.needing_you()]
    found: list[tuple[str | None, Explanation]] = [(None, ask) for ask in board_asks(mirror, shell)]
    found += sorted(tasks, key=lambda pair: pair[1].rank)
    return [{"task_id": id_, "reason": ask.reason, "action": ask.action} for id_, ask in found]


def _rank(task: Task, cause: str) -> int:
    """Of two reviews, that of fewer lines is the quicker."""
    pull = task.pull_status
    lines = pull.additions + pull.deletions if pull and cause == "review_ready" else 0
    return _RANKS.get(cause, _TO_LOOK_INTO) * _LONG_DIFF + min(lines, _LONG_DIFF - 1)


def _reader(mirror: Mirror, shell: UserShell) -> str:
    """A command runs under this ledger's account. An app types no comment, so a person will."""
    account = mirror.get("account") or ""
    return "" if shell.comments and is_bot(account) else account
