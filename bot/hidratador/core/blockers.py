"""What keeps a pull request from being merged, whatever other pull requests there are."""

from collections.abc import Sequence

from hidratador.core.approvals import approvals, current_change
from hidratador.core.checks import LATE_SECONDS
from hidratador.core.ids import cite
from hidratador.core.policy import Policy
from hidratador.core.scope import out_of_scope
from hidratador.core.task import Task
from hidratador.core.wait import GITHUB, PERSON, Todo, Wait, on_pull, pull_name

_LAG_SECONDS = 300  # for which GitHub may still show what a push or a rerun has replaced
_MAX_NAMED = 5
_ALLOWED_STATES = ("clean", "has_hooks", "unstable")
_RULES = (
    "The merge box of {} names the rule, such as another approval, a required check or an open "
    "conversation. Once it is met, the merge goes ahead."
)


def lag_ends(task: Task) -> int:
    """Until when GitHub may be showing what the last submission replaced; 0 if it is not."""
    pull, last = task.pull_status, task.state.hand_in
    if pull is None:
        return 0
    rerunning = pull.head == last.head and any(0 < c.job <= last.rerun for c in pull.failed)
    return last.at + _LAG_SECONDS if rerunning or pull.head == last.replaces else 0


def is_lagging(task: Task, now: int) -> bool:
    return now < lag_ends(task)


def late_at(task: Task) -> int:
    """When a check or a review bot that has not begun is no longer waited for."""
    return current_change(task).head_at + LATE_SECONDS


def checks_wait(task: Task, now: int) -> Wait | None:
    """None if its checks have passed, or it has none, and no other is waited for."""
    assert task.pull_status
    pull, name = task.pull_status, pull_name(task)
    if is_lagging(task, now) or pull.checks == "pending":
        step = on_pull(task, "If a check of {} hangs, run it again.")
        until = lag_ends(task) if is_lagging(task, now) else 0
        which = f" ({_listed(pull.running_checks)})" if pull.running_checks else ""
        reason = f"the checks of {name} are running{which}"
        return Wait(GITHUB, "checks_running", reason, (step,), until)
    if pull.checks == "failed":
        why = f"the check {pull.failed[0].name} fails" if pull.failed else pull.check_problem
        step = on_pull(task, "See to the checks of {}.")
        return Wait(PERSON, "checks_failed", f"on {name}, {why}", (step,))
    if pull.missing_checks and now < late_at(task):
        reason = f"{name} waits for checks that have not begun: {_listed(pull.missing_checks)}"
        return Wait(GITHUB, "checks_late", reason, until=late_at(task))
    return None


def merge_blocker(task: Task, policy: Policy, now: int) -> Wait | None:
    """For one that is approved. What needs a person comes first, since it will not pass."""
    return (
        _wrong_pull(task)
        or _outside_scope(task, policy)
        or asked_again(task, policy)
        or checks_wait(task, now)
        or _review_bot(task, policy, now)
        or _untested(task)
        or _githubs_rules(task)
    )


def githubs_consent(task: Task) -> Wait | None:
    """None only if GitHub says that no rule stands against it: an admin could merge past one."""
    assert task.pull_status
    pull, name = task.pull_status, pull_name(task)
    if pull.merge_state not in _ALLOWED_STATES:
        return Wait(GITHUB, "unknown", f"GitHub is working out whether {name} can be merged")
    if pull.checks_hidden and pull.merge_state == "unstable":
        reason = f"a check of {name} that this token cannot read has not passed"
        return Wait(GITHUB, "checks_hidden", reason, (on_pull(task, "See to the checks of {}."),))
    return None


def approved_but(task: Task, cause: str, why: str, advice: str) -> Wait:
    reason = f"{pull_name(task)} is approved, but {why}"
    return Wait(PERSON, cause, reason, (on_pull(task, advice),))


def _wrong_pull(task: Task) -> Wait | None:
    """A worker can name any pull request as its own, and that must not get it merged."""
    assert task.pull_status
    if not (task.pull_status.own_branch or task.state.pull in task.open_pulls):
        why = "it is not from the task's branch, and does not close the task"
        advice = f'If {{}} is this task\'s work, write "Closes {cite(task.id)}" in it, or merge it.'
        return approved_but(task, "foreign", why, advice)
    if task.pull_status.retargeted:
        advice = "Change the base of {} back, or merge it yourself."
        return approved_but(task, "retargeted", "its base branch was changed", advice)
    return None


def _outside_scope(task: Task, policy: Policy) -> Wait | None:
    """An early word. The gate has the last, since it sees renames, every file and every task."""
    assert task.pull_status
    if not task.limits or not task.pull_status.own_branch:
        return None
    if not (paths := out_of_scope(task.pull_status.files, task.limits, policy.shared_paths)):
        return None
    why = f"it changes files outside the task's scope: {_listed(paths)}"
    wait = approved_but(task, "scope", why, "")
    return wait._replace(steps=(Todo("Undo those, or add them to the issue's scope.", task.url),))


def asked_again(task: Task, policy: Policy) -> Wait | None:
    asked = {each.login.lower(): each.asked for each in task.reviewers if each.requested}
    newest = {approval.by: approval.at for approval in approvals(task, policy)}
    people = tuple(who for who, at in newest.items() if asked.get(who.lower(), 0) >= at)
    if not people:
        return None
    why = f"{_listed(people)} has since been asked to review it again"
    advice = "Review {} again, or remove the request."
    return approved_but(task, "asked_again", why, advice)._replace(people=people)


def _review_bot(task: Task, policy: Policy, now: int) -> Wait | None:
    assert task.pull_status
    listed = set(map(str.lower, policy.review_bots))
    bots = [who for who in task.pull_status.requested if who.lower() in listed]
    if not bots or now >= late_at(task):
        return None
    reason = f"{pull_name(task)} waits for a review by {_listed(bots)}"
    return Wait(GITHUB, "review_bot", reason, until=late_at(task))


def is_untested(task: Task) -> bool:
    """Whether checks are missing, and neither `verify` nor any check of the base has passed."""
    assert task.pull_status
    pull = task.pull_status
    return bool(pull.missing_checks) and not (
        pull.passed_a_base_check or task.state.verified == pull.head
    )


def _untested(task: Task) -> Wait | None:
    assert task.pull_status
    pull = task.pull_status
    if pull.conflicts or not is_untested(task):
        return None
    why = f"nothing has tested it, and these checks never began: {_listed(pull.missing_checks)}"
    return approved_but(task, "untested", why, "Start those checks on {}, or merge it yourself.")


def _githubs_rules(task: Task) -> Wait | None:
    assert task.pull_status
    if task.pull_status.merge_state != "blocked" or task.pull_status.queued:
        return None
    return approved_but(task, "rules", "a rule of its base branch does not allow it yet", _RULES)


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MAX_NAMED
    shown = ", ".join(name[:100] for name in names[:_MAX_NAMED])
    return f"{shown} and {more} more" if more > 0 else shown
