"""What the methods return: the keys of each command's JSON, as typed attributes.

A key with a default here is in the JSON only when it says something. Times are ISO 8601 text.
These are no dataclasses, which would add a third to the start of a reading command.
"""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, dataclass_transform

from hidratador.core.codec import JSON

if TYPE_CHECKING:
    from hidratador.reports.dag import Dag


@dataclass_transform(kw_only_default=True)
class Keys:
    def __init__(self, **keys: object) -> None:
        self.__dict__ = keys

    def to_json(self) -> JSON:
        """As the command line prints it."""
        keys: JSON = plain(vars(self))
        return keys

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Keys) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        keys = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.to_json())
        return f"{type(self).__name__}({keys})"


def plain(value: Any) -> Any:
    """With dicts and lists in place of results and tuples."""
    if isinstance(value, Keys):
        return value.to_json()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


class WriteInfo(Keys):
    op: str
    issue: int | str | None
    label: str | None = None
    title: str | None = None
    body: str | None = None  # in a dry run
    url: str | None = None
    outcome: str | None = None  # "unknown" if GitHub did not say


class Result(Keys):
    ok: bool = True
    command: str = ""
    board: str = ""
    warnings: Sequence[str] = ()
    synced_at: str | None = None  # when offline
    permissions_estimated: bool = False


class Written(Result):
    applied: bool = False
    writes: Sequence[WriteInfo] = ()


# Tasks


class TestsInfo(Keys):
    earlier: str  # pass, fail or unchecked
    changed: str  # fail_before, pass_before, none, only or unchecked


class PullStatusInfo(Keys):
    head: str
    checks: str
    conflicts: bool | None
    review: str | None
    url: str | None
    changed_files: int
    additions: int
    deletions: int


class SubTaskInfo(Keys):
    id: str
    title: str
    status: str


class TaskInfo(Keys):
    id: str
    title: str
    status: str
    objective: str
    acceptance: str
    scope: list[str]
    token_budget: int
    tokens_used: int
    cost: float | None
    cost_budget: float | None
    depends_on: list[str]
    priority: int
    attempt: int
    owner: str | None
    held: bool
    url: str | None
    expires_at: str | None
    pull_request: str | None
    pull_status: "PullStatusInfo | None"
    revision: str | None
    turn: str | None  # agent, runner, github, task or person; None once it is closed
    base: str | None
    verified: str | None
    tests: "TestsInfo | None"
    parent: str | None
    planning: bool  # it is only to be planned
    partial: bool  # the submitted work is a part of it
    sub_tasks: list[SubTaskInfo]
    total_cost: float | None  # with theirs
    warnings: Sequence[str]

    if not TYPE_CHECKING:

        def __init__(self, **keys: object) -> None:
            status, tests = keys.get("pull_status"), keys.get("tests")
            self.__dict__ = keys | {
                "pull_status": status and PullStatusInfo(**status),
                "tests": tests and TestsInfo(**tests),
                "sub_tasks": [SubTaskInfo(**each) for each in keys.get("sub_tasks", ())],
            }


