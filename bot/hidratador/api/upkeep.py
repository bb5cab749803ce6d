"""The methods that sync a board, check it and back it up."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from hidratador.api import results
from hidratador.api.arguments import Path, TaskId, path, seconds, text, text_or_file, whole
from hidratador.api.call import Methods, command
from hidratador.core.codec import JSON
from hidratador.core.errors import AdapterError, Conflict, Interrupted, Refusal, ValidationError
from hidratador.core.ids import task_id
from hidratador.core.policy import Labels
from hidratador.runner.options import MAX_INTERVAL

if TYPE_CHECKING:
    from hidratador.api.monitor import Monitor
    from hidratador.engine.poll import Polled
    from hidratador.packets.render import Templates


class Repository(NamedTuple):
    """What `setup` asks GitHub."""

    labels: tuple[str, ...]
    policy: str
    one_operator: bool
    merge_methods: tuple[str, ...] = ("squash",)  # those that it allows, the best first


class Upkeep(Methods):
    @command(writes=True)
    def poll(
        self, *, issue: TaskId | None = None, full: bool = False, merge: bool = True
    ) -> results.PollResult:
        """Mirror the board, answer labels and comments, publish handoffs, and merge."""
        return self._poll(issue, full, merge)

    @command(writes=True)
    def reconcile(
        self, *, issue: TaskId | None = None, full: bool = False, merge: bool = True
    ) -> results.PollResult:
        """The same as poll."""
        return self._poll(issue, full, merge)

    @command(writes=True)
    def watch(
        self, *, interval: float = 15, on_cycle: "Callable[[Monitor], bool | None] | None" = None
    ) -> results.Watched:
        """Poll until Ctrl-C, or until `on_cycle` returns False. Without `apply` it observes."""
        from hidratador.api.monitor import Monitor
        from hidratador.operations.watch import only_watcher

        backend, interval = self._backend, seconds("interval", interval, MAX_INTERVAL)
        with only_watcher(backend.mirror):
            monitor = Monitor(backend, interval, steers=backend.settings.apply)
            before = backend.engine.tracker.requests
            try:
                while monitor.cycle() and not (on_cycle and on_cycle(monitor) is False):
                    backend.engine.tracker.wait(monitor.pause)
            except KeyboardInterrupt:
                raise Interrupted(**self._watched(monitor, before)) from None
        return results.Watched(**self._watched(monitor, before))

    @command(writes=True)
    def publish(
        self,
        *,
        issue: TaskId,
        key: str,
        body: str | None = None,
        body_file: Path | None = None,
        update: bool = False,
    ) -> results.PublishResult:
        """Post a comment once, however often this is called."""
        from hidratador.operations.publish import publish

        content, key = text_or_file(body, body_file, "--body or --body-file"), text("key", key)
        published = publish(self._backend.engine, self._own_issue(issue), key, content, update)
        return results.PublishResult(result=published.result, url=published.url or None)

    @command(writes=True)
    def invoke(
        self,
        task: TaskId,
        *,
        request_id: str,
        attempt: int,
        action: str,
        owner: str = "",
        note: str = "",
    ) -> results.Invoked:
        """Ask a task's operators for something, in one comment."""
        from hidratador.operations.invoke import Request, invoke

        asked = (text("action", action), text("owner", owner), text("note", note))
        request = Request(text("request_id", request_id), whole("attempt", attempt, 0), *asked)
        try:
            task = self._backend.task_id(task)
            status, url = invoke(self._backend.engine, task, request)
        except Refusal as refusal:
            if not isinstance(refusal, AdapterError):  # then nobody knows: it is sent again
                refusal.details.setdefault("status", "rejected")
            refusal.details |= {"task_id": task, "request_id": request_id}
            raise
        return results.Invoked(status=status, task_id=task, request_id=request_id, url=url or None)

    @command()
    def doctor(self, *, trial: bool = False) -> results.Checks:
        """Check the ledger, the token, the policy and the repository.

        It writes nothing, unless `trial` and `apply` have it try things on an issue of its own.
        """
        from hidratador.api.checkout import in_checkout
        from hidratador.doctor import Doctor

        found = Doctor(self._backend, in_checkout).run(trial)
        checks = [results.Check(name=name, **each._asdict()) for name, each in found.items()]
        if failed := [check for check in checks if check.status == "fail"]:
            names = ", ".join(check.name for check in failed)
            raise ValidationError(f"failed: {names}", failed[0].hint, checks=results.plain(checks))
        return results.Checks(checks=checks)

    @command()
    def init(self) -> results.Database:
        """Create the ledger. Every other command does so too when it is missing."""
        return results.Database(database=self._backend.mirror.ledger.path)

    @command()
    def backup(self, file: Path) -> results.Backup:
        """Copy the ledger, with every board in it, to a new file. Others may write meanwhile."""
        if os.path.lexists(file := path("file", file)):
            raise Conflict(f"{file} exists already", "Name a new file; a backup replaces nothing.")
        ledger = self._backend.mirror.ledger
        ledger.copy_to(file)
        return results.Backup(database=ledger.path, backup=os.path.abspath(file))

    # For the front ends that have no method of their own

    def monitor(self, interval: float) -> "Monitor":
        """It only observes, whatever `apply` says."""
        from hidratador.api.monitor import Monitor

        return Monitor(self._backend, seconds("interval", interval, MAX_INTERVAL), steers=False)

    def templates(self) -> "Templates":
        """With the repository's overrides, as the mirror has them."""
        from hidratador.packets.render import Templates

        return Templates(self._backend.mirror.templates())

    def labels(self) -> Labels:
        return self._backend.mirror.policy.labels

    def repository(self) -> Repository:
        from hidratador.engine.sync import refresh

        if self._backend.settings.offline:
            raise ValidationError("labels need GitHub", "Run it without --offline.")
        if self._backend.address is None:
            raise ValidationError("no GitHub repository is named", "Pass --repo OWNER/NAME.")
        engine = self._backend.engine
        with engine.reading():
            refresh(engine, [])
        policy, tracker = engine.config.policy if engine.config else "", engine.tracker
        repository = Repository(tuple(tracker.labels()), policy, tracker.has_one_operator())
        if policy or not (branch := engine.mirror.get("default_branch")):
            return repository
        return repository._replace(merge_methods=tracker.merge_rules(branch).methods)

    def add_labels(self, labels: Labels, repository: Repository, create: bool) -> list[str]:
        """The names that the repository lacked."""
        from hidratador.operations.labels import create_labels, missing_labels

        missing = [write.label for write in missing_labels(labels, repository.labels)]
        if missing and create:
            create_labels(self._backend.engine, labels)
        return missing

    def _poll(self, issue: TaskId | None, full: bool, merge: bool) -> results.PollResult:
        from hidratador.engine.poll import poll

        engine = self._backend.engine
        before = engine.tracker.requests
        polled = poll(engine, None if issue is None else self._own_issue(issue), full, merge)
        named: JSON = {} if issue is None else {"task_ids": polled.tasks}
        return results.PollResult(**self._polled(polled, before), **named)

    def _polled(self, polled: "Polled", requests_before: int) -> JSON:
        backend = self._backend
        return {
            "tasks_by_status": backend.mirror.counts(),
            "problems": [
                results.Problem(issue=backend.issue_key(task), error=error)
                for task, error in polled.problems.items()
            ],
            "deferred": polled.deferred,
            "requests": backend.engine.tracker.requests - requests_before,
        }

    def _watched(self, monitor: "Monitor", requests_before: int) -> JSON:
        return {
            "autonomy": monitor.autonomy,
            "applied": monitor.steers,
            "cycles": monitor.cycles,
            "failed_cycles": monitor.failed_cycles,
            "last_error": monitor.trouble and monitor.trouble.message,
            "writes_made": monitor.writes,
        } | self._polled(monitor.polled, requests_before)

    def _own_issue(self, issue: TaskId) -> str:
        found = task_id(text("issue", issue, numbers=True), self._backend.mirror.repo)
        if found is None or "#" in found:
            hint = "Pass its number to --issue."
            raise ValidationError(f"not an issue of this board: {issue}", hint)
        return found
