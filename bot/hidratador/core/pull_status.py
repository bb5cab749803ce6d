"""A pull request's status, as a pure function of its reviews and checks."""

from hidratador.core.ids import BRANCH_PREFIX
from hidratador.core.pull_request import PullStatus
from hidratador.core.thread import CiCheck, Pull, Review
from hidratador.core.trust import Trust

_PROBLEMS = {
    "failed": "fails on the base too",
    "cancelled": "was cancelled",
    "unapproved": "awaits approval",
}


def pull_status(task: str, pull: Pull, trust: Trust) -> PullStatus:
    checks = relevant_checks(pull.checks)
    state, failed = overall_state(checks), fixable_failures(pull)
    latest = verdicts(pull, trust)
    approvers = [r.comment.author for r in latest if (r.verdict, r.commit) == _approval(pull)]
    objectors = [r.comment for r in latest if r.verdict == "changes_requested"]
    blocking = [c.author for c in objectors if trust.operator(c.author, c.at)]
    review = ""
    if approvers and not blocking:
        review = "approved"
    elif objectors:
        review = "changes_requested"
    blocker = f"{blocking[0]} has asked for changes" if blocking else _merge_blocker(pull, state)
    unfixable = (check for check in checks if check.state in _PROBLEMS and check not in failed)
    return PullStatus(
        head=pull.head,
        checks=state,
        conflicts=pull.conflicts,
        review=review,
        own_branch=pull.branch == BRANCH_PREFIX + task,
        failed=tuple(check._replace(summary="", url="") for check in failed if state == "failed"),
        check_problem=next(map(_check_problem, unfixable), ""),
        approvers=tuple(filter(trust.may_write, approvers)),
        merge_blocker=blocker,
        base=pull.base,
        updated=pull.updated,
        in_flux=pull.in_flux,
        checks_hidden=pull.checks_hidden,
        author=pull.author,
        draft=pull.draft,
        committed=pull.committed,
        base_head=pull.base_head,
        base_committed=pull.base_committed,
        changed_files=pull.changed_files,
        additions=pull.additions,
        deletions=pull.deletions,
    )


# Checks


def relevant_checks(checks: tuple[CiCheck, ...]) -> list[CiCheck]:
    """All but those of our own workflows, which are running whenever they ask."""

    def is_ours(check: CiCheck) -> bool:
        return (check.workflow or check.name).lower().split(" ")[0] == "hidratador"

    return [check for check in checks if _is_gate(check) or not is_ours(check)]


def overall_state(checks: list[CiCheck]) -> str:
    states = {check.state for check in checks} - {"passed"}
    if not states:
        return "passed" if checks else "none"
    return "pending" if "pending" in states else "failed"


def fixable_failures(pull: Pull) -> list[CiCheck]:
    """The failures that are the pull request's own."""

    def fails_on_base(check: CiCheck) -> bool:
        alike = (other for other in pull.base_checks if other.name == check.name)
        return any(o.state == "failed" and o.workflow == check.workflow for o in alike)

    failed = (check for check in relevant_checks(pull.checks) if check.state == "failed")
    return [check for check in failed if not _is_gate(check) and not fails_on_base(check)]


def _is_gate(check: CiCheck) -> bool:
    return check.name.lower() == "gate" or check.workflow.lower() == "hidratador gate"


def _check_problem(check: CiCheck) -> str:
    gate = _is_gate(check) and check.state == "failed"
    return f"the check {check.name[:100]} {'fails' if gate else _PROBLEMS[check.state]}"


def _merge_blocker(pull: Pull, checks: str) -> str:
    missing = checks == "none" and relevant_checks(pull.base_checks)
    causes = {
        "it is a draft": pull.draft,
        "its base branch was changed": pull.retargeted,
        "it has no checks yet, though its base has": missing,
        "this token cannot read its checks": pull.checks_hidden and not pull.clean,
    }
    return next((cause for cause, holds in causes.items() if holds), "")


# Reviews


def verdicts(pull: Pull, trust: Trust) -> list[Review]:
    """Each reviewer's last review that was more than a comment."""
    given = (r for r in pull.reviews if r.verdict != "commented" and _counts(r, trust))
    return list({review.comment.author: review for review in given}.values())


def _counts(review: Review, trust: Trust) -> bool:
    """An edit changes a review's text, and never its verdict."""
    return trust.reviews(review.comment._replace(edited=0))


def _approval(pull: Pull) -> tuple[str, str]:
    return "approved", pull.head
