"""Runs `setup` and `verify` on commits, each time in a fresh checkout."""

import math
import shlex
from collections.abc import Mapping

from hidratador.core.policy import RunPolicy
from hidratador.runner.commands import (
    SETUP,
    VERIFY,
    CommandsRun,
    FailedCommand,
    Shell,
    ShellStep,
    steps,
)
from hidratador.runner.confine.confinement import SandboxDirs
from hidratador.runner.workspace.fresh import FreshCheckouts
from hidratador.runner.workspace.git import git_bytes
from hidratador.runner.workspace.store import Entry, blob_of


class Verifier:
    def __init__(self, checkouts: FreshCheckouts, shell: Shell, policy: RunPolicy) -> None:
        self.checkouts, self.checkout, self.policy = checkouts, checkouts.checkout, policy
        self._shell, self._setup = shell, steps(SETUP, policy.setup)
        self._fails_on_base: dict[ShellStep, bool] = {}
        self._passes: dict[str, bool] = {}  # by commit

    def fill_cache(self, base: str) -> CommandsRun:
        """Nothing else that runs here may write to the cache."""
        if not self._setup:
            return CommandsRun()
        with self.checkouts.of(base) as dirs:
            return self._shell.run(self._setup, dirs._replace(writes_cache=True), "on the base")

    def verify(
        self,
        commit: str,
        where: str = "",
        changes: Mapping[str, Entry] | None = None,
        after_setup: Mapping[str, Entry] | None = None,
        limit: float = math.inf,
    ) -> CommandsRun:
        """With `changes` made to the commit before `setup`, and others after it."""
        with self.checkouts.of(commit, changes) as dirs:
            swaps = [self._swap(dirs, *each) for each in enumerate((after_setup or {}).items())]
            todo = [*self._setup, *swaps, *steps(VERIFY, self.policy.verify)]
            return self._shell.run(todo, dirs, where, limit)

    def passes(self, base: str, limit: float) -> bool:
        if base not in self._passes:
            self._passes[base] = not self.verify(base, "on the base", limit=limit).failed
        return self._passes[base]

    def fails_on_base_too(self, failed: FailedCommand) -> bool:
        """That very command: one before it may fail there for what the task is to fix.

        A `setup` that filled the cache may still fail here, where it can only download.
        """
        if (step := ShellStep(failed.stage, failed.command)) not in self._fails_on_base:
            todo = list(self._setup)
            if step.stage == VERIFY:
                earlier = self.policy.verify[: self.policy.verify.index(step.command)]
                tolerant = [f"sh -c {shlex.quote(command)} || true" for command in earlier]
                todo += steps(VERIFY, [*tolerant, step.command])
            with self.checkouts.of(self.checkouts.start.base) as dirs:
                there = self._shell.run(todo, dirs, "on the base").failed
            self._fails_on_base[step] = bool(there and (there.stage, there.command) == step)
        return self._fails_on_base[step]

    def _swap(self, dirs: SandboxDirs, number: int, change: tuple[str, Entry]) -> ShellStep:
        """Inside the sandbox, since `setup` may have made the path a link to anywhere."""
        path, entry = change
        remove = f"rm -f -- {shlex.quote(path)}"
        if not entry:
            return ShellStep(SETUP, remove)
        content = git_bytes(
            self.checkout.root, self.checkout.env, "cat-file", "blob", blob_of(entry)
        )
        (staged := dirs.home / f".swap-{number}").write_bytes(content)
        folder = shlex.quote(str((dirs.folder / path).parent))
        move = f"mv -- {shlex.quote(str(staged))} {shlex.quote(path)}"
        return ShellStep(SETUP, f"{remove} && mkdir -p {folder} && {move}")
