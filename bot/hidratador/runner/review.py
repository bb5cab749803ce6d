"""The policy's `reviewer`: a second agent reads the verified work. It approves nothing."""

from hidratador.core.errors import Refusal
from hidratador.packets.cut import cut_middle
from hidratador.runner.agents.launch import Launch, LaunchRequest
from hidratador.runner.agents.report import AgentRole
from hidratador.runner.commands import SETUP, steps
from hidratador.runner.context import display_name, reviewer_config
from hidratador.runner.description import facts_of
from hidratador.runner.endings import Ending, Findings
from hidratador.runner.job import Job
from hidratador.runner.proof import Proof, SecondReading
from hidratador.runner.workspace.workspace import Workspace
from hidratador.text.invisible import without_invisible

_DIFF_BYTES = 100_000


def review(job: Job, workspace: Workspace) -> Findings | None:
    """An objection goes back to the agent while it can repair. It never blocks the work."""
    proof = job.proof
    if not proof or proof.review or not job.policy.reviewer or job.is_unchanged(workspace):
        return None
    reading = _read(job, proof)
    job.progress.raise_if_stopped()
    job.proof = proof._replace(review=reading)
    if not (reading.objects and job.can_repair):
        return None
    asked = "A reviewer asks for changes. Make them or, if it is wrong, say why in your summary."
    return Findings(f"{asked}\n\n{reading.summary}", blocks=False)


def _read(job: Job, proof: Proof) -> SecondReading:
    config = reviewer_config(job.context, job.policy)
    name = display_name(config)
    if spent := job.progress.spent:
        return SecondReading(name, missing=spent.meaning)
    if not (config.program or job.context.confinement.is_container):
        return SecondReading(name, missing="its program is not installed on the runner")
    job.progress.enter("starting the reviewer")
    try:
        request = LaunchRequest(AgentRole.REVIEW, _prompt(job, proof), AgentRole.REVIEW.schema)
        with job.verifier.checkouts.of(proof.change.commit) as dirs:
            job.shell.run(steps(SETUP, job.policy.setup), dirs, "for the reviewer")
            launch = job.launcher.launch(config, request, dirs)
    except (Refusal, OSError) as error:
        job.transcript.section("reviewer", f"{error}\n")
        return SecondReading(name, missing="its prompt or its checkout could not be made")
    return _reading(job, name, launch)


def _reading(job: Job, name: str, launch: Launch) -> SecondReading:
    if launch.ending not in (Ending.DONE, Ending.NO_EVIDENCE, Ending.CHANGES):
        return SecondReading(name, missing=launch.ending.meaning)
    report = launch.report.edited(job.context.secrets.redact)
    return SecondReading(name, report.summary or report.evidence, launch.ending == Ending.CHANGES)


def _prompt(job: Job, proof: Proof) -> str:
    """Without the author's summary, which would tell the reviewer what to think."""
    change, brief = proof.change, job.claimed.brief
    diff = job.verifier.checkout.git(
        "diff-tree", "--patch", "--find-renames", change.base, change.commit
    )
    diff = without_invisible(diff.encode(errors="replace").decode())
    return job.render(
        "review.md.j2",
        objective=job.context.secrets.redact(brief.objective),
        acceptance=job.context.secrets.redact(brief.acceptance),
        scope=job.claimed.scope,
        base=change.base,
        facts=facts_of(job, proof),
        diff=cut_middle(job.context.secrets.redact(diff), _DIFF_BYTES),
    )
