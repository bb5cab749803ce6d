"""Whom the comment of a blocked task mentions."""

from hidratador.core.policy import Policy
from hidratador.core.rules import FAILING
from hidratador.core.state import BLOCKED
from hidratador.core.task import Task
from hidratador.core.trust import Trust, is_bot


def to_mention(task: Task, policy: Policy, trust: Trust) -> list[str]:
    approver = task.state.approval.by if task.state.approval else ""
    people = [who for who in (approver, task.author) if who and not is_bot(who)]
    return list(policy.notify) or list(filter(trust.operator, people))[:1]


def failed_under_a_persons_account(task: Task) -> bool:
    """GitHub tells nobody of their own comment, so its mention may have reached no one."""
    just_failed = task.status == BLOCKED and task.record.verb in FAILING and not task.closed
    return just_failed and bool(task.record_author) and not is_bot(task.record_author)


def nobody_was_told(task: Task, policy: Policy, trust: Trust) -> bool:
    if not failed_under_a_persons_account(task):
        return False
    return set(map(str.lower, to_mention(task, policy, trust))) == {task.record_author.lower()}
