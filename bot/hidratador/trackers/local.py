"""The local board: its threads live only in the ledger."""

import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager

from hidratador.core.errors import NotFound, ValidationError
from hidratador.core.thread import Thread
from hidratador.core.trust import LOCAL_ACCOUNT, Role
from hidratador.core.writes import Write, applied
from hidratador.ledger.mirror import Mirror
from hidratador.trackers.protocol import (
    ActionVisibility,
    BranchPull,
    Changes,
    Config,
    Listing,
    MergeRules,
    Page,
    Watch,
    WriteResult,
)


class LocalTracker:
    """A write comes back in its receipt, and the engine's storing it is what keeps it."""

    has_pulls = False
    settle_time = 0.0
    requests = 0

    def __init__(self, mirror: Mirror, applies: bool = True) -> None:
        self.applies = applies
        self.write_limits: Mapping[int, int] = {}
        self._mirror = mirror

    def now(self) -> int:
        return int(time.time())

    def changes(self, cursor: str | None, config: bool, watched: Sequence[Watch] | None) -> Changes:
        return Changes("", config=config)

    def read(
        self, ids: Sequence[str], hold_label: str, listing: Listing | None = None
    ) -> Iterator[Page]:
        # The mirror has every thread already, so a listing would add nothing.
        yield Page([], self.now(), config=self._config())

    def fingerprints(self, ids: Sequence[str]) -> Iterator[tuple[str, str]]:
        return iter(())

    def merge_states(self, known: Sequence[Thread]) -> Iterator[tuple[Thread, bool]]:
        return iter(())

    def roles(self, logins: Collection[str], bystanders: Collection[str]) -> dict[str, Role]:
        return dict.fromkeys((*logins, *bystanders), Role.WRITE)

    def job_log(self, job: int) -> str:
        return ""

    def annotations(self, check_run: int) -> str:
        return ""

    def pulls_from(self, branch: str) -> list[BranchPull]:
        return []

    def pull_files(self, pull: str) -> list[str]:
        raise NotFound("the local board has no pull requests", "Pass --repo OWNER/NAME.")

    def labels(self) -> list[str]:
        return list(self._mirror.policy.labels)

    def has_one_operator(self) -> bool:
        return True

    def file(self, path: str) -> str | None:
        return None

    def has_account(self, login: str) -> bool:
        return True

    def commit_address(self, login: str) -> str:
        return ""

    def sees_action(self, repo: str, file: str) -> ActionVisibility:
        return ActionVisibility(False)

    def merge_rules(self, branch: str) -> MergeRules:
        return MergeRules()

    def secret_names(self) -> set[str] | None:
        return None

    def quota(self) -> dict[str, tuple[int, int]]:
        return {}

    def transaction(self, session: str = "") -> AbstractContextManager[object]:
        return self._mirror.ledger.transaction()

    def send(self, write: Write) -> WriteResult:
        if not self.applies:
            return WriteResult("dry")
        serial = self._mirror.next_serial()
        thread = self._mirror.thread(write.issue) or Thread(write.issue or self._free_id())
        thread = applied(thread, write, LOCAL_ACCOUNT, self.now(), serial)
        made = thread.id if write.op == "create_issue" else str(serial)
        return WriteResult("done", made, thread=thread)

    def wait(self, seconds: float) -> None:
        time.sleep(seconds)

    def _free_id(self) -> str:
        while self._mirror.has(free := f"T-{self._mirror.next_serial('last_id')}"):
            pass
        return free

    def _config(self) -> Config:
        folder = os.path.join(os.path.dirname(self._mirror.ledger.path), "hidratador")
        path = folder + ".toml"
        names = os.listdir(folder) if os.path.isdir(folder) else []
        templates = {n: _text(os.path.join(folder, n)) for n in sorted(names) if n.endswith(".j2")}
        return Config(LOCAL_ACCOUNT, _text(path) if os.path.lexists(path) else "", path, templates)


def _text(path: str) -> str:
    try:
        with open(path, encoding="utf-8") as file:
            return file.read()
    except (OSError, UnicodeError) as error:
        raise ValidationError(f"cannot read {path}: {error}", "Save it as UTF-8 text.") from None
