"""A model that turns work away. Most outages pass by themselves; the others need a person."""

from hidratador.core.clock import stamp
from hidratador.core.facts import Facts
from hidratador.core.state import CLOSED, ModelOutage, State
from hidratador.core.task import Task
from hidratador.core.wait import PERSON, Todo, Wait

MODEL_IS_OUT = "model"  # the cause
PATIENCE_SECONDS = 6 * 3600  # longer than a subscription's usage window
_LONGEST_GAP = 12 * 3600  # two refusals that are further apart are two outages
_STRAGGLING = 3600  # attempts that ran side by side record their spend at different times


def with_refusal(state: State, refusal: ModelOutage, at: int) -> State:
    """For the attempt that has just ended. Any answer from the model ended the last outage."""
    last, since = state.model_outage, at
    unanswered = not (state.session and state.session.tokens)
    if last and last.attempt == state.attempt - 1 and unanswered:
        since = last.since if last.no_credit or at - last.at <= _LONGEST_GAP else at
    return state._replace(model_outage=refusal._replace(since=since, at=at, attempt=state.attempt))


def lasting_outage(task: Task) -> ModelOutage | None:
    """The one that the task's last attempt met, if waiting is not likely to end it."""
    outage = task.state.model_outage
    if outage is None or outage.attempt != task.state.attempt:
        return None
    return outage if outage.no_credit or outage.at - outage.since >= PATIENCE_SECONDS else None


def outage_wait(task: Task) -> Wait | None:
    if (outage := lasting_outage(task)) is None:
        return None
    if outage.no_credit:
        reason = "the model's credit is spent, or its spending limit is reached"
        advice = "Add credit or raise the limit at the model's provider."
    else:
        reason = f"the model has been rate-limited or unavailable since {stamp(outage.since)}"
        advice = "Check the account's limits at the model's provider, and its status page."
    again = (
        "To go on at once, start `hidratador run` or the workflow `Hidratador work` again. "
        "Left alone, that workflow tries every six hours."
    )
    steps = (Todo(advice), Todo(again))
    return Wait(PERSON, MODEL_IS_OUT, reason, steps, occasion=str(outage.since))


def outage_began(task: Task) -> int:
    return task.state.model_outage.since if task.state.model_outage else 0


def lasted_until(task: Task, time: int, facts: Facts) -> bool:
    """Whether the task's outage had not ended by then, as far as the board shows."""
    outage = task.state.model_outage
    assert outage
    ended = (each for each in task.sessions if each.status not in ("active", "withdrawn"))
    if later := next((each for each in ended if each.began > outage.at), None):
        return time <= later.began
    worked_between = facts.cost_since(outage.at) > facts.cost_since(time - _STRAGGLING)
    return time <= outage.at or not (worked_between or task.held or task.status in CLOSED)
