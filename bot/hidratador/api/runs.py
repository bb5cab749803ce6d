"""The methods that give tasks to agents."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from hidratador.api import results
from hidratador.api.arguments import Path, TaskId, micro_dollars, path, seconds, text, texts, whole
from hidratador.api.call import Methods
from hidratador.api.call import command as board_command
from hidratador.api.upkeep import MAX_INTERVAL
from hidratador.core.errors import ValidationError
from hidratador.core.ids import branch_name
from hidratador.core.policy import MAX_LEASE, MOST_JOBS, MOST_LOG_DAYS, MOST_REPAIRS
from hidratador.core.scope import inside

if TYPE_CHECKING:
    from hidratador.api.running import Pool


class Runs(Methods):
    @board_command(writes=True)
    def run(
        self,
        task: TaskId | None = None,
        *,
        next: bool = False,
        loop: bool = False,
        watch: bool = False,
        interval: float | None = None,
        jobs: int | None = None,
        max_tasks: int | None = None,
        max_cost: float | str | None = None,
        agent: str | None = None,
        command: Iterable[str] = (),
        model: str | None = None,
        routes: Path | None = None,
        max_turns: int | None = None,
        agent_arg: Iterable[str] = (),
        timeout: float | None = None,
        base: str | None = None,
        setup: Iterable[str] | None = None,
        verify: Iterable[str] | None = None,
        copy: Iterable[str] | None = None,
        repairs: int | None = None,
        logs: int | None = None,
        lease: int | None = None,
        owner: str | None = None,
        idempotency_key: str | None = None,
        sandbox: bool = False,
        image: str | None = None,
        network: bool = False,
        allow: Iterable[Path] = (),
        env: Iterable[str] = (),
        unconfined: bool = False,
        on_progress: "Callable[[Pool], None]" = lambda pool: None,
    ) -> results.Ran:
        """Have an agent do a task, or the whole backlog, in the checkout that we are in.

        In the main thread, SIGINT and SIGTERM save the work and then raise `Interrupted`.
        """
        from hidratador.api import running

        if interval is not None and not watch:
            raise ValidationError("--interval goes with --watch.", "hidratador run --help")
        flags = {
            "timeout": timeout if timeout is None else seconds("timeout", timeout),
            "base": base if base is None else branch_name(text("base", base)),
            "setup": _lines("setup", setup),
            "verify": _lines("verify", verify),
            "copy": copy if copy is None else tuple(map(inside, _lines("copy", copy) or ())),
            "repairs": repairs if repairs is None else whole("repairs", repairs, 0, MOST_REPAIRS),
            "logs": logs if logs is None else whole("logs", logs, 0, MOST_LOG_DAYS),
        }
        request = running.RunRequest(
            task=None if task is None else text("task", task, numbers=True),
            next=next or watch,
            loop=loop or watch,
            interval=seconds("interval", 15 if interval is None else interval, MAX_INTERVAL)
            if watch
            else None,
            jobs=None if jobs is None else whole("jobs", jobs, 1, MOST_JOBS),
            max_tasks=None if max_tasks is None else whole("max_tasks", max_tasks, 1),
            max_cost=None if max_cost is None else _cap(max_cost),
            agent=agent and text("agent", agent),
            command=texts("command", command),
            model=model,
            routes=None if routes is None else path("routes", routes),
            max_turns=None if max_turns is None else whole("max_turns", max_turns, 1),
            agent_arg=texts("agent_arg", agent_arg),
            flags={key: value for key, value in flags.items() if value is not None},
            lease=self._backend.settings.lease
            if lease is None
            else whole("lease", lease, 1, MAX_LEASE),
            owner=owner and text("owner", owner),
            idempotency_key=idempotency_key and text("idempotency_key", idempotency_key),
            sandbox=sandbox,
            image=image and text("image", image),
            network=network,
            allow=texts("allow", allow),
            env=texts("env", env),
            unconfined=unconfined is True,
        )
        return running.carry_out(self._backend, request, on_progress)

    @board_command()
    def logs(
        self,
        task: TaskId,
        *,
        attempt: int | None = None,
        follow: bool = False,
        on_text: Callable[[str], None] = lambda text: None,
    ) -> results.Log:
        """Give the transcript of an attempt that ran on this machine; by default, the last.

        With `follow` it waits for the attempt's end, and `on_text` gets the text as it comes.
        """
        from hidratador.runner.transcript import read_log

        task, folders = self._backend.task_id(task), self._backend.folders()
        attempt = folders.logged(task, None if attempt is None else whole("attempt", attempt, 1))
        log = read_log(folders.log(task, attempt), on_text if follow else None)
        return results.Log(task_id=task, attempt=attempt, text=log)

    @board_command()
    def sandbox(
        self, task: TaskId, *, workdir: Path, image: str | None = None, network: bool = False
    ) -> results.SandboxResult:
        """Show a task's locked-down container; with `apply`, run it."""
        from hidratador.runner.confine.docker import DEFAULT_IMAGE, apply_sandbox, build_sandbox

        backend, image = self._backend, text("image", image or DEFAULT_IMAGE)
        task, apply = backend.task_id(task), backend.settings.apply
        box = build_sandbox(task, path("workdir", workdir), image, network=network)
        backend.synced(task).view(task)  # refuses an unknown task
        if apply:
            apply_sandbox(box)
        return results.SandboxResult(task_id=task, **box._asdict(), applied=apply, writes=[])


def _cap(dollars: float | str) -> int:
    if not (cap := micro_dollars("max_cost", dollars)):
        raise ValidationError("invalid max_cost: it must be above 0", "Leave it out for no cap.")
    return cap


def _lines(name: str, lines: Iterable[str] | None) -> tuple[str, ...] | None:
    """An empty one stands for none, which is how a flag replaces the policy's with nothing."""
    return None if lines is None else tuple(filter(str.strip, texts(name, lines)))
