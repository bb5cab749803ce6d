"""Starts the agent on each route in turn, until one gives an answer or all have failed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import NamedTuple

from hidratador.runner.agents import agents
from hidratador.runner.agents.base import Agent, Setup
from hidratador.runner.confine import docker
from hidratador.runner.confine.environment import model_credentials, with_one_key
from hidratador.runner.options import Options
from hidratador.runner.process import Exit, Program, run_process
from hidratador.runner.progress import Progress
from hidratador.runner.routes import Route, list_models, serves
from hidratador.runner.verdicts import VERDICTS, Ending

POLL = 0.5  # seconds between looks at an agent's files


class Launch(NamedTuple):
    route: Route
    ending: Ending
    agent: Agent | None = None  # None if the route was ruled out unlaunched
    end: Exit = Exit()
    seconds: float | None = None


def try_routes(options: Options, progress: Progress, folder: Path, prompt: str) -> list[Launch]:
    listing = cache(list_models)  # for this attempt only
    launches: list[Launch] = []
    for route in options.routes:
        key = options.env.get(route.key_env or "", "")
        if reason := progress.reason_to_stop():
            return [*launches, Launch(Route(), reason)]
        keyless = route.key_env and not key
        if keyless or (route.endpoint and not serves(listing(route.endpoint, key), route.model)):
            launches.append(Launch(route, Ending.MISCONFIGURED))
        else:
            launches.append(_launch(options, progress, folder, prompt, route))
        if not VERDICTS[launches[-1].ending].next_route:
            break
    return launches


def decisive(launches: list[Launch]) -> Launch:
    """The last launch that says something about the task; else about the models; else any."""

    def weight(launch: Launch) -> int:
        return 0 if launch.ending == Ending.MISCONFIGURED else 2 - VERDICTS[launch.ending].passing

    return max(reversed(launches), key=weight)


def _launch(
    options: Options, progress: Progress, folder: Path, prompt: str, route: Route
) -> Launch:
    contained = options.container is not None
    within = folder if contained else None  # a container sees nothing else
    with TemporaryDirectory(prefix=".hidratador-", dir=within, ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        (scratch / ".gitignore").write_text("*\n")
        env = _environment(options, route, progress.task_id, folder, scratch)
        setup = Setup(options.arguments, env, scratch, route, options.max_turns, contained)
        agent = agents()[options.agent](setup)
        watch = _Watch(agent, progress, options.timeout)
        try:
            with _contained(agent.command(), options, progress.task_id, folder) as command:
                end = run_process(
                    command, folder, prompt.encode(), watch.stdout, watch.stderr, watch.check
                )
        except OSError:
            return Launch(route, Ending.LAUNCH_FAILED)
        ending = agent.judge(end)
        watch.meter()
    if contained and ending == Ending.CRASHED and end.code in docker.DOCKER_FAILURES:
        ending = Ending.LAUNCH_FAILED
    # A result stands though the process lingered or spent the last token. An error that our own
    # signal provoked does not.
    stands = ending in (Ending.DONE, Ending.BLOCKED) and (
        agent.complete or end.stopped == Ending.BUDGET
    )
    ending = ending if stands else end.stopped or ending
    return Launch(route, ending, agent, end, round(time.monotonic() - watch.began, 1))


def _environment(
    options: Options, route: Route, task_id: str, folder: Path, scratch: Path
) -> dict[str, str]:
    env = dict(options.env)
    if route.endpoint:
        env = with_one_key(env, route.key_env, options.key_names)
    if options.container:
        env = model_credentials(env, route.key_env)
    # An empty configuration keeps `gh` from lending the user's login.
    ours = {"HIDRATADOR_TASK": task_id, "PWD": folder, "GH_CONFIG_DIR": scratch / "gh"}
    return env | {name: str(value) for name, value in ours.items()}


@contextmanager
def _contained(command: Program, options: Options, task_id: str, folder: Path) -> Iterator[Program]:
    if options.container is None:
        yield command
        return
    # A file keeps keys out of the process list, and out of the Docker client's environment.
    with NamedTemporaryFile("w", prefix="hidratador-", errors="surrogateescape") as variables:
        variables.writelines(f"{k}={v}\n" for k, v in command.env.items() if "\n" not in v)
        variables.flush()
        image, network = options.container
        box = docker.build_sandbox(
            task_id,
            folder,
            image,
            network=network,
            command=command.argv,
            env_file=Path(variables.name),
        )
        try:
            yield Program(box.argv, docker.docker_environment())
        finally:
            docker.remove_sandbox(box)


class _Watch:
    """Keeps the attempt's progress current while one agent runs."""

    def __init__(self, agent: Agent, progress: Progress, timeout: float) -> None:
        self.agent, self.progress, self.timeout = agent, progress, timeout
        self.earlier = progress.spend
        self.began = self.polled = time.monotonic()
        progress.activity = agent.setup.route.model or "working"

    def stdout(self, chunk: bytes) -> None:
        self.agent.feed(chunk)
        self.progress.activity = self.agent.activity or self.progress.activity

    def stderr(self, chunk: bytes) -> None:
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
