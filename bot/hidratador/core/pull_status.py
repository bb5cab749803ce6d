"""A pull request's status, as a pure function of its reviews and checks."""

from hidratador.core import checks
from hidratador.core.ids import BRANCH_PREFIX
from hidratador.core.merge_queue import removal_of
from hidratador.core.pull_request import PullApproval, PullStatus
from hidratador.core.thread import Pull, Review, Thread
from hidratador.core.trust import Trust


def pull_status(task: str, review: Thread, trust: Trust) -> PullStatus:
    pull = review.pull
    latest = verdicts(pull, trust)
    objections = [r.comment for r in latest if r.verdict == "changes_requested"]
    return PullStatus(
        head=pull.head,
        checks=checks.overall_state(pull.checks),
        conflicts=pull.conflicts,
        own_branch=pull.branch == BRANCH_PREFIX + task,
        failed=tuple(c._replace(summary="", url="") for c in checks.fixable_failures(pull)),
        running_checks=tuple(
            check.name for check in checks.relevant_checks(pull.checks) if check.state == "pending"
        ),
        check_problem=checks.unfixable_problem(pull),
        missing_checks=tuple(checks.missing_checks(pull)),
        lacks_base_checks=checks.lacks_the_base_checks(pull),
        passed_a_base_check=checks.passed_a_base_check(pull),
        passes_on_newer_base=checks.failures_pass_on_newer_base(pull),
        approvals=tuple(_approval(r, trust) for r in latest if r.verdict == "approved"),
        changes_requested=bool(objections),
        objector=next((c.author for c in objections if trust.operator(c.author, c.at)), ""),
        requested=pull.requested,
        base=pull.base,
        updated=pull.updated,
        in_flux=pull.in_flux,
        checks_hidden=pull.checks_hidden,
        author=pull.author,
        draft=pull.draft,
        retargeted=pull.retargeted,
        # With a date from a wrong clock, no approval could be newer.
        committed=pull.committed if pull.committed <= pull.updated else pull.updated - 1,
        base_head=pull.base_head,
        base_committed=pull.base_committed,
        behind=pull.behind,
        files=pull.files,
        changed_files=pull.changed_files,
        additions=pull.additions,
        deletions=pull.deletions,
        merge_state=pull.merge_state,
        has_queue=pull.has_queue,
        queued=pull.queued,
        removal=removal_of(review, trust),
        node=pull.node,
    )


def verdicts(pull: Pull, trust: Trust) -> list[Review]:
    """Each reviewer's last review that was more than a comment."""
    given = (r for r in pull.reviews if r.verdict != "commented" and _counts(r, trust))
    return list({review.comment.author: review for review in given}.values())


def _counts(review: Review, trust: Trust) -> bool:
    """An edit changes a review's text, and never its verdict."""
    return trust.reviews(review.comment._replace(edited=0))


def _approval(review: Review, trust: Trust) -> PullApproval:
    by = review.comment.author
    return PullApproval(review.comment.at, by, review.commit, may_write=trust.may_write(by))
