"""The options of `run`, declared once: the command line and the library are both made from them.

Every command imports this module, so it imports little itself.
"""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import Annotated, Any, NamedTuple, get_type_hints

from hidratador.core.ids import branch_name
from hidratador.core.policy import MAX_LEASE, MOST_JOBS, MOST_LOG_DAYS, MOST_REPAIRS, RunPolicy
from hidratador.core.scope import inside

StrPath = str | os.PathLike[str]
MAX_INTERVAL = 86_400
_DEFAULT_INTERVAL = 15


class Kind(Enum):
    SWITCH = auto()
    TEXT = auto()
    PATH = auto()
    COUNT = auto()
    SECONDS = auto()
    DOLLARS = auto()
    LIST = auto()
    POLICY_LIST = auto()  # replaces the policy's list; an empty item leaves it empty


class Flag(NamedTuple):
    kind: Kind
    metavar: str | None
    help: str
    least: int = 1
    most: float = math.inf
    parse: Callable[[str], str] = str  # of its text, or of each item


def _switch(help: str) -> Flag:
    return Flag(Kind.SWITCH, None, help)


class Options(NamedTuple):
    """One that is not None replaces the key of the same name in the policy's [run]."""

    task: str | int | None = None
    next: Annotated[bool, _switch("Take the first task that can start.")] = False
    loop: Annotated[bool, _switch("Carry on until no task can start.")] = False
    watch: Annotated[bool, _switch("Stay up, poll, and take work as it becomes due.")] = False
    interval: Annotated[
        float | None,
        Flag(Kind.SECONDS, "SECONDS", "Time between polls. Default: 15.", most=MAX_INTERVAL),
    ] = None
    jobs: Annotated[
        int | None, Flag(Kind.COUNT, "N", "How many tasks to work on at once.", most=MOST_JOBS)
    ] = None
    max_tasks: Annotated[int | None, Flag(Kind.COUNT, "N", "Stop after so many attempts.")] = None
    max_cost: Annotated[
        float | str | None, Flag(Kind.DOLLARS, "DOLLARS", "Stop once this run has spent so much.")
    ] = None
    max_time: Annotated[
        float | None,
        Flag(Kind.SECONDS, "SECONDS", "Start no attempt after so long. A loop then never pauses."),
    ] = None

    agent: Annotated[str | None, Flag(Kind.TEXT, "NAME", "The agent to run: {agents}.")] = None
    command: Sequence[str] = ()  # on the command line, what follows --
    model: Annotated[
        str | None, Flag(Kind.TEXT, "NAME", "The model, on the agent's own login.")
    ] = None
    routes: Annotated[
        StrPath | None, Flag(Kind.PATH, "FILE", "Endpoints and models to try, in order.")
    ] = None
    max_turns: Annotated[int | None, Flag(Kind.COUNT, "N", "Claude Code's turn limit.")] = None
    agent_arg: Annotated[
        Iterable[str], Flag(Kind.LIST, "WORD", "An argument for the agent's own command line.")
    ] = ()

    timeout: Annotated[
        float | None,
        Flag(
            Kind.SECONDS,
            "SECONDS",
            "Timeout for each agent run, and for each setup or verify command.",
        ),
    ] = None
    base: Annotated[
        str | None,
        Flag(Kind.TEXT, "BRANCH", "The base branch, if a task names none.", parse=branch_name),
    ] = None
    setup: Annotated[
        Iterable[str] | None, Flag(Kind.POLICY_LIST, "COMMAND", "Prepares each checkout.")
    ] = None
    verify: Annotated[
        Iterable[str] | None,
        Flag(Kind.POLICY_LIST, "COMMAND", "Must pass in a fresh checkout."),
    ] = None
    copy: Annotated[
        Iterable[str] | None,
        Flag(Kind.POLICY_LIST, "PATH", "An ignored file to bring from the checkout.", parse=inside),
    ] = None
    repairs: Annotated[
        int | None,
        Flag(Kind.COUNT, "N", "How often findings go back to the agent.", 0, MOST_REPAIRS),
    ] = None
    logs: Annotated[
        int | None, Flag(Kind.COUNT, "DAYS", "How long to keep transcripts.", 0, MOST_LOG_DAYS)
    ] = None

    lease: Annotated[
        int | None,
        Flag(Kind.COUNT, "SECONDS", "How long the claim outlives a dead runner.", most=MAX_LEASE),
    ] = None
    owner: Annotated[
        str | None, Flag(Kind.TEXT, "NAME", "The worker's name. Default: the agent's.")
    ] = None
    idempotency_key: Annotated[
        str | None, Flag(Kind.TEXT, "KEY", "The same key never launches twice.")
    ] = None

    allow: Annotated[
        Iterable[StrPath], Flag(Kind.LIST, "PATH", "Let the sandbox read and write this too.")
    ] = ()
    allow_host: Annotated[
        Iterable[str],
        Flag(Kind.LIST, "HOST", "Let the sandbox send to HOST, *.DOMAIN, localhost:PORT or *."),
    ] = ()
    env: Annotated[
        Iterable[str], Flag(Kind.LIST, "NAME", "Pass this secret variable into the sandbox.")
    ] = ()
    unconfined: Annotated[bool, _switch("Use no sandbox: run with all that you can reach.")] = False
    sandbox: Annotated[bool, _switch("Use a locked-down Docker container as the sandbox.")] = False
    image: Annotated[
        str | None, Flag(Kind.TEXT, "NAME", "The container's image, which must hold the tools.")
    ] = None
    network: Annotated[bool, _switch("Give the container a network.")] = False

    on_progress: Callable[[Any], None] = lambda pool: (
        None
    )  # gets the `Pool`, several times a second

    @property
    def takes_next(self) -> bool:
        return self.next or self.watch

    @property
    def loops(self) -> bool:
        return self.loop or self.watch

    @property
    def is_single(self) -> bool:
        return not self.loops and self.jobs in (None, 1)

    @property
    def poll_interval(self) -> float:
        return self.interval or _DEFAULT_INTERVAL

    def override(self, policy: RunPolicy) -> RunPolicy:
        given = {key: getattr(self, key, None) for key in policy._fields}
        changed: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        return policy._replace(**changed)


# Those that `verify` takes too.
VERIFY_OPTIONS = (
    *("base", "timeout", "setup", "verify", "copy"),
    *("allow", "allow_host", "env", "unconfined", "sandbox", "image", "network"),
)


def flags() -> dict[str, Flag]:
    """Each option that is a flag on the command line, by its name in the library."""
    hints = get_type_hints(Options, include_extras=True).items()
    return {name: hint.__metadata__[0] for name, hint in hints if hasattr(hint, "__metadata__")}
