"""What goes with submitting work to a pull request: replies and reruns.

Each is decided from what the pull request shows, so that doing it all again repeats nothing.
"""

from collections.abc import Callable, Mapping

from hidratador.core.command import Command
from hidratador.core.conversation import is_feedback
from hidratador.core.next_step import forecast
from hidratador.core.records import OURS
from hidratador.core.remarks import given_remarks, new_remarks
from hidratador.core.rules import decide
from hidratador.core.task import Task
from hidratador.core.thread import Pull, ReviewThread, review_id
from hidratador.core.writes import Write
from hidratador.engine.compose import postable
from hidratador.engine.confirm import converge
from hidratador.engine.engine import Engine
from hidratador.trackers.protocol import WriteRefused

_REPLY = f"{OURS}-reply:{{}} -->"  # names the last comment that it answers


def answer_feedback(
    engine: Engine, task_id: str, finish: Command, replies: Mapping[int, str]
) -> Command:
    """Comes just before `finish`, and gives it what it has to record."""
    mirror = engine.mirror
    task = forecast(engine.task(task_id)[1], mirror).task
    if task.pull_status is None or finish.pull not in ("", task.state.pull):
        return finish
    engine.check_account()
    state = decide(task, finish._replace(actor=engine.account, at=mirror.now), mirror)
    earlier = len(engine.writes)
    _write(engine, task, lambda pull: _replies(engine, task, pull, replies))
    posted = (write.comment for write, sent in engine.writes[earlier:] if sent.outcome != "unknown")
    finish = finish._replace(replied=tuple(posted))
    review = engine.thread(review_id(task.state.pull))
    known = {thread.comments[0].id for thread in (review.pull.threads if review else ())}
    for stray in sorted(replies.keys() - known):
        engine.warnings.append(f"the reply to {stray} was not posted: no review thread has that id")
    unmoved = state.hand_in.futile and task.pull_status.head == state.hand_in.head
    return finish._replace(rerun=_rerun(engine, task)) if unmoved else finish


def _write(engine: Engine, task: Task, missing: Callable[[Pull], list[Write]]) -> None:
    """A refusal is worth a warning, and must not keep the work from being submitted."""
    thread, earlier, over = review_id(task.state.pull), len(engine.writes), list[Write]()

    def wanted() -> list[Write]:
        review = engine.mirror.thread(thread)
        return [write for write in (missing(review.pull) if review else ()) if write not in over]

    while wanted():
        try:
            converge(engine, [thread], wanted)
            return
        except WriteRefused as refusal:
            engine.warnings.append(refusal.message)
            done = (write for write, sent in engine.writes[earlier:] if sent.outcome != "unknown")
            over += [*done, refusal.write]


def _replies(engine: Engine, task: Task, pull: Pull, replies: Mapping[int, str]) -> list[Write]:
    assert task.active
    trust = engine.trust.on(engine.task(task.id)[0], engine.thread(review_id(task.state.pull)))
    later = {(r.at, r.id) for r in {*new_remarks(task)} - {*given_remarks(task)}}

    def reply(thread: ReviewThread) -> list[Write]:
        given = [c for c in thread.comments if is_feedback(c, trust) and (c.at, c.id) not in later]
        first = thread.comments[0].id
        if not given or not (text := postable(replies.get(first, "")).strip()):
            return []
        marker = _REPLY.format(given[-1].id)
        if any(c.body.startswith(marker) and trust.vouches_for(c) for c in thread.comments):
            return []
        shown = engine.templates.render("thread_reply.md.j2", text=text, session=task.active)
        return [Write("reply", task.state.pull, f"{marker}\n{shown.strip()}", comment=first)]

    return [write for thread in pull.threads for write in reply(thread)]


def _rerun(engine: Engine, task: Task) -> int:
    """The last of the failed jobs, if they are running again."""
    assert task.pull_status
    jobs = {check.job: check.run for check in task.pull_status.failed if check.job}

    def missing(pull: Pull) -> list[Write]:
        failed = {c.run for c in pull.checks if c.job in jobs and c.state == "failed"}
        failed -= {check.run for check in pull.checks if check.state == "pending"}
        return [Write("rerun", task.state.pull, run=run) for run in sorted(failed)]

    earlier = len(engine.writes)
    _write(engine, task, missing)
    running = task.pull_status.checks == "pending"  # someone, or a try that was cut short, did it
    return max(jobs, default=1) if running or engine.writes[earlier:] else 0
