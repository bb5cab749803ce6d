"""Records that a base fails, and keeps `run --next` from paying for more attempts on it."""

from functools import cache
from itertools import chain

from hidratador.core.bases import PAUSE_SECONDS, is_paused, pausing
from hidratador.core.digest import digest
from hidratador.core.policy import RunPolicy
from hidratador.core.state import READY, BaseFailure
from hidratador.ledger.mirror import Mirror
from hidratador.runner.context import Context
from hidratador.runner.workspace.git import GitError
from hidratador.runner.workspace.start import Start, base_commit


def base_failure(start: Start, policy: RunPolicy, summary: str) -> BaseFailure | None:
    """A plain folder has no base."""
    if not start.base:
        return None
    return BaseFailure(start.base_branch, start.base, _commands(policy), summary)


def paused_tasks(mirror: Mirror, context: Context) -> frozenset[str]:
    """Those that would start on a commit that has lately failed. Only then is git asked."""
    checkout, policy = context.checkout, context.run_policy(mirror.policy)
    lately = mirror.base_failures(mirror.now - PAUSE_SECONDS)
    if checkout is None or not (failures := pausing(lately, _commands(policy), mirror.now)):
        return frozenset()
    default = policy.base or mirror.get("default_branch") or ""

    @cache
    def commit_of(branch: str) -> str:
        try:
            return base_commit(checkout, branch)
        except GitError:  # then it has not moved, for all that we know
            return next((each.commit for each in failures if each.branch == branch), "")

    paused = []
    for task in chain(mirror.revisions(), mirror.tasks(READY)):
        branch = task.pull_status.base if task.pull_status else task.brief.base or default
        if checkout.repository and (own := task.state.base_failure) and own in failures:
            branch = own.branch  # a pull request that no record names may have chosen it
        if is_paused(task, commit_of(branch), failures):
            paused.append(task.id)
    return frozenset(paused)


def _commands(policy: RunPolicy) -> str:
    """Other commands may pass, so somebody's own `--verify` pauses nobody else."""
    return digest(repr((list(policy.setup), list(policy.verify))), 8)
