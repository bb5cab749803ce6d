"""What a pull request waits for on its way to the merge."""

from hidratador.core.facts import Facts
from hidratador.core.revisions import is_lagging, merge_obstacle, next_change
from hidratador.core.task import Task
from hidratador.core.wait import GITHUB, PERSON, RUNNER, Wait, on_pull, pull_name


def checks_wait(task: Task, facts: Facts) -> Wait | None:
    """None if its checks have passed, or it has none. No revision is due."""
    assert task.pull_status
    pull, name = task.pull_status, pull_name(task)
    if pull.checks == "pending" or is_lagging(task, facts.now):
        step = on_pull(task, "If a check of {} hangs, run it again.")
        until = next_change(task, facts.policy, facts.now) or 0
        return Wait(GITHUB, "checks_running", f"the checks of {name} are running", (step,), until)
    if pull.checks == "failed":
        why = f"the check {pull.failed[0].name} fails" if pull.failed else pull.check_problem
        step = on_pull(task, "See to the checks of {}.")
        return Wait(PERSON, "checks_failed", f"on {name}, {why}", (step,))
    return None


def conflict_wait(task: Task, facts: Facts) -> Wait | None:
    """For a conflict with no revision due."""
    step = on_pull(task, "Resolve the conflict in {}.")
    return Wait(PERSON, "conflict", f"{pull_name(task)} conflicts with its base", (step,))


def merge_wait(task: Task, facts: Facts) -> Wait:
    """For a pull request that is approved, under a policy with `merge`."""
    name = pull_name(task)
    if obstacle := merge_obstacle(task, facts.policy, facts.now):
        step = on_pull(task, "Look at {}.")
        return Wait(PERSON, "obstacle", f"{name} is approved, but {obstacle}", (step,))
    step = on_pull(task, "Run `hidratador poll --apply`, or merge {} yourself.")
    return Wait(RUNNER, "merge", f"{name} is approved, and waits for a poll to merge it", (step,))
