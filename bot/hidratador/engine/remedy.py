"""What a person types to move a task that waits for one."""

from hidratador.core.state import BLOCKED, REVIEW


def remedy(task: str, status: str, pull: str | None, spent: bool, program: str) -> str:
    """Command lines that begin with `program` or, with none, comments on the issue.

    `spent` is whether the token budget is.
    """
    if status == REVIEW and pull:
        return f"Review and merge #{pull}."
    steps = []
    if spent and status != REVIEW:
        command = f"{program} task-update {task} --field token_budget --value N"
        steps.append(command if program else "/task budget N")
    if verb := {REVIEW: "accept", BLOCKED: "retry"}.get(status):
        command = f"{program} decide {task} {verb} --reason TEXT"
        steps.append(command if program else f"/task {verb}")
    return ", then: ".join(steps)
