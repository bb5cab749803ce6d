"""Where a pull request stands, as a pure function of its reviews and checks."""

from collections.abc import Iterator

from hidratador.core.ids import BRANCH_PREFIX
from hidratador.core.records import OURS
from hidratador.core.task import Remark, Standing
from hidratador.core.thread import CiCheck, Comment, Pull, Review
from hidratador.core.trust import Trust, is_bot

_FRAME = 150  # bytes that a packet puts around a remark
_LONGEST_REMARK = 1500  # a longer one may be cut
_STUCK = {
    "failed": "fails on the base too",
    "cancelled": "was cancelled",
    "unapproved": "awaits approval",
}


def standing(task: str, pull: Pull, trust: Trust) -> Standing:
    checks = counted(pull.checks)
    state, failed = summed_up(checks), mendable(pull)
    said = [comment for comment in pull.comments() if is_heard(comment, trust)]
    said += (r.comment for r in pull.reviews if r.verdict != "commented" and _counts(r, trust))
    stands = verdicts(pull, trust)
    approvers = [r.comment.author for r in stands if (r.verdict, r.commit) == _approval(pull)]
    objectors = [r.comment.author for r in stands if r.verdict == "changes_requested"]
    blocking = list(filter(trust.operator, objectors))
    return Standing(
        head=pull.head,
        checks=state,
        conflicts=pull.conflicts,
        review="approved" if approvers and not blocking else "changes_requested" * bool(objectors),
        ours=pull.branch == BRANCH_PREFIX + task,
        failed=tuple(check._replace(summary="", url="") for check in failed if state == "failed"),
        stuck=next((_stuck(c) for c in checks if c.state in _STUCK and c not in failed), ""),
        remarks=tuple(sorted(remarks(pull, trust))),
        reviewed=max((comment.at for comment in said), default=0),
        word=max((comment.at for comment in said if not is_bot(comment.author)), default=0),
        approvers=tuple(filter(trust.may_write, approvers)),
        unfit=f"{blocking[0]} has asked for changes" if blocking else _unfit(pull, state),
        base=pull.base,
        updated=pull.updated,
        in_flux=pull.in_flux,
        checks_hidden=pull.checks_hidden,
    )


# Checks


def counted(checks: tuple[CiCheck, ...]) -> list[CiCheck]:
    """All but those of our own workflows, which are running whenever they ask."""

    def is_ours(check: CiCheck) -> bool:
        return (check.workflow or check.name).lower().split(" ")[0] == "hidratador"

    return [check for check in checks if _is_gate(check) or not is_ours(check)]


def summed_up(checks: list[CiCheck]) -> str:
    states = {check.state for check in checks} - {"passed"}
    if not states:
        return "passed" if checks else "none"
    return "pending" if "pending" in states else "failed"


def mendable(pull: Pull) -> list[CiCheck]:
    """The failures that are the pull request's own."""

    def fails_on_base(check: CiCheck) -> bool:
        alike = (other for other in pull.base_checks if other.name == check.name)
        return any(o.state == "failed" and o.workflow == check.workflow for o in alike)

    failed = (check for check in counted(pull.checks) if check.state == "failed")
    return [check for check in failed if not _is_gate(check) and not fails_on_base(check)]


def _is_gate(check: CiCheck) -> bool:
    return check.name.lower() == "gate" or check.workflow.lower() == "hidratador gate"


def _stuck(check: CiCheck) -> str:
    gate = _is_gate(check) and check.state == "failed"
    return f"the check {check.name[:100]} {'fails' if gate else _STUCK[check.state]}"


def _unfit(pull: Pull, checks: str) -> str:
    causes = {
        "it is a draft": pull.draft,
        "its base branch was changed": pull.retargeted,
        "it has no checks yet, though its base has": checks == "none" and counted(pull.base_checks),
        "this token cannot read its checks": pull.checks_hidden and not pull.clean,
    }
    return next((cause for cause, holds in causes.items() if holds), "")


# Reviews


def is_heard(comment: Comment, trust: Trust) -> bool:
    """What we posted is nobody's word, whatever account it came from."""
    spoken = comment.body.strip() and not comment.body.startswith(OURS)
    return bool(spoken) and not comment.minimized and trust.reviews(comment)


def verdicts(pull: Pull, trust: Trust) -> list[Review]:
    """Each reviewer's last review that was more than a comment."""
    given = (r for r in pull.reviews if r.verdict != "commented" and _counts(r, trust))
    return list({review.comment.author: review for review in given}.values())


def remarks(pull: Pull, trust: Trust) -> Iterator[Remark]:
    """Standing requests for changes, and open line comments by whoever has not approved since."""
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
            if is_heard(said, trust) and (said.at, said.review) > settled.get(said.author, (0, 0)):
                yield _remark(said, said.path + thread.hunk)


def _counts(review: Review, trust: Trust) -> bool:
    """An edit changes a review's text, and never its verdict."""
    return trust.reviews(review.comment._replace(edited=0))


def _approval(pull: Pull) -> tuple[str, str]:
    return "approved", pull.head


def _remark(comment: Comment, place: str) -> Remark:
    size = min(len((comment.body + place).encode()), _LONGEST_REMARK) + _FRAME
    return Remark(comment.at, comment.id, comment.author, size)
