"""Checks all that a board depends on, and says how to fix what is wrong."""

import os
import posixpath
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Protocol

from hidratador.core.errors import Refusal
from hidratador.core.policy import POLICY_PATH, WORK_WORKFLOW_PATH, WORKFLOW_PATH, Labels, Policy
from hidratador.core.records import FORMAT
from hidratador.core.trust import Role, Trust, is_bot
from hidratador.engine.engine import Engine
from hidratador.ledger.mirror import Mirror
from hidratador.operations.labels import missing_labels
from hidratador.text.quoting import workflow_string
from hidratador.trackers.protocol import Config, MergeRules, PermissionsHidden, Tracker

LOW_QUOTA = 0.1
_USES = r"uses: *([\w.-]+/[\w.-]+)((?:/[\w.-]+)*)@([^\s#]+)"
_INSTALL = "hidratador setup install --apply"
_CONNECTION = (  # in place of a hint that would only point back here
    "Check the network and GITHUB_API_URL. The token is HIDRATADOR_TOKEN, GH_TOKEN or "
    "GITHUB_TOKEN, else from HIDRATADOR_TOKEN_COMMAND or `gh auth login`: renew it there."
)


class Diagnosis(NamedTuple):
    status: str  # ok, warn, fail or skip
    detail: str
    hint: str = ""


class RepositoryAddress(Protocol):
    @property
    def repo(self) -> str: ...
    @property
    def host(self) -> str: ...


class LazyBoard(Protocol):
    """A board that is opened bit by bit, since each step may be what fails."""

    opened_engine: Engine | None
    progress: Callable[[str], None]

    @property
    def address(self) -> RepositoryAddress | None: ...
    @property
    def applies(self) -> bool: ...
    @property
    def offline(self) -> bool: ...
    @property
    def mirror(self) -> Mirror: ...
    @property
    def engine(self) -> Engine: ...
    def open_engine(self) -> Engine: ...


