"""What a task with a plan waits for, before the plan is accepted and after."""

from hidratador.core import family, remedies
from hidratador.core.facts import Facts
from hidratador.core.ids import cite
from hidratador.core.plan_moves import is_too_poor, share, why_plan_again
from hidratador.core.state import PLAN
from hidratador.core.stillness import STILL_SECONDS
from hidratador.core.task import Task
from hidratador.core.wait import PERSON, RUNNER, TASK, Todo, Wait
from hidratador.text.words import counted

_POLL = Todo(words=("poll",))


def proposal_wait(task: Task, facts: Facts) -> Wait:
    """For a plan that is posted."""
    assert task.state.plan
    if why := why_plan_again(task):
        return Wait(PERSON, PLAN, f"its plan cannot be accepted: {why}", (_plan_again(task),))
    size = task.state.plan.size
    what = f"a plan of {counted(size, 'task')}" if size else "a plan"
    steps = (*_more_budget(task, facts), remedies.decide(task, "accept", "Read the plan"))
    return Wait(PERSON, PLAN, f"{what} waits to be accepted", steps)


def split_wait(task: Task, facts: Facts) -> Wait:
    """For a task whose work is done in its sub-tasks."""
    if task.lacks_sub_tasks:
        return _unopened(task, facts)
    done, open_, lost = family.progress(task, facts)
    if lost:
        were = "was" if len(lost) == 1 else "were"
        reason = f"of its sub-tasks, {', '.join(map(cite, lost))} {were} cancelled"
        without = remedies.decide(task, "accept", "Go on without the cancelled ones")
        steps = (without if done or open_ else _plan_again(task),)
        # Nothing is asked anew when the others end, unless that is by cancelling too.
        return Wait(PERSON, "sub_task_lost", reason, steps, occasion=" ".join(lost))
    reason = (
        f"{len(done)} of {counted(len(done) + len(open_), 'sub-task')} done; "
        f"waiting for {', '.join(map(cite, open_))}"
    )
    return Wait(TASK, "sub_tasks", reason, awaits=tuple(open_))


def pending_wait(task: Task, facts: Facts) -> Wait | None:
    """For an issue that was opened for a plan, and that its parent does not list yet."""
    origin = family.pending_origin(task)
    if not (origin and facts.expected(origin.parent)):
        return None
    return Wait(TASK, "opening", f"the sub-tasks of {cite(origin.parent)} are still being opened")


def _unopened(task: Task, facts: Facts) -> Wait:
    assert task.state.plan and task.state.plan.terms
    if why := why_plan_again(task):
        reason = f"its sub-tasks cannot be opened: {why}"
        return Wait(PERSON, "plan_lost", reason, (_plan_again(task),))
    reason = "its plan is accepted, and waits for a poll to open the sub-tasks"
    if facts.now < (until := task.state.plan.terms.at + STILL_SECONDS):
        return Wait(RUNNER, "split", reason, (_POLL,), until)
    return Wait(PERSON, "still_split", f"{reason}, which none has done in six hours", (_POLL,))


def _plan_again(task: Task) -> Todo:
    return remedies.decide(task, "plan", "Plan it again")


def _more_budget(task: Task, facts: Facts) -> tuple[Todo, ...]:
    if raises := remedies.raise_budget(task, facts):
        return raises
    if not is_too_poor(task, facts):
        return ()
    cost = share(task, facts).micro_dollars
    field, more = ("cost", "+$5") if cost is not None and cost < 1 else ("token", "+500k")
    words = ("task-update", task.id, "--field", f"{field}_budget", "--value", more)
    return (Todo(words=words, comment=f"budget {more}"),)