class StoredTask(TaskInfo):
    """Keeps the ledger's JSON until a key is asked for, so that a long list is printed as it is."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text

    def to_json(self) -> JSON:
        keys: JSON = json.loads(self.text)
        return keys

    if not TYPE_CHECKING:  # or any name would pass for a key

        def __getattr__(self, name: str) -> object:
            if name.startswith("_") or name == "text" or vars(self):
                raise AttributeError(f"a task has no key {name!r}")
            TaskInfo.__init__(self, **self.to_json())
            return getattr(self, name)


class WaitingTask(TaskInfo):
    reason: str


class ShownTask(TaskInfo, Result):
    history: "TaskHistory | None" = None


class ChangedTask(TaskInfo, Written):
    """After a dry run of `task_add` on GitHub, its `id` is None."""


class TaskList(Result):
    tasks: Sequence[TaskInfo]


class Offers(TaskList):
    waiting: list[WaitingTask]
    due_at: str | None  # when the newest review will be old enough to start a revision
    retry_at: str | None  # while the model is out and needs a person: when to try it again


class Decided(Written):
    task_id: str
    status: str


class Held(Written):
    task_id: str | None
    held: bool


class Gated(Result):
    pull_request: int
    task_ids: list[str]
    result: str


# Sessions and packets


class Moved(Written):
    task_id: str
    status: str
    tokens_used: int
    cost: float | None
    expires_at: str | None


class Started(Moved):
    session_id: str | None  # None in a dry run


class CheckpointInfo(Keys):
    session_id: str
    number: int
    at: str
    tokens: int
    summary: str | None
    evidence: str | None
    next: str | None
    task_id: str | None = None  # in an export


class Checkpoints(Result):
    checkpoints: list[CheckpointInfo]
    hint: str = ""


class OmissionInfo(Keys):
    source: str
    reason: str
    hash: str
    url: str


class Packed(Result):
    task_id: str
    handoff_id: str
    text: str
    bytes: int
    omitted: list[OmissionInfo]


class ContextInfo(Keys):
    source_label: str
    priority: int
    author: str
    text: str
    url: str
    task_id: str | None = None  # in an export


class ContextList(Result):
    task_id: str
    context: list[ContextInfo]


class ContextAdded(ContextList, Written):
    pass


# The whole board


class SessionInfo(Keys):
    id: str
    task_id: str
    owner: str
    status: str
    tokens: int
    cost: float | None
    started_at: str


class FailureInfo(Keys):
    task_id: str
    category: str
    fingerprint: str
    attempt: int
    at: str
    summary: str
    diagnostics: JSON | None
    count: int = 1  # of the failures with this fingerprint


class StepInfo(Keys):
    text: str
    kind: str  # command, comment or advice
    url: str


class AttemptInfo(Keys):
    attempt: int
    session_id: str
    owner: str
    started_at: str
    status: str
    ending: str | None
    revision: str | None
    summary: str | None
    evidence: str | None
    tokens: int
    cost: float | None
    checkpoints: list[CheckpointInfo]


class HistoryEvent(Keys):
    at: str
    verb: str
    actor: str | None
    attempt: int  # the last one that had begun
    text: str | None  # the reason or the answer


class CheckInfo(Keys):
    name: str
    state: str
    url: str | None


class ReviewInfo(Keys):
    author: str
    verdict: str
    current: bool  # it is of the present head


class PullInfo(Keys):
    url: str | None
    checks: list[CheckInfo]
    reviews: list[ReviewInfo]


class PlannedTaskInfo(Keys):
    id: str | None  # once its issue is opened
    title: str
    objective: str
    acceptance: str
    scope: list[str]
    after: list[int]  # earlier tasks of the plan, counted from 1


class PlanInfo(Keys):
    summary: str
    accepted: bool
    accepted_by: str | None
    tasks: list[PlannedTaskInfo]


class TaskHistory(Keys):
    turn: str | None
    cause: str | None
    reason: str
    needs_you: bool
    rank: int  # the lower, the quicker the decision
    action: str  # the steps in one line
    steps: list[StepInfo]
    failure: FailureInfo | None  # the one that blocks it
    attempts: list[AttemptInfo]
    events: list[HistoryEvent]
    pull: PullInfo | None
    plan: PlanInfo | None
    remaining: str | None  # what is left after a part


class Failures(Result):
    failures: list[FailureInfo]


class Status(Result):
    tasks_by_status: dict[str, int]
    tasks: Sequence[TaskInfo]
    sessions: list[SessionInfo]
    failures: list[FailureInfo]
    needs_you: "list[Ask]"
    held: bool
    database: str


class Export(Status):
    checkpoints: list[CheckpointInfo]
    context: list[ContextInfo]


class TaskCost(Keys):
    task_id: str
    title: str
    cost: float | None
    tokens: int


class DayCost(Keys):
    date: str
    cost: float | None
    tokens: int


class Cost(Result):
    total: float | None
    last_24h: float | None
    daily_cost: float | None
    unpriced_tokens: int
    tasks: list[TaskCost]
    days: list[DayCost]


class OverlapInfo(Keys):
    id: str
    after: str
    scope: list[str]


class StuckTask(Keys):
    id: str
    reason: str


class SplitTask(Keys):
    id: str
    sub_tasks: list[str]
    done: int  # of those
    total_cost: float | None


class Waves(Result):
    __slots__ = ("graph",)  # for a terminal's view; a slot is no key of the JSON

    waves: list[list[str]]
    overlaps: list[OverlapInfo]
    cycles: list[list[str]]
    stuck: list[StuckTask]
    plans: list[SplitTask]
    mermaid: str | None = None
    if TYPE_CHECKING:
        graph: "Dag" = NotImplemented


class EventInfo(Keys):
    sequence: int
    at: str
    task_id: str | None
    type: str
    detail: str


class Events(Result):
    items: list[EventInfo]
    cursor: int
    first_available: int
    latest: int
    timed_out: bool


class Feed(Result):
    tasks: list[JSON]
    total: int | None


# Upkeep


class Problem(Keys):
    issue: int | str | None
    error: str


class PollResult(Written):
    tasks_by_status: dict[str, int]
    problems: list[Problem]
    deferred: int
    requests: int
    task_ids: Sequence[str] = ()  # with `issue`


class Watched(PollResult):
    autonomy: str
    cycles: int
    failed_cycles: int
    last_error: str | None
    writes_made: int


class PublishResult(Written):
    result: str
    url: str | None


class Invoked(Written):
    status: str
    task_id: str
    request_id: str
    url: str | None


class Database(Result):
    database: str


class Backup(Database):
    backup: str


class Check(Keys):
    name: str
    status: str
    detail: str
    hint: str


class Checks(Result):
    checks: list[Check]


# Agents


class RunInfo(Keys):
    task_id: str
    title: str
    session_id: str
    status: str
    pull_request: str | None
    diagnostics: JSON
    warnings: Sequence[str]
    refused_hosts: Sequence[str]


class Ask(Keys):
    task_id: str | None
    reason: str
    action: str


class PlannedRun(Keys):
    task_id: str
    title: str
    agent: str
    branch: str | None


class Ran(Written):
    runs: list[RunInfo]
    needs_you: list[Ask]
    cost: float | None
    would_run: Sequence[PlannedRun] = ()  # in a dry run
    replayed: bool = False


class CommandInfo(Keys):
    command: str
    ok: bool
    seconds: float


class Verified(Result):
    verified: str | None  # None only in a refusal's details
    base: str  # the commit that it was compared with
    tests: TestsInfo | None
    commands: list[CommandInfo]
    test_side: list[str]  # the files of it that changed
    deleted_tests: list[str]
    earlier_output: str | None  # if the earlier tests fail
    changed_output: str | None  # if the changed tests fail without the change


class Log(Result):
    task_id: str
    attempt: int
    text: str


class SandboxResult(Written):
    task_id: str
    spec: JSON
    spec_hash: str
    argv: list[str]
