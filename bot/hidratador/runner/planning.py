"""The stage that judges a plan: one that was asked for, or one that an agent gives of itself."""

from hidratador.core.plan_flaws import flaws, tidied, why_no_split
from hidratador.core.plans import MAX_TASKS, AgentPlan, plan_text
from hidratador.core.writes import MAX_BODY
from hidratador.engine.compose import postable
from hidratador.packets.cut import cut_middle
from hidratador.runner.endings import Ending, Findings
from hidratador.runner.job import Job

_NOT_A_PLAN = (
    "A maintainer has asked for a plan, and not for the work, so any changes are dropped. "
    "Report the outcome `plan`."
)
_TASKS_WITHOUT_A_PLAN = (
    "`tasks` go with the outcome `plan`, which drops your changes. To submit your work as a part, "
    "report `done` with no `tasks`, and say what is left as `remaining`."
)


def instructions(job: Job) -> str:
    """What follows the prompt. A revision has a pull request to see to, and nothing to plan."""
    if job.lease.session.revision:
        return ""
    text = job.render(
        "planning.md.j2",
        planning=job.only_plans,
        why_no_split=why_no_split(job.claimed),
        limited=bool(job.claimed.limits),
        most=MAX_TASKS,
        resumed=bool(job.start.earlier),
    )
    return f"\n{text.strip()}\n"


def has_planned(job: Job) -> bool:
    return job.launch is not None and job.launch.ending == Ending.PLAN


def plan_of(job: Job) -> AgentPlan:
    """As it may be posted."""
    return tidied(AgentPlan(job.report.summary, job.report.tasks).edited(postable))


def check_plan(job: Job) -> Findings | None:
    report = job.report
    if has_planned(job):
        found = report.plan_flaws or flaws(plan_of(job), job.task, job.engine.mirror.policy)
    elif job.only_plans:
        found = [_NOT_A_PLAN]
    elif report.tasks or report.plan_flaws:
        return Findings(_TASKS_WITHOUT_A_PLAN)
    else:
        return None
    if not found:
        return None
    text = cut_middle(plan_text(plan_of(job)), MAX_BODY) if has_planned(job) else ""
    return Findings("\n".join(f"- {flaw}" for flaw in found), plan=text)
