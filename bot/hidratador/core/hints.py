"""Who wrote on a pull request expecting something that their words alone will not bring about."""

from hidratador.core.approvals import is_approved
from hidratador.core.policy import Policy
from hidratador.core.pull_request import Remark
from hidratador.core.remarks import new_remarks
from hidratador.core.state import BLOCKED, REVIEW
from hidratador.core.task import Task
from hidratador.core.trust import is_bot

_PRAISE_SECONDS = 7 * 86_400  # older praise is not worth a reply, as after an upgrade


def needs_reply(task: Task, policy: Policy, now: int) -> bool:
    """Whether its pull request is owed a hint, or has copies of one of our answers."""
    pull = task.pull_status
    hint = mistaken_approval(task, policy, now) or needs_retry_hint(task, policy)
    return bool(pull and (hint or pull.repeated_answers))


def needs_retry_hint(task: Task, policy: Policy) -> bool:
    """Whether a person wrote after a failure, and has not been told that no agent will hear it."""
    pull = task.pull_status
    if not (pull and task.status == BLOCKED and task.failures) or task.awaits_word:
        return False
    failed_at = task.failures[-1].at
    if task.read_only or task.retries_itself(policy) or pull.retry_hint_at >= failed_at:
        return False
    return any(each.at > failed_at and not is_bot(each.author) for each in pull.remarks)


def mistaken_approval(task: Task, policy: Policy, now: int) -> Remark | None:
    """An "LGTM" for the present head, whose author may expect a merge that will not come."""
    pull = task.pull_status
    if not (policy.merge and task.status == REVIEW and pull and pull.praise) or task.read_only:
        return None
    recent = pull.praise.at >= max(task.state.hand_in.at, now - _PRAISE_SECONDS)
    unapproved = not new_remarks(task) and not is_approved(task, policy)
    return pull.praise if recent and unapproved else None
