"""What a pull request's checks say, beside those of its base and of its earlier heads."""

from collections.abc import Iterable
from itertools import pairwise

from hidratador.core.thread import CiCheck, Pull

LATE_SECONDS = 900  # for which a check or a review bot that has not begun is waited for
_PROBLEMS = {
    "failed": "fails on the base too",
    "cancelled": "was cancelled",
    "unapproved": "awaits approval",
}


def relevant_checks(checks: Iterable[CiCheck]) -> list[CiCheck]:
    """All but those of our own workflows, which are running whenever they ask."""
    return [check for check in checks if _is_gate(check) or not _is_ours(check)]


def overall_state(checks: Iterable[CiCheck]) -> str:
    states = {check.state for check in relevant_checks(checks)}
    if states <= {"passed"}:
        return "passed" if states else "none"
    return "pending" if "pending" in states else "failed"


def have_ended(checks: Iterable[CiCheck]) -> bool:
    """A commit with no checks tells nothing, since they may have yet to begin."""
    return overall_state(checks) in ("passed", "failed")


def fixable_failures(pull: Pull) -> list[CiCheck]:
    """The failures that are the pull request's own."""
    on_base = {(c.workflow, c.name) for c in pull.base_checks if c.state == "failed"}
    failed = (check for check in relevant_checks(pull.checks) if check.state == "failed")
    return [c for c in failed if not _is_gate(c) and (c.workflow, c.name) not in on_base]


def unfixable_problem(pull: Pull) -> str:
    """What is wrong with the first check that did not pass, and that no agent can fix."""
    fixable = fixable_failures(pull)
    for check in relevant_checks(pull.checks):
        if check.state in _PROBLEMS and check not in fixable:
            gate = _is_gate(check) and check.state == "failed"
            return f"the check {check.name[:100]} {'fails' if gate else _PROBLEMS[check.state]}"
    return ""


def failures_pass_on_newer_base(pull: Pull) -> bool:
    """Whether every failed check has passed on a commit of the base that the head lacks."""
    failed = _names(fixable_failures(pull))
    is_newer = pull.behind > pull.base_checks_age
    return bool(failed) and is_newer and failed <= _passed(pull.base_checks)


def missing_checks(pull: Pull) -> list[str]:
    """Those that the base or an earlier head has and this head lacks, by name.

    A check that never came to an earlier head, though the base's others did, runs on the base
    alone. It is expected again once a head has had it.
    """
    on_base = _names(pull.base_checks)
    expected = set(on_base)
    dates = pairwise([*(head.committed for head in pull.earlier_heads), pull.committed])
    for head, (began, replaced) in zip(pull.earlier_heads, dates, strict=True):
        had = _names(head.checks)
        if replaced - began >= LATE_SECONDS and _passed(head.checks) & on_base:
            expected &= had
        expected |= had
    return sorted(expected - _names(pull.checks))


def passed_a_base_check(pull: Pull) -> bool:
    return bool(_passed(pull.checks) & _names(pull.base_checks))


def lacks_the_base_checks(pull: Pull) -> bool:
    """Whether the base has checks, and not one of them has begun on the head."""
    on_base = _names(pull.base_checks)
    return bool(on_base) and on_base.isdisjoint(_names(pull.checks))


def _names(checks: Iterable[CiCheck]) -> set[str]:
    """Without their workflows: one job is often in a workflow for each event."""
    return {check.name for check in relevant_checks(checks)}


def _passed(checks: Iterable[CiCheck]) -> set[str]:
    return _names(check for check in checks if check.state == "passed")


def _is_ours(check: CiCheck) -> bool:
    return (check.workflow or check.name).lower().split(" ")[0] == "hidratador"


def _is_gate(check: CiCheck) -> bool:
    named = check.name.lower() == "gate" or check.workflow.lower() == "hidratador gate"
    return named and _is_ours(check)
