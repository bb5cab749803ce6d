"""The methods that give tasks to agents."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from hidratador.api import results
from hidratador.api.arguments import Path, TaskId, path, seconds, text, texts, whole, word
from hidratador.api.call import Methods
from hidratador.api.call import command as board_command
from hidratador.core.policy import MAX_LEASE

if TYPE_CHECKING:
    from hidratador.api.running import Pool

MOST_JOBS = 32


class Runs(Methods):
    @board_command(writes=True)
    def run(
        self,
        task: TaskId | None = None,
        *,
        next: bool = False,
        loop: bool = False,
        jobs: int = 1,
        agent: str | None = None,
        command: Iterable[str] = (),
        model: str | None = None,
        routes: Path | None = None,
        max_turns: int | None = None,
        agent_arg: Iterable[str] = (),
        timeout: float = 7200,
        lease: int | None = None,
        owner: str | None = None,
        idempotency_key: str | None = None,
        sandbox: bool = False,
        image: str | None = None,
        network: bool = False,
        on_progress: "Callable[[Pool], None]" = lambda pool: None,
    ) -> results.Ran:
        """Have an agent do a task, or the whole backlog, in the checkout that we are in.

        In the main thread, SIGINT and SIGTERM save the work and then raise `Interrupted`.
        """
        from hidratador.api import running

        aliases = {alias: a.name for a in running.agents().values() for alias in a.aliases}
        request = running.RunRequest(
            task=None if task is None else text("task", task, numbers=True),
            next=next,
            loop=loop,
            jobs=whole("jobs", jobs, 1, MOST_JOBS),
            agent=agent and word("agent", agent, running.named_agents(), **aliases),
            command=texts("command", command),
            model=model,
            routes=None if routes is None else path("routes", routes),
            max_turns=None if max_turns is None else whole("max_turns", max_turns, 1),
            agent_arg=texts("agent_arg", agent_arg),
            timeout=seconds("timeout", timeout),
            lease=None if lease is None else whole("lease", lease, 1, MAX_LEASE),
            owner=owner and text("owner", owner),
            idempotency_key=idempotency_key and text("idempotency_key", idempotency_key),
            sandbox=sandbox,
            image=image and text("image", image),
            network=network,
        )
        return running.carry_out(self._backend, request, on_progress)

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
