"""Whose turn it is. Every view of a task, and every notification, is made from `turn_of`."""

from typing import cast

from hidratador.core import remedies
from hidratador.core.approvals import is_approved
from hidratador.core.blockers import checks_wait
from hidratador.core.errors import DailyCapReached
from hidratador.core.facts import Facts
from hidratador.core.guards import under_daily_cap, unmet
from hidratador.core.ids import cite
from hidratador.core.landing import conflict_wait, merge_wait
from hidratador.core.next_step import forecast
from hidratador.core.notices import REVIEW_READY, recipients
from hidratador.core.plan_waits import pending_wait, proposal_wait, split_wait
from hidratador.core.revisions import quiet_at
from hidratador.core.starting import dependency_wait, start_wait
from hidratador.core.state import BLOCKED, CAUSES, CLOSED, IN_PROGRESS, INBOX, READY
from hidratador.core.stillness import STILL_SECONDS, is_still, still_at
from hidratador.core.task import Task
from hidratador.core.views import problem
from hidratador.core.wait import AGENT, GITHUB, PERSON, RUNNER, Todo, Wait, on_pull, pull_name
from hidratador.text.words import shortened

_REVISIONS = {
    "conflict": "it conflicts with its base",
    "checks": "its checks fail",
    "review": "a reviewer has written on it",
    "update": "it is behind its base",
}
_START_A_RUNNER = "Run `hidratador run --next --apply` in a checkout, or push to {} yourself."


def turn_of(task: Task, facts: Facts, reader: str = "") -> Wait:
    """What an expected task waits for. Only its steps depend on who is to read them."""
    if not task.is_task or task.status in CLOSED:
        return Wait()
    wait = _wait(_without_holds(task, facts), facts, reader)
    if not task.held:
        return wait
    then = wait.steps if wait.turn == PERSON else ()
    hold = f"on hold with {cite(task.held_by)}" if task.held_by else "on hold"
    reason = f"{hold}; {wait.reason}" if wait.reason else hold
    steps = (remedies.resume(task), *then)
    return wait._replace(turn=PERSON, cause="hold", reason=reason, steps=steps)


def needs_you(task: Task, wait: Wait) -> bool:
    """An inbox may be long, and is nobody's debt."""
    return wait.turn == PERSON and (task.status != INBOX or task.held)


