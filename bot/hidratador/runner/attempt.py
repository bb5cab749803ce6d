"""One attempt on a claimed task, from top to bottom. A stage ends it early by raising `Stop`."""

from hidratador.core.errors import Refusal
from hidratador.operations import packets
from hidratador.operations.additions import seen_now
from hidratador.runner.additions import FollowUp, follow_up
from hidratador.runner.agents.launch import LaunchRequest
from hidratador.runner.agents.report import OUTCOMES, AgentRole
from hidratador.runner.endings import Ending, Findings, Stop
from hidratador.runner.job import Job
from hidratador.runner.planning import check_plan, has_planned, instructions
from hidratador.runner.prepare import prepare
from hidratador.runner.push import push
from hidratador.runner.result import AttemptResult
from hidratador.runner.review import review
from hidratador.runner.submit import give_up, submit
from hidratador.runner.update import is_only_a_merge, update
from hidratador.runner.verify import compare, inspect, set_up, verify
from hidratador.runner.workspace.workspace import Workspace


def attempt(job: Job) -> AttemptResult:
    try:
        packet = read_packet(job)
        with prepare(job) as workspace:  # saves the work, however this block ends
            if not is_only_a_merge(job, workspace):
                work(job, workspace, packet)
            elif findings := update(job, workspace):
                work(job, workspace, packet, findings)
        push(job)
        return submit(job)
    except Stop as stop:
        return give_up(job, stop)


def work(job: Job, workspace: Workspace, packet: str, found: Findings | None = None) -> None:
    """Runs the agent until its work passes. `found` is what an update with no agent ran into."""
    setup_failure = set_up(job, workspace)
    prompt = job.prompts.work(packet, job.policy, workspace.worktree, setup_failure, job.revises)
    prompt += instructions(job)
    run_agent(job, workspace, prompt + job.prompts.repair(found) if found else prompt)
    while feedback := (
        follow_up(job)
        or check_plan(job)
        or check_work(job, workspace)
        or follow_up(job, read_again=True)
    ):
        if isinstance(feedback, FollowUp):  # people added to the task meanwhile
            prompt += feedback.prompt
            run_agent(job, workspace, prompt)
        else:
            repair(job, workspace, prompt, feedback)
    if has_planned(job):
        raise Stop(Ending.PLAN)


def check_work(job: Job, workspace: Workspace) -> Findings | None:
    if has_planned(job):
        return None
    return (
        inspect(job, workspace)
        or verify(job, workspace)
        or compare(job, workspace)
        or review(job, workspace)
    )


def read_packet(job: Job) -> str:
    def read() -> str:
        with job.engine.reading():
            logs = packets.read_sources(job.engine, job.task_id)
        logs = {name: job.context.secrets.redact(log) for name, log in logs.items()}
        job.seen = seen_now(job.engine, job.task_id)
        return packets.packet(job.engine, job.task_id, prompt=True, logs=logs).text

    try:
        job.prompts.check()
        return job.lease.on_board(read)
    except Refusal as refusal:
        raise Stop(job.progress.stop or Ending.PACKET_FAILED, detail=refusal.message) from None


def run_agent(job: Job, workspace: Workspace, prompt: str) -> None:
    """Returns only if the agent reports the work done, or a plan."""
    job.progress.enter("starting the agent")
    role = AgentRole.PLAN if job.only_plans else AgentRole.WORK
    dirs = workspace.before_planner() if job.only_plans else workspace.before_agent()
    job.launch = job.launcher.launch(
        job.context.worker, LaunchRequest(role, prompt, role.schema), dirs
    )
    ending = job.launch.ending
    job.has_worked = job.has_worked or ending == Ending.DONE
    if ending == Ending.PLAN and not job.has_worked:
        workspace.drop_changes()
    if ending in (Ending.DONE, Ending.PLAN) or (job.only_plans and ending == Ending.NO_EVIDENCE):
        return
    if ending not in (*OUTCOMES, Ending.LEASE_LOST):
        ending = job.progress.spent or ending
    output = f"{job.transcript.recent()}\n{job.report.summary}"
    unreadable = " ".join(job.report.problems) if ending == Ending.INVALID_RESULT else ""
    detail = unreadable or job.context.advice(output, workspace.dirs)
    raise Stop(ending, detail=detail, output=output)


def repair(job: Job, workspace: Workspace, prompt: str, findings: Findings) -> None:
    if not job.can_repair:
        spent = job.progress.spent if job.repairs_left else None
        raise findings.stop(spent or Ending.UNVERIFIED)
    job.repairs_left -= 1
    run_agent(job, workspace, prompt + job.prompts.repair(findings))
