"""What a person types to move a task that waits for one."""

from ..core.state import BLOCKED, REVIEW


def remedy(
    task: str, status: str, pull: str | int | None, spent: bool, in_comment: bool = False
) -> str:
    """A command line or, `in_comment`, a comment on the issue. `spent` is about the budget."""
    if status == REVIEW and pull:
        return f"Review and merge #{pull}."
    steps = []
    if spent and status != REVIEW:
        command = f"hidratador task-update {task} --field token_budget --value N"
        steps.append("/task budget N" if in_comment else command)
    if verb := {REVIEW: "accept", BLOCKED: "retry"}.get(status):
        command = f"hidratador decide {task} {verb} --reason TEXT"
        steps.append(f"/task {verb}" if in_comment else command)
    return ", then: ".join(steps)
