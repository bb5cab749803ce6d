"""A board's settings. `policy_file` reads them from TOML."""

from typing import NamedTuple

from hidratador.core.state import STATIONS

POLICY_PATH = ".github/hidratador.toml"
WORKFLOW_PATH = ".github/workflows/hidratador.yml"
WORK_WORKFLOW_PATH = ".github/workflows/hidratador-work.yml"
TEMPLATES_PATH = ".github/hidratador"
MAX_LEASE = 7 * 86_400
MOST_JOBS, MOST_REPAIRS, MOST_LOG_DAYS = 32, 20, 3650


class Labels(NamedTuple):
    inbox: str = "station:inbox"
    ready: str = "station:ready"
    in_progress: str = "station:in-progress"
    blocked: str = "station:blocked"
    review: str = "station:review"
    done: str = "station:done"
    cancelled: str = "station:cancelled"
    hold_task: str = "hold:task"
    hold_all: str = "hold:all"

    def of(self, station: str) -> str:
        return self[STATIONS.index(station)]

    def stations(self) -> dict[str, str]:
        """Each station by its label, in lower case as GitHub ignores case."""
        return {label.lower(): station for label, station in zip(self, STATIONS, strict=False)}


class RunPolicy(NamedTuple):
    """The table [run]. A flag of `run` replaces the key of its name."""

    agent: str = ""
    command: tuple[str, ...] = ()
    model: str = ""
    jobs: int = 1
    timeout: int = 7200
    base: str = ""
    setup: tuple[str, ...] = ()
    verify: tuple[str, ...] = ()
    copy: tuple[str, ...] = ()
    repairs: int = 2
    logs: int = 0  # days
    test_paths: tuple[str, ...] = ()
    reviewer: tuple[str, ...] = ()  # an agent's name, or a command
    reviewer_model: str = ""
    download_hosts: tuple[str, ...] = ()


class Policy(NamedTuple):
    format: int = 1  # the oldest record format that a release must know to work on this board
    token_budget: int = 2_000_000
    max_bytes: int = 12_000
    lease: int = 900
    self_accept: bool = False
    auto_retry: tuple[str, ...] = ()
    shared_paths: tuple[str, ...] = ()
    trusted_bots: tuple[str, ...] = ("github-actions[bot]",)
    notify: tuple[str, ...] = ()
    protected_paths: tuple[str, ...] = (
        ".github/workflows",
        POLICY_PATH,
        TEMPLATES_PATH,
        "**/CODEOWNERS",
    )
    revisions: int = 3
    review_bots: tuple[str, ...] = ()
    merge: str = ""  # squash, merge or rebase; with none, people merge
    up_to_date: bool = True  # merge only what was tested on the newest commit of the base
    cost_budget: int | None = None  # micro-dollars for each task
    daily_cost: int | None = None  # and in any 24 hours
    run: RunPolicy = RunPolicy()
    labels: Labels = Labels()