class _Unheld:
    """The same facts, on a board that is not on hold."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts

    def board_holds(self) -> list[str]:
        return []

    def expected(self, task: str) -> Task | None:
        found = self._facts.expected(task)
        return found and found._replace(held=False)

    def __getattr__(self, name: str) -> object:
        return getattr(self._facts, name)


def _without_holds(task: Task, facts: Facts) -> Task:
    """An approval, an answer or a retry that only waits out a hold is not asked for again."""
    if task.status == BLOCKED or (task.status == INBOX and task.intents):
        return forecast(task._replace(held=False), cast(Facts, _Unheld(facts))).task
    return task


def _wait(task: Task, facts: Facts, reader: str) -> Wait:
    if trouble := problem(task):
        return _unreadable(task, facts, trouble)
    if task.status == INBOX:
        return pending_wait(task, facts) or _inbox(task, facts)
    if task.is_split:
        return split_wait(task, facts)
    if task.status == READY:
        return start_wait(task, facts) or Wait(RUNNER, "ready")
    if task.status == IN_PROGRESS:
        return Wait(AGENT, "working")
    if task.status == BLOCKED:
        return proposal_wait(task, facts) if task.has_open_plan else _blocked(task, facts)
    if not task.state.pull:
        step = remedies.accept(task, facts, reader)
        return Wait(PERSON, "accept", "the work is ready for review", (step,))
    if task.pull_status is None:
        return _unread(task, facts)
    return _when_still(task, _in_review(task, facts, reader), facts)


def _unreadable(task: Task, facts: Facts, trouble: str) -> Wait:
    if task.newer_format:
        return Wait(PERSON, "upgrade", trouble, (Todo("Upgrade Hidratador.", task.url),))
    if task.tampered_by:
        return Wait(PERSON, "tampered", trouble, remedies.offer_again(task, facts))
    return Wait(PERSON, "brief", trouble, (Todo("Correct the issue's text.", task.url),))


def _unread(task: Task, facts: Facts) -> Wait:
    """The next sync reads it, unless GitHub has deleted or hidden it."""
    if facts.now < (until := task.record_at + STILL_SECONDS) or facts.pull(task.state.pull):
        return Wait(RUNNER, "unread", f"{pull_name(task)} has not been read yet", until=until)
    steps = remedies.offer_again(task, facts)
    return Wait(PERSON, "pull_gone", f"{pull_name(task)} cannot be found", steps)


def _inbox(task: Task, facts: Facts) -> Wait:
    approve = Wait(PERSON, "inbox", "waiting for approval", (remedies.triage(task),))
    first = dependency_wait(task, facts, facts.cycle(task.id)) if task.depends_on else None
    if first is None:
        return approve
    return approve._replace(
        reason=f"{approve.reason}; {first.reason}",
        steps=(*first.steps, *approve.steps),
        awaits=first.awaits,
    )


def _blocked(task: Task, facts: Facts) -> Wait:
    category = task.failures[-1].category if task.failures else "tool"
    summary = (task.failures and task.failures[-1].summary) or CAUSES.get(category, "")
    summary = shortened(summary, 200)
    self_explaining = category == "tool" or summary in CAUSES.values()
    return Wait(
        PERSON,
        "question" if task.awaits_answer else "failure",
        summary if self_explaining else f"{category.replace('_', ' ')}: {summary}",
        remedies.offer_again(task, facts),
        awaits=tuple(unmet(task, facts)),
    )


def _in_review(task: Task, facts: Facts, reader: str) -> Wait:
    assert task.pull_status
    policy, pull, name = facts.policy, task.pull_status, pull_name(task)
    if task.revision:
        due = Wait(
            RUNNER, task.revision, _REVISIONS[task.revision], (on_pull(task, _START_A_RUNNER),)
        )
        wait = start_wait(task, facts) or due
        return wait._replace(reason=f"{name} awaits a revision: {wait.reason}")
    if quiet := quiet_at(task, policy, facts.now):
        reason = f"{name} has new remarks, which a revision will soon take up"
        return Wait(GITHUB, "quiet", reason, until=quiet)
    if checks := checks_wait(task, facts.now):
        return checks
    if pull.conflicts and (conflict := conflict_wait(task, policy)):
        return conflict
    if pull.draft:
        step = on_pull(task, "Mark {} as ready for review.")
        return Wait(PERSON, "draft", f"{name} is a draft", (step,))
    approved = is_approved(task, policy)
    if pull.objector or (pull.changes_requested and not approved):
        step = on_pull(task, "Review {} again, or dismiss the request for changes.")
        return Wait(PERSON, REVIEW_READY, f"{name} has a request for changes", (step,))
    if not (policy.merge and approved):
        return _ready(task, facts, reader)
    if not task.vetted:
        reason = f"{name} is approved, but an outsider has edited the issue"
        return Wait(PERSON, "edited", reason, remedies.offer_again(task, facts))
    wait = merge_wait(task, policy, facts.now)
    if wait.turn == RUNNER and task.refusal:
        return refused_merge(task, task.refusal)
    return wait


def _ready(task: Task, facts: Facts, reader: str) -> Wait:
    step, name = remedies.review(task, facts, reader), pull_name(task)
    if is_approved(task, facts.policy):
        step = on_pull(task, "Merge {}.")
        return Wait(PERSON, REVIEW_READY, f"{name} is approved, and ready to merge", (step,))
    return _approved_in_vain(task, facts) or Wait(
        PERSON, REVIEW_READY, f"{name} is ready for review", (step,)
    )


def _approved_in_vain(task: Task, facts: Facts) -> Wait | None:
    """If all who would be asked have given an approval that cannot count, they think it is done."""
    assert task.pull_status
    pull = task.pull_status
    approvers = {each.by.lower() for each in pull.approvals if each.commit == pull.head}
    people = recipients(task, facts) if approvers and facts.policy.merge else []
    whys = [
        who.lower() in approvers and remedies.why_no_approver(task, facts, who) for who in people
    ]
    if not (whys and all(whys)):
        return None
    reason = f"the approval of {pull_name(task)} does not count, since {people[0]} {whys[0]}"
    step = on_pull(task, "Ask another maintainer to approve {}.")
    return Wait(PERSON, "other_approver", reason, (step,))


def refused_merge(task: Task, words: str) -> Wait:
    """`words` are GitHub's or the gate's."""
    reason = f"{pull_name(task)} is approved, but cannot be merged"
    step = on_pull(task, "Put that right, and the next poll merges {}.")
    return Wait(PERSON, "refused", reason, (step,), occasion=words, detail=words)


def _when_still(task: Task, wait: Wait, facts: Facts) -> Wait:
    """Whatever a pull request waits for may never come, so in the end a person has to look."""
    if wait.turn not in (RUNNER, GITHUB):
        return wait
    if not is_still(task, facts.now):
        return wait._replace(until=min(filter(None, (wait.until, still_at(task)))))
    try:
        if task.revision:
            under_daily_cap(facts)
    except DailyCapReached as cap:  # then starting a runner would not help
        wait = wait._replace(detail=cap.message, steps=(Todo(cap.hint),))
    return wait._replace(
        turn=PERSON,
        cause=f"still_{wait.cause}",
        reason=f"{wait.reason}, and nothing has happened for six hours",
        steps=wait.steps or (on_pull(task, "See what holds up {}."),),
    )
