"""A pull request's status, as a pure function of its reviews and checks."""

from collections.abc import Iterator

from hidratador.core.ids import BRANCH_PREFIX
from hidratador.core.pull_request import PullStatus, Remark
from hidratador.core.records import OURS
from hidratador.core.thread import CiCheck, Comment, Pull, Review
from hidratador.core.trust import Trust, is_bot

_FRAME = 150  # bytes that a packet puts around a remark
_LONGEST_REMARK = 1500  # a longer one may be cut
_PROBLEMS = {
    "failed": "fails on the base too",
    "cancelled": "was cancelled",
    "unapproved": "awaits approval",
}


def pull_status(task: str, pull: Pull, trust: Trust) -> PullStatus:
    checks = relevant_checks(pull.checks)
    state, failed = overall_state(checks), fixable_failures(pull)
    said = [comment for comment in pull.comments() if is_feedback(comment, trust)]
    said += (r.comment for r in pull.reviews if r.verdict != "commented" and _counts(r, trust))
    latest = verdicts(pull, trust)
    approvers = [r.comment.author for r in latest if (r.verdict, r.commit) == _approval(pull)]
    objectors = [r.comment.author for r in latest if r.verdict == "changes_requested"]
    blocking = list(filter(trust.operator, objectors))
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
        remarks=tuple(sorted(remarks(pull, trust))),
        last_review_at=max((comment.at for comment in said), default=0),
        last_human_review_at=max((c.at for c in said if not is_bot(c.author)), default=0),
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


def is_feedback(comment: Comment, trust: Trust) -> bool:
    """Whether a reviewer wrote it. What we posted never counts, whatever account it came from."""
    has_text = comment.body.strip() and not comment.body.startswith(OURS)
    return bool(has_text) and not comment.minimized and trust.reviews(comment)


def verdicts(pull: Pull, trust: Trust) -> list[Review]:
    """Each reviewer's last review that was more than a comment."""
    given = (r for r in pull.reviews if r.verdict != "commented" and _counts(r, trust))
    return list({review.comment.author: review for review in given}.values())


def remarks(pull: Pull, trust: Trust) -> Iterator[Remark]:
    """Requests for changes, and open line comments by whoever has not approved since."""
    settled = {
        review.comment.author: (review.comment.at, review.comment.id)
        for review in pull.reviews
        if review.verdict in ("approved", "dismissed")
    }
    for review in verdicts(pull, trust):
        if review.verdict == "changes_requested":
            yield _remark(review.comment, "")
    for thread in (thread for thread in pull.threads if not thread.resolved):
        for said in thread.comments:
            is_open = (said.at, said.review) > settled.get(said.author, (0, 0))
            if is_open and is_feedback(said, trust):
                yield _remark(said, said.path + thread.hunk)


def _counts(review: Review, trust: Trust) -> bool:
    """An edit changes a review's text, and never its verdict."""
    return trust.reviews(review.comment._replace(edited=0))


def _approval(pull: Pull) -> tuple[str, str]:
    return "approved", pull.head


def _remark(comment: Comment, place: str) -> Remark:
    size = min(len((comment.body + place).encode()), _LONGEST_REMARK) + _FRAME
    return Remark(comment.at, comment.id, comment.author, size)