class Doctor:
    def __init__(self, backend: LazyBoard, in_checkout: Callable[[str], str | None]) -> None:
        """`in_checkout` gives the text of a file in the checkout that we are in."""
        self.backend, self.in_checkout = backend, in_checkout
        self.found: dict[str, Diagnosis] = {}
        self.budgets: dict[str, tuple[int, int]] = {}

    def run(self, trial: bool) -> dict[str, Diagnosis]:
        self.examine()
        self.check(self.confinement)
        if trial:
            self.trial()
        return self.found

    def examine(self) -> None:
        self.check(self.board)
        self.check(self.ledger, after="board")
        if self.found["board"].status == "fail" or self.backend.address is None:
            self.check(self.policy, after="ledger")
            self.check(self.templates, after="ledger")
            return
        self.check(self.token, after="ledger")
        self.check(self.quota, after="token")
        self.check(self.account, after="quota")
        self.check(self.policy, after="account")
        self.check(self.format, after="policy")
        self.check(self.templates, after="account")
        self.check(self.permissions, after="policy")
        self.check(self.labels, after="policy")
        self.check(self.workflow, after="policy")
        self.check(self.action, after="workflow")
        self.check(self.work, after="policy")
        self.check(self.notify, after="policy")
        self.check(self.merging, after="policy")

    def trial(self) -> None:
        from hidratador.operations.trial import Trial

        if "permissions" not in self.found or not self.backend.applies:
            why = "it needs --apply, since it opens and closes one issue"
            self.found["trial"] = Diagnosis(
                "skip", why if self.backend.address else "it needs --repo"
            )
            return
        if self.found["permissions"].status != "ok":
            self.found["trial"] = Diagnosis("skip", "needs the permissions check")
            return
        trial = Trial(self.backend.engine, self.backend.open_engine)

        def step(name: str, take: Callable[[], str], after: str = "trial issue") -> None:
            self.check(lambda: Diagnosis("ok", take()), after, f"trial {name}")

        try:
            step("issue", trial.open, after="")
            step("publish", trial.publish)
            step("race", trial.race)
            step("lag", trial.lag)
        finally:
            if trial.issue:
                step("close", trial.close)

    def check(self, examine: Callable[[], Diagnosis], after: str = "", name: str = "") -> None:
        name, earlier = name or examine.__name__, self.found.get(after)
        if self.backend.opened_engine:
            self.backend.progress(f"Checking the {name}")
        if earlier and earlier.status in ("fail", "skip"):
            cause = earlier.detail if earlier.status == "skip" else f"needs the {after} check"
            self.found[name] = Diagnosis("skip", cause)
            return
        try:
            self.found[name] = examine()
        except Refusal as refusal:
            hint = _CONNECTION if "hidratador doctor" in refusal.hint else refusal.hint
            self.found[name] = Diagnosis("fail", refusal.message, hint)

    @property
    def tracker(self) -> Tracker:
        return self.backend.engine.tracker

    @cached_property
    def config(self) -> Config:
        """Read past the mirror, which keeps nothing of a policy that it cannot validate."""
        config = next(self.tracker.read([], Policy().labels.hold_all)).config
        assert config
        return config

    @cached_property
    def rules(self) -> Policy:
        from hidratador.core.policy_file import read_policy

        return read_policy(self.config.policy, self.config.policy_path)

    @cached_property
    def workflow_text(self) -> str | None:
        return self.tracker.file(WORKFLOW_PATH)

    def board(self) -> Diagnosis:
        if address := self.backend.address:
            return Diagnosis("ok", f"{address.repo} on {address.host}")
        return Diagnosis("ok", "the local board; --repo OWNER/NAME checks a repository")

    def ledger(self) -> Diagnosis:
        ledger = self.backend.mirror.ledger
        if (damage := ledger.value("PRAGMA quick_check(1)")) != "ok":
            hint = "Restore a backup, or move it aside: GitHub boards are mirrored anew."
            return Diagnosis("fail", f"{ledger.path} is damaged: {damage}", hint)
        if not all(os.access(p, os.W_OK) for p in (ledger.path, os.path.dirname(ledger.path))):
            hint = "Make it and its directory writable, or choose another with --db."
            return Diagnosis("fail", f"{ledger.path} is read-only", hint)
        if os.stat(ledger.path).st_mode & 0o077:
            return Diagnosis("warn", f"others can read {ledger.path}", f"chmod 600 {ledger.path}")
        return Diagnosis("ok", ledger.path)

    def token(self) -> Diagnosis:
        if self.backend.offline:
            return Diagnosis("skip", "--offline")
        self.budgets = self.tracker.quota()
        return Diagnosis("ok", "GitHub accepts it")

    def quota(self) -> Diagnosis:
        budgets = self.budgets.items()
        detail = ", ".join(f"{name} {left:,} of {size:,} left" for name, (left, size) in budgets)
        share = min((left / max(size, 1) for _, (left, size) in budgets), default=1)
        if share >= LOW_QUOTA:
            return Diagnosis("ok", detail or "no rate limit")
        hint = "It refills within the hour. Poll less often, or give each worker its own token."
        return Diagnosis("warn" if share else "fail", detail, hint)

    def account(self) -> Diagnosis:
        return Diagnosis("ok", self.config.account)

    def policy(self) -> Diagnosis:
        from hidratador.core.policy_file import read_policy

        rules, path = self.rules, self.config.policy_path
        own = self.in_checkout(POLICY_PATH) if self.backend.address else None
        if own is not None and read_policy(own, f"this checkout's {path}") != rules:
            detail = f"this checkout's {path} differs from the default branch's, which counts"
            return Diagnosis("warn", detail, "Push it to the default branch, or pull.")
        return Diagnosis("ok", path if self.config.policy else f"no {path}, so the defaults")

    def format(self) -> Diagnosis:
        if self.rules.format >= FORMAT:
            return Diagnosis("ok", f"format = {self.rules.format} keeps older versions away")
        detail = "an older Hidratador could still work here, and merge by its old rules"
        hint = f"Upgrade every copy, then put `format = {FORMAT}` at the top of {POLICY_PATH}."
        return Diagnosis("warn", detail, hint)

    def templates(self) -> Diagnosis:
        from hidratador.packets.render import Templates

        templates = Templates(self.config.templates)
        templates.check()
        return Diagnosis("ok", ", ".join(sorted(templates.overridden)) or "none is overridden")

    def permissions(self) -> Diagnosis:
        account, address = self.config.account, self.backend.address
        assert address
        if is_bot(account) and not Trust({}, self.rules).operator(account):
            hint = f"Add it to trusted_bots in {POLICY_PATH}, on the default branch."
            return Diagnosis("fail", f"{account} is not in trusted_bots, so it may not write", hint)
        outsider = Diagnosis(
            "fail",
            f"{account} is not an operator of {address.repo}, so it may not write",
            "Ask for triage access or more, or use an operator's token.",
        )
        asked = address.repo.partition("/")[0] if is_bot(account) else account
        try:
            allowed = self.tracker.roles([asked], ())[asked] or is_bot(account)
        except PermissionsHidden:
            if self.config.role == Role.OUTSIDER and not is_bot(account):
                return outsider
            raise
        return Diagnosis("ok", f"{account} is an operator") if allowed else outsider

    def labels(self) -> Diagnosis:
        if missing := missing_labels(self.rules.labels, self.tracker.labels()):
            names = ", ".join(write.label for write in missing)
            return Diagnosis("warn", f"missing: {names}", _INSTALL)
        return Diagnosis("ok", f"all {len(self.rules.labels)} exist")

    def workflow(self) -> Diagnosis:
        text = self.workflow_text
        if text is None:
            detail = (
                f"no {WORKFLOW_PATH} on the default branch: labels and comments wait for a poll"
            )
            written = self.in_checkout(WORKFLOW_PATH)
            return Diagnosis("warn", detail, "Commit and push it." if written else _INSTALL)
        if left_out := _labels_left_out(self.rules.labels, text):
            detail = f"{WORKFLOW_PATH} does not start for these labels: {', '.join(left_out)}"
            return Diagnosis("warn", detail, "Run `hidratador setup update`, then commit and push.")
        return Diagnosis("ok", WORKFLOW_PATH)

    def action(self) -> Diagnosis:
        used = re.findall(_USES, self.workflow_text or "")
        others = [each for each in used if not each[0].startswith("actions/")]
        for repo, folder, ref in others:
            name = f"{repo}{folder}@{ref}"
            seen = self.tracker.sees_action(repo, f"{ref}:{posixpath.join(folder[1:], 'action')}")
            hint = "hidratador setup update --action OWNER/REPO@COMMIT"
            if not seen.exists:
                return Diagnosis(
                    "warn", f"there is no Action at {name} that this token can see", hint
                )
            if seen.is_private and not seen.ours_is_private:
                detail = f"{name} is private, so a public repository cannot use it"
                return Diagnosis("warn", detail, f"Make it public, or name another: {hint}")
        return Diagnosis("ok", ", ".join(repo for repo, _, _ in others) or "none to look for")

    def notify(self) -> Diagnosis:
        people = [login for login in self.rules.notify if "/" not in login]
        if unknown := [login for login in people if not self.tracker.has_account(login)]:
            detail = f"no account is called {', '.join(unknown)}, so nobody would be told"
            return Diagnosis("warn", detail, f"Correct `notify` in {POLICY_PATH}.")
        return Diagnosis("ok", ", ".join(self.rules.notify) or "whoever approved the task")

    def merging(self) -> Diagnosis:
        """Names the rules that would stop every merge."""
        method, branch = self.rules.merge, self.rules.run.base or self.config.default_branch
        demands = self.tracker.merge_rules(branch) if branch else MergeRules()
        found: dict[str, str] = {}
        if demands.signatures and not self._agents_sign():
            found[f"{branch} takes only signed commits, and the agents' commits are not signed"] = (
                "Run agents only in checkouts that set commit.gpgsign, or drop that rule."
            )
        others = [allowed for allowed in demands.methods if allowed != "rebase"]
        remedy = (
            f'Put merge = "{others[0]}" in {POLICY_PATH}.'
            if others
            else "Allow squash merging in the repository's settings and rules, and choose that."
        )
        if method and not demands.has_queue:
            if method not in demands.methods:
                found[f'{branch} does not allow merge = "{method}"'] = remedy
            elif method == "rebase":
                found['with merge = "rebase", a conflict that was resolved comes back'] = remedy
        if found:
            return Diagnosis("warn", "; ".join(found), " ".join(found.values()))
        if not method:
            return Diagnosis("ok", "the policy has no `merge`, so people merge")
        return Diagnosis("ok", "through GitHub's merge queue" if demands.has_queue else method)

    def _agents_sign(self) -> bool:
        """A runner signs if its checkout does, and those on Actions have no key."""
        from hidratador.runner.workspace.git import Git

        signs = Git(Path.cwd(), os.environ).ask("config", "--type=bool", "commit.gpgSign")
        return signs == "true" and self.tracker.file(WORK_WORKFLOW_PATH) is None

    def confinement(self) -> Diagnosis:
        from hidratador.runner.context import confinement_for
        from hidratador.runner.options import Options
        from hidratador.runner.workspace.folders import Folders

        with TemporaryDirectory() as scratch:
            folders = Folders(os.path.join(scratch, "ledger"), "doctor")
            folders.create()
            confinement = confinement_for(Options(), os.environ, None, folders)
            try:
                confinement.prove()
            except Refusal as refusal:  # only `run` needs it
                return Diagnosis("warn", refusal.message, refusal.hint)
        off = "it is turned off by HIDRATADOR_UNCONFINED"
        return Diagnosis("ok", "agents can be confined here" if confinement.confines else off)

    def work(self) -> Diagnosis:
        if (text := self.tracker.file(WORK_WORKFLOW_PATH)) is None:
            return Diagnosis(
                "ok", f"no {WORK_WORKFLOW_PATH}, so agents work only where you run them"
            )
        lacks, steps = [], []
        if set(self.rules.trusted_bots) <= set(Policy().trusted_bots):
            lacks.append("no GitHub App is in trusted_bots")
            steps.append(f"Add your App's login, NAME[bot], to trusted_bots in {POLICY_PATH}.")
        if (names := self.tracker.secret_names()) is not None:
            # Of the secrets on one line, any will do.
            wanted = (re.findall(r"secrets\.(\w+)", line) for line in text.splitlines())
            missing = {" or ".join(each) for each in wanted if each and names.isdisjoint(each)}
            lacks += (f"the secret {name} is not set" for name in sorted(missing))
            if missing:
                steps.append("Set each with `gh secret set NAME`.")
        if lacks:
            return Diagnosis("warn", f"{WORK_WORKFLOW_PATH}: {'; '.join(lacks)}", " ".join(steps))
        unseen = "; only an admin's token can see whether its secrets are set"
        return Diagnosis("ok", WORK_WORKFLOW_PATH + (unseen if names is None else ""))


def _labels_left_out(labels: Labels, workflow: str) -> list[str]:
    """The labels that a workflow which filters by label does not name."""
    if "github.event.label.name" not in workflow:
        return []
    return [name for name in labels if workflow_string(name).lower() not in workflow.lower()]
