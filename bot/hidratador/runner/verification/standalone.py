"""`hidratador verify`: verifies and compares any commit of the user's checkout, with no board."""

from collections.abc import Callable
from typing import NamedTuple

from hidratador.core.errors import ValidationError
from hidratador.core.policy import POLICY_PATH, RunPolicy
from hidratador.runner.commands import CommandsRun, Shell
from hidratador.runner.confine.network.traffic import Traffic
from hidratador.runner.context import Context
from hidratador.runner.progress import Progress
from hidratador.runner.transcript import Transcript
from hidratador.runner.verification.comparison import (
    CommitChange,
    TestsComparison,
    compare,
    read_change,
)
from hidratador.runner.verification.verifier import Verifier
from hidratador.runner.workspace.checkout import Checkout
from hidratador.runner.workspace.fresh import FreshCheckouts
from hidratador.runner.workspace.start import Start


class Verification(NamedTuple):
    run: CommandsRun
    change: CommitChange
    comparison: TestsComparison | None = None  # None if a command failed
    base_fails: bool = False
    advice: str = ""

    @property
    def warnings(self) -> list[str]:
        if self.comparison and self.change.has_rust_code:
            return ["Tests inside Rust source files were not compared."]
        return []


def verify_commit(
    context: Context, checkout: Checkout, ref: str, on_activity: Callable[[str], None]
) -> Verification:
    policy = context.options.override(checkout_run_policy(checkout))
    if not policy.verify:
        raise ValidationError(
            f"there is nothing to run: {POLICY_PATH} has no `verify` commands in its [run]",
            "`hidratador setup install` chooses them, or pass --verify COMMAND.",
        )
    commit, start = _commit(checkout, ref), _start(checkout, policy.base)
    if not (base := checkout.ask("merge-base", start.base, commit)):
        raise ValidationError(
            f"{ref} and {start.base_branch} have no commit in common",
            "Name its base with --base. In a shallow clone, run `git fetch --unshallow` first.",
        )
    checkout.complete(commit)
    change = read_change(checkout, base, commit, policy)
    progress, traffic = Progress("verify", ref, on_activity), Traffic(policy.download_hosts)
    shell = Shell(context, progress, Transcript(context.secrets), policy.timeout, traffic)
    start = start._replace(base=base)
    checkouts = FreshCheckouts(
        "verify", checkout, start, policy.copy, context.folders, context.confinement
    )
    verifier = Verifier(checkouts, shell, policy)
    # With `--base HEAD~` the base may be a stranger's commit too, which must not fill the cache.
    on_branch = checkout.ask("merge-base", checkout.newest_of(start.base_branch) or base, base)
    if on_branch:  # a failure ends nothing, since the commit may be the one that repairs it
        verifier.fill_cache(on_branch)
    run = verifier.verify(commit)
    if not run.failed:
        return Verification(run, change, compare(verifier, change, run.verify_seconds))
    advice = ". ".join(filter(None, [run.failed.advice, traffic.advice(run.failed.output)]))
    base_fails = commit == base or verifier.fails_on_base_too(run.failed)
    return Verification(run, change, base_fails=base_fails, advice=advice)


def checkout_run_policy(checkout: Checkout) -> RunPolicy:
    """The default branch's, with the user's uncommitted edit. Never another branch's."""
    file = checkout.root / POLICY_PATH
    is_edited = checkout.git("status", "--porcelain", "--ignored", "--", POLICY_PATH)
    # In the middle of a merge, an edit may be the other branch's.
    merged_in = checkout.ask("diff", "--name-only", "HEAD...MERGE_HEAD", "--", POLICY_PATH)
    if not is_edited or merged_in or not file.is_file():
        return _committed(checkout, *checkout.default_branch())
    edited = _read(file.read_text("utf-8", errors="replace"), POLICY_PATH)
    try:
        here = _committed(checkout, "HEAD", "HEAD")
        default = _committed(checkout, *checkout.default_branch())
    except ValidationError:  # the edit mends it
        return edited
    # The rest of the file is this branch's. So is all of it, if only its line ends differ.
    keys = zip(edited, here, default, strict=True)
    return RunPolicy._make(usual if now == before else now for now, before, usual in keys)


def _committed(checkout: Checkout, branch: str, commit: str) -> RunPolicy:
    text = checkout.ask("cat-file", "blob", f"{commit}:{POLICY_PATH}") or ""
    return _read(text, f"{POLICY_PATH} on {branch}")


def _read(text: str, where: str) -> RunPolicy:
    from hidratador.core.policy_file import read_policy

    return read_policy(text.removeprefix("\ufeff"), where).run


def _start(checkout: Checkout, base: str) -> Start:
    if not base:
        return Start(*checkout.default_branch())
    commit = checkout.newest_of(base) or _commit(checkout, base)
    name = base.removeprefix(f"{checkout.remote}/")
    is_branch = checkout.newest_of(name) is not None
    return Start(name if is_branch else checkout.default_branch()[0], commit)


def _commit(checkout: Checkout, ref: str) -> str:
    if ref.startswith("-") or "\0" in ref or not (commit := checkout.commit(ref)):
        raise ValidationError(
            f"{ref!r:.100} is no commit of this checkout",
            "Name a branch, a tag or a commit; `git fetch` brings those of others.",
        )
    return commit
