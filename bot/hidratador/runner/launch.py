"""Starts the agent on each route in turn, until one gives an answer or all have failed."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from hidratador.runner.agents import agents
from hidratador.runner.agents.base import Agent, Setup, read_regular
from hidratador.runner.confine import paths
from hidratador.runner.confine.confinement import Place
from hidratador.runner.confine.environment import is_model_credential
from hidratador.runner.options import Options
from hidratador.runner.process import Exit, run_process
from hidratador.runner.progress import Progress
from hidratador.runner.report import OUTCOMES, parse
from hidratador.runner.routes import Route, list_models, serves
from hidratador.runner.transcript import Transcript
from hidratador.runner.verdicts import SPENT, VERDICTS, Ending

POLL = 0.1  # seconds between looks at an agent's files


class Launch(NamedTuple):
    route: Route
    ending: Ending
    agent: Agent | None = None  # None if the route was ruled out unlaunched
    end: Exit = Exit()
    seconds: float | None = None


class Launcher:
    """For one attempt."""

    def __init__(self, options: Options, progress: Progress, transcript: Transcript) -> None:
        self._options, self._progress, self._transcript = options, progress, transcript
        self._listing = cache(list_models)
        self.launches: list[Launch] = []

    def try_routes(self, place: Place, prompt: str, timeout: float) -> Launch:
        """Gives the launch that decides the outcome."""
        first = len(self.launches)
        for route in self._options.routes:
            if reason := self._progress.reason_to_stop():
                self.launches.append(Launch(Route(), reason))
                break
            key = self._options.env.get(route.key_env or "", "")
            keyless, endpoint = route.key_env and not key, route.endpoint
            if keyless or (endpoint and not serves(self._listing(endpoint, key), route.model)):
                self.launches.append(Launch(route, Ending.MISCONFIGURED))
            else:
                self.launches.append(self._launch(place, prompt, route, timeout))
            if not VERDICTS[self.launches[-1].ending].next_route:
                break
        return decisive(self.launches[first:])

    def _launch(self, place: Place, prompt: str, route: Route, timeout: float) -> Launch:
        options, confinement = self._options, self._options.confinement
        self._transcript.section(" ".join(filter(None, [options.agent, route.model])))
        with TemporaryDirectory(
            prefix="agent-", dir=place.private, ignore_cleanup_errors=True
        ) as name:
            scratch, kind = Path(name), agents()[options.agent]
            env = agents_environment(options, place, route)
            users_home = kind.users_home(options.env) if confinement.confines else None
            if users_home:
                env[kind.home_variable] = str(scratch)
            setup = Setup(
                options.arguments, env, scratch, route, options.max_turns, confinement.confines
            )
            agent = kind(setup)
            watch = _Watch(agent, self._progress, self._transcript, timeout)
            try:
                with self._login(agent, None if route.endpoint else users_home) as login:
                    end = self._run(
                        agent, place._replace(writable=(scratch, *login)), prompt, watch
                    )
            except OSError as error:
                self._transcript.write("error", f"{error}\n".encode())
                return Launch(route, Ending.LAUNCH_FAILED)
            ending = agent.judge(end)
            watch.meter()
        # A result stands though the process lingered or spent the last token. An error that our
        # own signal provoked does not.
        stands = ending in OUTCOMES and (agent.complete or end.stopped in SPENT)
        ending = ending if stands else end.stopped or ending
        return Launch(route, ending, agent, end, round(time.monotonic() - watch.began, 1))

    def _run(self, agent: Agent, place: Place, prompt: str, watch: "_Watch") -> Exit:
        options, confinement, program = self._options, self._options.confinement, agent.command()
        if options.program:
            own = paths.program(options.program, confinement.site.home)
            place = place._replace(readable=(*place.readable, *own))
            program = program._replace(argv=[str(options.program), *program.argv[1:]])
        with confinement.confined(program, place) as inside:
            sinks = (watch.stdout, watch.stderr, watch.check)
            end = run_process(inside, place.folder, prompt.encode(), *sinks)
        return confinement.exit_of(end, watch.first_errors)

    @contextmanager
    def _login(self, agent: Agent, users: Path | None) -> Iterator[list[Path]]:
        """Lends the one file, since a CLI renews its login and the old one then stops working."""
        if users is None or self._options.confinement.sees_only_the_folder:
            yield []
            return
        agent.write_settings(users, agent.setup.scratch)
        real, lent = (users / agent.login_file).resolve(), agent.setup.scratch / agent.login_file
        if not real.is_file():
            yield []
            return
        lent.symlink_to(real)
        try:
            yield [real]
        finally:
            if parse(renewed := read_regular(lent) or b""):  # it replaced the link with a file
                with suppress(OSError):
                    real.write_bytes(renewed)


def lines_environment(options: Options, place: Place) -> dict[str, str]:
    """For `setup` and `verify`, which get no model's key unless the owner passes it."""
    confinement = options.confinement
    return {
        name: value
        for name, value in confinement.environment(place).items()
        if name in confinement.site.passed
        or not (name in options.key_names or is_model_credential(name))
    }


def agents_environment(options: Options, place: Place, route: Route) -> dict[str, str]:
    """On a route, that rung's key and no other. Otherwise, what leads to the agent's own model."""
    own, confines = agents()[options.agent].credentials, options.confinement.confines

    def is_given(name: str) -> bool:
        if route.endpoint:
            return name == route.key_env
        return bool(re.fullmatch(own, name)) or (not confines and is_model_credential(name))

    return lines_environment(options, place) | {k: v for k, v in options.env.items() if is_given(k)}


def decisive(launches: list[Launch]) -> Launch:
    """The last launch that says something about the task; else about the models; else any."""

    def weight(launch: Launch) -> int:
        return 0 if launch.ending == Ending.MISCONFIGURED else 2 - VERDICTS[launch.ending].passing

    return max(reversed(launches), key=weight)


def renewal(launches: list[Launch]) -> int | None:
    """When a route can first be tried again, if each that must wait has said."""
    waiting = (launch for launch in launches if VERDICTS[launch.ending].passing)
    return (
        min(((launch.agent and launch.agent.resets_at) or 0 for launch in waiting), default=0)
        or None
    )


class _Watch:
    """Keeps the attempt's progress current while one agent runs."""

    def __init__(
        self, agent: Agent, progress: Progress, transcript: Transcript, timeout: float
    ) -> None:
        self.transcript, self.first_errors = transcript, b""
        self.agent, self.progress, self.timeout = agent, progress, timeout
        self.earlier = progress.spend
        self.began = self.polled = time.monotonic()
        progress.activity = agent.setup.route.model or "working"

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
        now, stuck = time.monotonic(), None
        if now - self.polled >= POLL:
            self.polled, stuck = now, self.agent.poll()
        self.meter()
        late = Ending.TIMEOUT if now - self.began > self.timeout else None
        return self.progress.reason_to_stop() or stuck or late
