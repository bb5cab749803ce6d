"""Starts the agent on each route in turn, until one gives an answer or all have failed."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from hidratador import clock
from hidratador.core.codec import JSON
from hidratador.runner.agents.base import Agent, LaunchSpec
from hidratador.runner.agents.credentials import Credentials
from hidratador.runner.agents.report import OUTCOMES, AgentRole, Report
from hidratador.runner.agents.routes import Route, list_models, serves
from hidratador.runner.confine import paths
from hidratador.runner.confine.confinement import Confinement, SandboxDirs
from hidratador.runner.confine.process import Exit, run_process
from hidratador.runner.endings import SPENT, Ending
from hidratador.runner.progress import Progress
from hidratador.runner.transcript import Transcript

POLL = 0.1  # seconds between looks at an agent's files


class AgentConfig(NamedTuple):
    """Which agent is run, and on which models."""

    adapter: type[Agent]
    arguments: tuple[str, ...]  # a plain command, or further arguments for an agent's CLI
    program: Path | None = None  # None if it is in a container's image
    routes: tuple[Route, ...] = (Route(),)
    max_turns: int | None = None


class LaunchRequest(NamedTuple):
    """What an agent is asked."""

    role: AgentRole
    prompt: str
    schema: JSON  # of its result


class Launch(NamedTuple):
    route: Route
    ending: Ending
    agent: Agent | None = None  # None if the route was ruled out unlaunched
    end: Exit = Exit()
    seconds: float | None = None

    @property
    def report(self) -> Report:
        return self.agent.report if self.agent else Report()


class Launcher:
    """For one attempt."""

    def __init__(
        self,
        confinement: Confinement,
        credentials: Credentials,
        progress: Progress,
        transcript: Transcript,
        timeout: float,
    ) -> None:
        self._confinement, self._credentials = confinement, credentials
        self._progress, self._transcript, self._timeout = progress, transcript, timeout
        self._list_models = cache(list_models)
        self.launches: list[Launch] = []

    def launch(self, config: AgentConfig, request: LaunchRequest, dirs: SandboxDirs) -> Launch:
        """Tries each route in turn, and gives the launch that decides the outcome."""
        self._transcript.section("prompt", request.prompt + "\n")
        first = len(self.launches)
        for route in config.routes:
            if reason := self._progress.reason_to_stop():
                self.launches.append(Launch(Route(), reason))
                break
            if self._is_usable(route):
                self.launches.append(self._launch(config, request, dirs, route))
            else:
                self.launches.append(Launch(route, Ending.MISCONFIGURED))
            if not self.launches[-1].ending.next_route:
                break
        return _decisive(self.launches[first:])

    @property
    def resets_at(self) -> int | None:
        """When a route can first be tried again, if each that must wait has said."""
        waiting = (launch.agent for launch in self.launches if launch.ending.transient)
        return min(((agent and agent.resets_at) or 0 for agent in waiting), default=0) or None

    def _is_usable(self, route: Route) -> bool:
        key = self._credentials.key_for(route)
        if route.key_env and not key:
            return False
        return not route.endpoint or serves(self._list_models(route.endpoint, key), route.model)

    def _launch(
        self, config: AgentConfig, request: LaunchRequest, dirs: SandboxDirs, route: Route
    ) -> Launch:
        adapter, confined = config.adapter, self._confinement.confines
        self._transcript.section(" ".join(filter(None, [adapter.name, route.model])))
        with TemporaryDirectory(
            prefix="agent-", dir=dirs.private, ignore_cleanup_errors=True
        ) as scratch:
            env = self._credentials.for_agent(adapter, route, dirs)
            if confined and adapter.home_variable:
                env[adapter.home_variable] = scratch
            spec = LaunchSpec(
                arguments=config.arguments,
                env=env,
                scratch=Path(scratch),
                route=route,
                max_turns=config.max_turns,
                confined=confined,
                role=request.role,
                schema=request.schema,
            )
            agent = adapter(spec)
            monitor = _Monitor(agent, self._progress, self._transcript, self._timeout)
            try:
                with self._credentials.login_for(agent) as login:
                    dirs = dirs._replace(writable=(spec.scratch, *login))
                    end = self._run(config.program, request.prompt, dirs, monitor)
            except OSError as error:
                self._transcript.write("error", f"{error}\n".encode())
                return Launch(route, Ending.LAUNCH_FAILED)
            ending = agent.judge(end)
            monitor.meter()
        # A result stands though the process lingered or spent the last token. An error that our
        # own signal provoked does not.
        stands = ending in OUTCOMES and (agent.complete or end.stopped in SPENT)
        if end.stopped and not stands:
            ending = end.stopped
        return Launch(route, ending, agent, end, round(clock.now() - monitor.began, 1))

    def _run(self, path: Path | None, prompt: str, dirs: SandboxDirs, monitor: "_Monitor") -> Exit:
        confinement, program = self._confinement, monitor.agent.command()
        if path:
            installation = paths.program(path, confinement.host.home)
            dirs = dirs._replace(readable=(*dirs.readable, *installation))
            program = program._replace(argv=[str(path), *program.argv[1:]])
        with confinement.confined(program, dirs) as inside:
            end = run_process(
                inside, dirs.folder, prompt.encode(), monitor.stdout, monitor.stderr, monitor.check
            )
        return confinement.exit_of(end, monitor.first_errors)


def _decisive(launches: Sequence[Launch]) -> Launch:
    """The last launch that says something about the task; else about the models; else any."""

    def relevance(launch: Launch) -> tuple[bool, bool]:
        return launch.ending != Ending.MISCONFIGURED, not launch.ending.transient

    return max(reversed(launches), key=relevance)


class _Monitor:
    """Keeps the attempt's progress current while one agent runs."""

    def __init__(
        self, agent: Agent, progress: Progress, transcript: Transcript, timeout: float
    ) -> None:
        self.transcript, self.first_errors = transcript, b""
        self.agent, self.progress, self.timeout = agent, progress, timeout
        self.earlier = progress.spend
        self.began = self.polled = clock.now()
        progress.activity = agent.spec.route.model or "working"

    def stdout(self, chunk: bytes) -> None:
        self.transcript.write("output", self.agent.feed(chunk))
        self.progress.activity = self.agent.activity or self.progress.activity

    def stderr(self, chunk: bytes) -> None:
        self.transcript.write("error", chunk)
        self.first_errors = self.first_errors or chunk[:1000]
        self.progress.activity = chunk[-300:].decode(errors="replace")

    def meter(self) -> None:
        self.progress.spend = self.earlier.plus(self.agent.spend)

    def check(self) -> Ending | None:
        now, stuck = clock.now(), None
        if now - self.polled >= POLL:
            self.polled, stuck = now, self.agent.poll()
        self.meter()
        late = Ending.TIMEOUT if now - self.began > self.timeout else None
        return self.progress.reason_to_stop() or stuck or late
