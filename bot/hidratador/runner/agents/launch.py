"""Starts the agent on each route in turn, until one gives an answer or all have failed."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import NamedTuple

from hidratador import clock
from hidratador.core.codec import JSON
from hidratador.core.spend import Spend
from hidratador.runner.agents.accounts import Account, ModelAccess
from hidratador.runner.agents.base import Agent, LaunchSpec, is_credit_error, is_quota_error
from hidratador.runner.agents.credentials import Credentials
from hidratador.runner.agents.metering import WireMeter
from hidratador.runner.agents.prices import Usage, greatest
from hidratador.runner.agents.report import OUTCOMES, AgentRole, Report
from hidratador.runner.agents.routes import Route, list_models, serves
from hidratador.runner.confine import paths
from hidratador.runner.confine.confinement import Confinement, SandboxDirs
from hidratador.runner.confine.gateway.gateway import Gateway
from hidratador.runner.confine.network.network import NetworkNeeds
from hidratador.runner.confine.network.traffic import Traffic
from hidratador.runner.confine.process import Exit, run_process
from hidratador.runner.endings import SPENT, Ending, ending_of_status
from hidratador.runner.progress import Progress
from hidratador.runner.transcript import Transcript

POLL = 0.1  # seconds between looks at an agent's files
LAST_ANSWERS, LAST_ANSWERS_IF_STOPPED = 60, 3  # seconds to read on for, once the agent has gone
MAX_FAILING = 300  # seconds for which an agent may retry a provider that gives only errors
_NO_RESULT = (Ending.CRASHED, Ending.REFUSAL, Ending.EMPTY_OUTPUT)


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
    usage: Usage = Usage()
    spend: Spend = Spend()
    unpriced_models: frozenset[str] = frozenset()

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
        traffic: Traffic,
        after_launch: Callable[[], None] = lambda: None,
    ) -> None:
        self._traffic, self._after_launch = traffic, after_launch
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
                self._after_launch()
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

    @property
    def is_out_of_credit(self) -> bool:
        """Whether that is so of every route that must wait, so that waiting will not help."""
        waiting = [launch.agent for launch in self.launches if launch.ending.transient]
        return bool(waiting) and all(agent and agent.is_out_of_credit for agent in waiting)

    @property
    def unpriced_models(self) -> list[str]:
        return sorted({model for launch in self.launches for model in launch.unpriced_models})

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
            account = self._credentials.account_for(adapter, config.program, route)
            if account and not account.provider.has_plain_url:
                mistake = "the provider's address must be http(s)://HOST, with no login or query\n"
                self._transcript.write("error", mistake.encode())
                return Launch(route, Ending.MISCONFIGURED)
            env = self._credentials.for_agent(adapter, route, account, dirs)
            env["HIDRATADOR_ROLE"] = request.role.value
            if confined and adapter.home_variable:
                env[adapter.home_variable] = scratch
            monitor = _Monitor(self._progress, self._transcript, self._timeout)
            access, needs = self._model_access(account, route, monitor)
            spec = LaunchSpec(
                arguments=config.arguments,
                env=env,
                scratch=Path(scratch),
                route=route,
                max_turns=config.max_turns,
                confined=confined,
                role=request.role,
                schema=request.schema,
                access=access,
            )
            monitor.watch(agent := adapter(spec))
            dirs = dirs._replace(writable=(spec.scratch,), traffic=self._traffic)
            needs = needs._replace(calls_home=adapter.calls_home if needs.gateway else ())
            try:
                with self._credentials.settings_for(agent):
                    end = self._run(config.program, request.prompt, dirs, needs, monitor)
            except OSError as error:
                self._transcript.write("error", f"{error}\n".encode())
                return Launch(route, Ending.LAUNCH_FAILED)
            return monitor.conclude(end)

    def _model_access(
        self, account: Account | None, route: Route, monitor: "_Monitor"
    ) -> tuple[ModelAccess | None, NetworkNeeds]:
        network = self._confinement.network
        if account is None:
            return None, NetworkNeeds()
        if not (network and self._credentials.keeps_outside(account, route)):
            key = account.provider.key.current() if account.login is None else ""
            return ModelAccess(account.provider.url, key, account), NetworkNeeds()
        monitor.gateway = gateway = Gateway(account.provider, monitor.wire, network.certificates)
        service = network.gateway(gateway.serve, lambda: gateway.close(monitor.patience))
        url = f"http://127.0.0.1:{service.port}{gateway.base_path}"
        return ModelAccess(url, gateway.placeholder, account, via_gateway=True), NetworkNeeds(
            service
        )

    def _run(
        self,
        path: Path | None,
        task: str,
        dirs: SandboxDirs,
        needs: NetworkNeeds,
        monitor: "_Monitor",
    ) -> Exit:
        confinement, program = self._confinement, monitor.agent.command()
        prompt = monitor.agent.prompt(task).encode()
        if path:
            installation = paths.program(path, confinement.host.home)
            dirs = dirs._replace(readable=(*dirs.readable, *installation))
            program = program._replace(argv=[str(path), *program.argv[1:]])
        with confinement.confined(program, dirs._replace(needs=needs)) as inside:
            end = run_process(
                inside, dirs.folder, prompt, monitor.stdout, monitor.stderr, monitor.check
            )
        return confinement.exit_of(end, monitor.first_errors)


def _decisive(launches: Sequence[Launch]) -> Launch:
    """The last launch that says something about the task; else about the models; else any."""

    def relevance(launch: Launch) -> tuple[bool, bool]:
        return launch.ending != Ending.MISCONFIGURED, not launch.ending.transient

    return max(reversed(launches), key=relevance)


class _Monitor:
    """Keeps the attempt's progress current while one agent runs."""

    agent: Agent

    def __init__(self, progress: Progress, transcript: Transcript, timeout: float) -> None:
        self.transcript, self.first_errors = transcript, b""
        self.progress, self.timeout = progress, timeout
        self.earlier = progress.spend
        self.began = self.polled = clock.now()
        self.wire = WireMeter(progress.left, self.meter)
        self.gateway: Gateway | None = None
        self._metering = Lock()  # the gateway's threads do so too

    def watch(self, agent: Agent) -> None:
        self.agent = agent
        self.progress.activity = agent.spec.route.model or "working"

    def stdout(self, chunk: bytes) -> None:
        self.transcript.write("output", self.agent.feed(chunk))
        self.progress.activity = self.agent.activity or self.progress.activity

    def stderr(self, chunk: bytes) -> None:
        self.transcript.write("error", chunk)
        self.first_errors = self.first_errors or chunk[:1000]
        self.progress.activity = chunk[-300:].decode(errors="replace")

    @property
    def spend(self) -> Spend:
        """The larger of what passed the gateway and what the agent says."""
        own, tokens = self.agent.spend, self.wire.usage.tokens
        if not tokens:
            return own
        has_own_price = own.micro_dollars is not None and not own.unpriced
        unpriced = 0 if has_own_price else max(tokens - (self.wire.priced.tokens or 0), 0)
        if not self.agent.knows_its_cost and self.wire.priced.tokens:
            own = own._replace(micro_dollars=None)  # ours again, but from coarser figures
        return own.larger(Spend(tokens, self.wire.priced.micro_dollars))._replace(unpriced=unpriced)

    def meter(self) -> None:
        with self._metering:
            self.progress.spend = self.earlier.plus(self.spend)

    def check(self) -> Ending | None:
        now, stuck = clock.now(), None
        if now - self.polled >= POLL:
            self.polled, stuck = now, self.agent.poll()
        self.meter()
        if self.gateway and self.gateway.failing_for > MAX_FAILING:
            stuck = self._providers_ending()
        late = Ending.TIMEOUT if now - self.began > self.timeout else None
        return self.progress.reason_to_stop() or stuck or late

    def patience(self) -> float:
        return LAST_ANSWERS_IF_STOPPED if self.progress.stop else LAST_ANSWERS

    def conclude(self, end: Exit) -> Launch:
        agent = self.agent
        ending = agent.judge(end)
        self.meter()
        # A result stands though the process lingered or spent the last token. An error that our
        # own signal provoked does not.
        stands = ending in OUTCOMES and (agent.complete or end.stopped in SPENT)
        if ending in _NO_RESULT and end.stopped in (None, Ending.TIMEOUT):
            ending = self._providers_ending() or end.stopped or ending
        elif end.stopped and not stands:
            ending, agent.report = end.stopped, agent.report._replace(problems=())
        spend, models = self.spend, self.wire.unpriced_models or agent.unpriced_models
        return Launch(
            route=agent.spec.route,
            ending=ending,
            agent=agent,
            end=end,
            seconds=round(clock.now() - self.began, 1),
            usage=greatest(agent.usage, self.wire.usage),
            spend=spend,
            unpriced_models=frozenset(
                (models or [agent.spec.route.model or ""]) if spend.unpriced else ()
            ),
        )

    def _providers_ending(self) -> Ending | None:
        """What its last answer means, if that was an error."""
        answer = self.gateway and self.gateway.last_answer
        if not answer or answer.status < 400:
            return None
        self.agent.http_status = answer.status
        self.agent.is_out_of_credit = is_credit_error(answer.error, answer.status)
        if is_quota_error(answer.error):
            return Ending.RATE_LIMITED
        if "API_KEY_INVALID" in answer.error:  # Gemini's comes with a 400
            return Ending.MISCONFIGURED
        return ending_of_status(answer.status)
