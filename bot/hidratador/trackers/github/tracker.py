"""A GitHub repository as a board."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from urllib.parse import quote, urlencode

from hidratador.core.codec import JSON
from hidratador.core.digest import digest
from hidratador.core.errors import Conflict
from hidratador.core.policy import POLICY_PATH
from hidratador.core.thread import Thread
from hidratador.core.trust import Role, is_bot
from hidratador.core.writes import Write
from hidratador.ledger.mirror import Mirror
from hidratador.trackers.github import checks, feeds, rules, sender, settings
from hidratador.trackers.github.access import Access
from hidratador.trackers.github.address import Address
from hidratador.trackers.github.client import Client
from hidratador.trackers.github.reader import Reader
from hidratador.trackers.protocol import (
    ActionVisibility,
    BranchPull,
    Changes,
    Listing,
    MergeRules,
    Page,
    Watch,
    WriteResult,
)

_MAX_FILES = 3000  # where GitHub's list of a pull request's files stops
_FILE = """query($owner: String!, $name: String!, $file: String!) {
  repository(owner: $owner, name: $name) {
    isPrivate object(expression: $file) { __typename ... on Blob { text } } } }"""


class GitHubTracker:
    has_pulls = True

    def __init__(self, address: Address, applies: bool, mirror: Mirror) -> None:
        found, self._ledger = settings.load(), mirror.ledger
        self.applies, self.settle_time = applies, found.hidratador_settle
        # GitHub allows 80 and 500. The rest is left for sessions, which cannot wait.
        self.write_limits: Mapping[int, int] = {60: 70, 3600: 450}
        self._client, self._host = Client(address, found), address.host
        self._reader, self._access = Reader(self._client), Access(self._client, mirror)

    @property
    def requests(self) -> int:
        return self._client.requests

    def now(self) -> int:
        return self._client.now()

    def changes(self, cursor: str | None, config: bool, watched: Sequence[Watch] | None) -> Changes:
        return feeds.changes(self._client, cursor, config, watched)

    def read(
        self, ids: Sequence[str], hold_label: str, listing: Listing | None = None
    ) -> Iterator[Page]:
        return self._reader.read(ids, hold_label, listing)

    def fingerprints(self, ids: Sequence[str]) -> Iterator[tuple[str, str]]:
        return self._reader.fingerprints(ids)

    def merge_states(self, known: Sequence[Thread]) -> Iterator[tuple[Thread, bool]]:
        return self._reader.merge_states(known)

    def roles(self, logins: Collection[str], bystanders: Collection[str]) -> dict[str, Role]:
        return self._access.roles(logins, bystanders)

    def job_log(self, job: int) -> str:
        return checks.job_log(self._client, job)

    def annotations(self, check_run: int) -> str:
        return checks.annotations(self._client, check_run)

    def pulls_from(self, branch: str) -> list[BranchPull]:
        head = f"{self._client.repo.partition('/')[0]}:{branch}"
        return [
            BranchPull(
                str(pull["number"]),
                pull["state"] == "open",
                pull["head"]["sha"],
                pull["base"]["ref"],
                pull["body"] or "",
                pull["merge_commit_sha"] or "" if pull["merged_at"] else "",
            )
            for pull in islice(self._listed("pulls", head=head, state="all"), 100)
        ]

    def pull_files(self, pull: str) -> list[str]:
        files = [
            (f["filename"], f.get("previous_filename")) for f in self._listed(f"pulls/{pull}/files")
        ]
        if len(files) >= _MAX_FILES:
            message = f"GitHub lists only {_MAX_FILES:,} of the files that #{pull} changes"
            raise Conflict(message, "Split the pull request.")
        return [path for names in files for path in names if path]

    def labels(self) -> list[str]:
        return [label["name"] for label in self._listed("labels")]

    def merge_rules(self, branch: str) -> MergeRules:
        return rules.merge_rules(self._client, branch)

    def has_one_operator(self) -> bool:
        return sum(not is_bot(login) for login in self._access.roster()) == 1

    def file(self, path: str) -> str | None:
        if not (repository := self._file(self._client.repo, f"HEAD:{path}")):
            raise self._client.no_repository()
        text: str | None = (repository["object"] or {}).get("text")
        return text

    def has_account(self, login: str) -> bool:
        return self._client.read(f"/users/{quote(login, safe='')}").status != 404

    def commit_address(self, login: str) -> str:
        """GitHub links the form without an id only to old accounts, and to no app."""
        reply = self._client.read(f"/users/{quote(login, safe='')}")
        number = f"{reply.data['id']}+" if reply.status == 200 else ""
        return f"{number}{login}@users.noreply.{self._host}"

    def sees_action(self, repo: str, file: str) -> ActionVisibility:
        found = [self._file(repo, f"{file}.{extension}") for extension in ("yml", "yaml")]
        ours = self._file(self._client.repo, f"HEAD:{POLICY_PATH}")
        exists = any(each.get("object") for each in found)
        return ActionVisibility(
            exists, found[0].get("isPrivate", False), ours.get("isPrivate", False)
        )

    def secret_names(self) -> set[str] | None:
        client = self._client
        own, shared = (
            client.read(client.path(f"actions/{kind}?per_page=100"))
            for kind in ("secrets", "organization-secrets")
        )
        lists = (reply.data["secrets"] for reply in (own, shared) if reply.status == 200)
        return {secret["name"] for each in lists for secret in each} if own.status == 200 else None

    def quota(self) -> dict[str, tuple[int, int]]:
        reply = self._client.read("/rate_limit")
        if reply.status == 404:  # an Enterprise Server with rate limits off
            return {}
        budgets = self._client.checked(reply).data["resources"]
        used = (name for name in ("core", "graphql") if name in budgets)
        return {name: (budgets[name]["remaining"], budgets[name]["limit"]) for name in used}

    def transaction(self, session: str = "") -> AbstractContextManager[object]:
        if not session:
            return nullcontext()
        from filelock import FileLock

        # Sessions share 256 files, so that lock files cannot pile up.
        return FileLock(f"{self._ledger.locks}/session-{digest(session, 2)}", mode=0o600)

    def send(self, write: Write) -> WriteResult:
        return sender.send(self._client, write, self.applies)

    def wait(self, seconds: float) -> None:
        self._client.wait(seconds)

    def _file(self, repo: str, expression: str) -> JSON:
        """The repository with that object, or nothing if this token cannot see it."""
        client, (owner, name) = self._client, repo.split("/")
        variables = {"owner": owner, "name": name, "file": expression}
        reply = client.read(client.graphql_url, {"query": _FILE, "variables": variables})
        return (client.checked(reply).data.get("data") or {}).get("repository") or {}

    def _listed(self, path: str, **query: str) -> Iterator[JSON]:
        url = self._client.path(f"{path}?{urlencode({**query, 'per_page': 100})}")
        return (item for page in self._client.pages(url) for item in page.data)
