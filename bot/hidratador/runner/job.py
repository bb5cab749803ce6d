"""One claimed task: the tools that its attempt's stages share, and what they have done so far."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Self, TypeVar

from hidratador.core.command import Command
from hidratador.core.errors import Refusal
from hidratador.core.rules import Verb
from hidratador.core.task import Task
from hidratador.engine.compose import postable
from hidratador.engine.engine import Engine
from hidratador.operations.additions import Seen
from hidratador.packets.material import Piece
from hidratador.runner.agents.launch import Launch, Launcher
from hidratador.runner.agents.report import Report
from hidratador.runner.commands import Shell
from hidratador.runner.confine.network.traffic import Traffic
from hidratador.runner.context import Context
from hidratador.runner.heartbeat import Heartbeat
from hidratador.runner.progress import Progress
from hidratador.runner.prompts import Prompts
from hidratador.runner.proof import Proof
from hidratador.runner.transcript import Transcript
from hidratador.runner.verification.comparison import FAIL
from hidratador.runner.verification.verifier import Verifier
from hidratador.runner.workspace.fresh import FreshCheckouts
from hidratador.runner.workspace.git import GitError, branch_of
from hidratador.runner.workspace.inspection import Limits
from hidratador.runner.workspace.start import Start
from hidratador.runner.workspace.workspace import Saved, Workspace
from hidratador.text.quoting import closing_nothing

T = TypeVar("T")


class Job:
    """Its lease is kept from entering it to leaving it."""

    def __init__(self, context: Context, engine: Engine, task: Task, progress: Progress) -> None:
        self.context, self.engine, self.progress = context, engine, progress
        self.task_id, self.branch = task.id, branch_of(task.id)
        self.claimed = task  # as the agent knows it, whatever an outsider edits later
        self.lease = Heartbeat(engine, task, progress)
        board_policy = engine.mirror.policy
        self.policy = policy = context.run_policy(board_policy)
        self.limits = Limits(task.limits, board_policy.shared_paths, board_policy.protected_paths)
        self._templates = engine.templates
        self.prompts = Prompts(self.render)
        log = context.folders.log(task.id, task.state.attempt) if policy.logs else None
        self.transcript = Transcript(context.secrets, log, policy.logs)
        self.traffic = Traffic(policy.download_hosts)
        self.shell = Shell(context, progress, self.transcript, policy.timeout, self.traffic)
        self.launcher = Launcher(
            context.confinement,
            context.credentials,
            progress,
            self.transcript,
            policy.timeout,
            self.traffic,
            after_launch=self.lease.record_spend_soon,
        )

        self.start = Start("", "")
        self._verifier: Verifier | None = None
        self.launch: Launch | None = None  # the worker's last
        self.seen = Seen()  # what the agent has been told of the task
        self.extra_launches = 0  # for what people added meanwhile
        self.unseen: list[Piece] = []  # of that, when the work was submitted
        self.only_plans = task.state.planning
        self.has_worked = False  # a launch has reported work done
        self.repairs_left = policy.repairs
        self.setup_is_broken = False  # by the task's earlier work
        self.earlier_tests_failed = bool(task.state.tests and task.state.tests.earlier == FAIL)
        self.proof: Proof | None = None  # of the last commit that passed
        self.saved = Saved()
        self.ref: str | None = None  # the branch or ref that holds the work, if there is any
        self.pushed = False

    def __enter__(self) -> Self:
        self.lease.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        try:
            self.lease.stop()
        finally:
            self.transcript.close()
            if kind:  # a bug, which must leave no claim behind
                with suppress(Refusal):
                    self.lease.report(Command(Verb.RELEASE, spend=self.progress.spend))

    @property
    def task(self) -> Task:
        """As last seen."""
        return self.lease.task

    @property
    def title(self) -> str:
        """It ends up in commit messages, where a mention can ping."""
        line = " ".join(postable(self.task.title).split())[:200] or f"Task {self.task_id}"
        return re.sub(r"\B@(?=\w)", "@ ", closing_nothing(line))

    @property
    def report(self) -> Report:
        """The agent's own words, redacted."""
        return self.launch.report.edited(self.context.secrets.redact) if self.launch else Report()

    @property
    def pushes_only_changes(self) -> bool:
        """In these revisions a newer base, merged in, is not worth a push by itself."""
        is_all_pushed = self.start.earlier == (self.start.branch,)
        return self.lease.session.revision in ("checks", "review") and is_all_pushed

    @property
    def revises(self) -> bool:
        """Whether the branch had an open pull request when the task was claimed."""
        pull = self.claimed.pull_status
        return bool(self.lease.session.head and (pull is None or pull.own_branch))

    @property
    def can_repair(self) -> bool:
        return self.repairs_left > 0 and not self.progress.spent

    @property
    def verifier(self) -> Verifier:
        """For a git checkout, once the base is known. It is made anew if the base moves."""
        context = self.context
        assert context.checkout and self.start.base
        if self._verifier is None or self._verifier.checkouts.start.base != self.start.base:
            checkouts = FreshCheckouts(
                self.task_id,
                context.checkout,
                self.start,
                self.policy.copy,
                context.folders,
                context.confinement,
            )
            self._verifier = Verifier(checkouts, self.shell, self.policy)
        return self._verifier

    def is_unchanged(self, workspace: Workspace) -> bool:
        """Whether there is nothing new to push, so that all that was said of the head stands."""
        return self.pushes_only_changes and not workspace.changed

    def render(self, template: str, /, **variables: object) -> str:
        facts = {"id": self.task_id, "title": self.title, "attempt": self.task.state.attempt}
        return self._templates.render(template, **{"task": facts} | variables)

    def on_remote(self, step: Callable[[], T]) -> T:
        """Runs a step that uses git's remote, and waits out an outage while the lease runs."""
        return self.progress.with_retries(step, lambda e: isinstance(e, GitError) and e.is_outage)
