"""Checks all that a board depends on, and says how to mend what is wrong."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from hidratador.cli.context import Context
from hidratador.cli.frame import Result, command
from hidratador.cli.setup_files import checkout_root, read_text
from hidratador.core.errors import Refusal, ValidationError
from hidratador.core.policy import POLICY_PATH, Policy
from hidratador.core.trust import Trust, is_bot
from hidratador.trackers.protocol import Config, PermissionsHidden, Tracker

if TYPE_CHECKING:
    from hidratador.trackers.github.inspector import Inspector

LOW_QUOTA = 0.1
_INSTALL = "hidratador setup install --apply"
_CONNECTION = (  # in place of a hint that would only point back here
    "Check the network and GITHUB_API_URL. The token is HIDRATADOR_TOKEN, GH_TOKEN or "
    "GITHUB_TOKEN, else from HIDRATADOR_TOKEN_COMMAND or `gh auth login`: renew it there."
)


class Finding(NamedTuple):
    status: str  # ok, warn, fail or skip
    detail: str
    hint: str = ""


@command("doctor")
def doctor(context: Context) -> Result:
    """Check the ledger, the token, the policy and the repository. It writes nothing to GitHub."""
    checks = Examination(context).run()
    context.show = _show
    listed = [{"name": name} | finding._asdict() for name, finding in checks.items()]
    if failed := {name: found for name, found in checks.items() if found.status == "fail"}:
        first = next(iter(failed.values()))
        raise ValidationError(f"failed: {', '.join(failed)}", first.hint, checks=listed)
    return {"checks": listed}


class Examination:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.found: dict[str, Finding] = {}
        self.budgets: dict[str, tuple[int, int]] = {}

    def run(self) -> dict[str, Finding]:
        self.check(self.board)
        self.check(self.ledger, after="board")
        if self.found["board"].status == "fail" or self.context.address is None:
            self.check(self.policy, after="ledger")
            self.check(self.templates, after="ledger")
            return self.found
        self.check(self.token, after="ledger")
        self.check(self.quota, after="token")
        self.check(self.account, after="quota")
        self.check(self.policy, after="account")
        self.check(self.templates, after="account")
        self.check(self.permissions, after="policy")
        self.check(self.labels, after="policy")
        self.check(self.workflow, after="policy")
        return self.found

    def check(self, examine: Callable[[], Finding], after: str = "") -> None:
        name, earlier = examine.__name__, self.found.get(after)
        if self.context.opened("address"):
            self.context.progress(f"Checking the {name}")
        if earlier and earlier.status in ("fail", "skip"):
            cause = earlier.detail if earlier.status == "skip" else f"needs the {after} check"
            self.found[name] = Finding("skip", cause)
            return
        try:
            self.found[name] = examine()
        except Refusal as refusal:
            hint = _CONNECTION if "hidratador doctor" in refusal.hint else refusal.hint
            self.found[name] = Finding("fail", refusal.message, hint)

    @cached_property
    def github(self) -> "Inspector":
        from hidratador.trackers.github.inspector import Inspector

        assert self.context.address
        return Inspector(self.context.address, applies=False, mirror=self.context.mirror)

    @cached_property
    def config(self) -> Config:
        """Read past the mirror, which keeps nothing of a policy that it cannot validate."""
        tracker: Tracker = self.github if self.context.address else self.context.board.tracker
        config = next(tracker.read([], Policy().labels.hold_all)).config
        assert config
        return config

    @cached_property
    def rules(self) -> Policy:
        from hidratador.core.policy_file import read_policy

        return read_policy(self.config.policy, self.config.policy_path)

    def board(self) -> Finding:
        if address := self.context.address:
            return Finding("ok", f"{address.repo} on {address.host}")
        return Finding("ok", "the local board; --repo OWNER/NAME checks a repository")

    def ledger(self) -> Finding:
        ledger = self.context.mirror.ledger
        if (damage := ledger.value("PRAGMA quick_check(1)")) != "ok":
            hint = "Restore a backup, or move it aside: GitHub boards are mirrored anew."
            return Finding("fail", f"{ledger.path} is damaged: {damage}", hint)
        if not all(os.access(p, os.W_OK) for p in (ledger.path, os.path.dirname(ledger.path))):
            hint = "Make it and its directory writable, or choose another with --db."
            return Finding("fail", f"{ledger.path} is read-only", hint)
        if os.stat(ledger.path).st_mode & 0o077:
            return Finding("warn", f"others can read {ledger.path}", f"chmod 600 {ledger.path}")
        return Finding("ok", ledger.path)

    def token(self) -> Finding:
        if self.context.offline:
            return Finding("skip", "--offline")
        self.budgets = self.github.quota()
        return Finding("ok", "GitHub accepts it")

    def quota(self) -> Finding:
        budgets = self.budgets.items()
        detail = ", ".join(f"{name} {left:,} of {size:,} left" for name, (left, size) in budgets)
        share = min((left / max(size, 1) for _, (left, size) in budgets), default=1)
        if share >= LOW_QUOTA:
            return Finding("ok", detail or "no rate limit")
        hint = "It refills within the hour. Poll less often, or give each worker its own token."
        return Finding("warn" if share else "fail", detail, hint)

    def account(self) -> Finding:
        return Finding("ok", self.config.account)

    def policy(self) -> Finding:
        from hidratador.core.policy_file import read_policy

        rules, path = self.rules, self.config.policy_path
        own = _in_checkout(POLICY_PATH) if self.context.address else None
        if own is not None and read_policy(own, f"this checkout's {path}") != rules:
            detail = f"this checkout's {path} differs from the default branch's, which counts"
            return Finding("warn", detail, "Push it to the default branch, or pull.")
        return Finding("ok", path if self.config.policy else f"no {path}, so the defaults")

    def templates(self) -> Finding:
        from hidratador.packets.render import Templates

        templates = Templates(self.config.templates)
        templates.check()
        return Finding("ok", ", ".join(sorted(templates.overridden)) or "none is overridden")

    def permissions(self) -> Finding:
        account, address = self.config.account, self.context.address
        assert address
        if is_bot(account) and not Trust((), (), self.rules.trusted_bots).operator(account):
            hint = f"Add it to trusted_bots in {POLICY_PATH}, on the default branch."
            return Finding("fail", f"{account} is not in trusted_bots, so it may not write", hint)
        outsider = Finding(
            "fail",
            f"{account} is not an operator of {address.repo}, so it may not write",
            "Ask for triage access or more, or use an operator's token.",
        )
        asked = address.repo.partition("/")[0] if is_bot(account) else account
        try:
            allowed = self.github.operators([asked], ())[asked] or is_bot(account)
        except PermissionsHidden:
            if self.config.operator is False and not is_bot(account):
                return outsider
            raise
        return Finding("ok", f"{account} is an operator") if allowed else outsider

    def labels(self) -> Finding:
        from hidratador.cli.setup_content import missing_labels

        if missing := missing_labels(self.rules.labels, self.github.labels()):
            names = ", ".join(write.label for write in missing)
            return Finding("warn", f"missing: {names}", _INSTALL)
        return Finding("ok", f"all {len(self.rules.labels)} exist")

    def workflow(self) -> Finding:
        from hidratador.cli.setup_content import WORKFLOW, unheard_labels

        text = self.github.file(WORKFLOW)
        if text is None:
            detail = f"no {WORKFLOW} on the default branch: labels and comments wait for a poll"
            written = _in_checkout(WORKFLOW)
            return Finding("warn", detail, "Commit and push it." if written else _INSTALL)
        if unheard := unheard_labels(self.rules.labels, text):
            detail = f"{WORKFLOW} does not start for these labels: {', '.join(unheard)}"
            return Finding("warn", detail, "Run `hidratador setup update`, then commit and push.")
        return Finding("ok", WORKFLOW)


def _in_checkout(path: str) -> str | None:
    try:
        root = checkout_root()
    except ValidationError:
        return None
    return read_text(root, path)


def _show(result: Result) -> None:
    from rich.console import Console
    from rich.table import Table

    from hidratador.cli.terminal import cell, text

    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for check in result["checks"]:
        remedy = text(f"\n→ {check['hint']}" if check["hint"] else "", "bright_black")
        table.add_row(
            cell("status", check["status"]), check["name"], text(check["detail"]) + remedy
        )
    Console().print(table)
