"""Installs the bot in a repository, keeps it current, and takes it out again."""

import os
from typing import NamedTuple

import click

from hidratador.cli import setup_content as content
from hidratador.cli import setup_files as files
from hidratador.cli.context import Context
from hidratador.cli.frame import Result, Word, command
from hidratador.cli.setup_content import FORM, WORKFLOW
from hidratador.cli.setup_files import RECEIPT, Change, Receipt
from hidratador.core.errors import Conflict, Refusal, ValidationError
from hidratador.core.policy import POLICY_PATH, Labels
from hidratador.core.writes import Write

MANAGED = (WORKFLOW, FORM)


class Repository(NamedTuple):
    """What GitHub says, or why it said nothing."""

    labels: tuple[str, ...] = ()
    policy: str = ""
    one_operator: bool = False
    trouble: Refusal | None = None


@command("setup", writes=True)
@click.argument("step", type=Word(("status", "install", "update", "uninstall")))
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option("--force", is_flag=True, help="Replace edited files, keeping a backup of each.")
@click.option(
    "--action",
    metavar="OWNER/REPO@REF",
    help="The Action that the workflow uses. Default: where this command was installed from.",
)
def setup(context: Context, step: str, dry_run: bool, force: bool, action: str | None) -> Result:
    """Install the bot's workflow, issue form, policy and labels.

    The files are written into this checkout, for you to commit. The labels are
    created on GitHub, and only with --apply.
    """
    root = files.checkout_root()
    context.apply = context.apply and not dry_run
    files.check_folders(root, MANAGED)
    receipt = files.read_receipt(root)
    installing = step in ("install", "update")
    action = _action(action, receipt.action, newest=step == "update")
    if installing and not action:
        raise ValidationError(
            "cannot tell which GitHub repository and commit hidratador was installed from",
            f"hidratador setup {step} --action OWNER/REPO@COMMIT",
        )
    policy, templates = files.read_text(root, POLICY_PATH), content.checkout_templates(root)
    repository, changes, notes = _ask_github(context) if installing else Repository(), [], []
    if installing and policy is None:
        policy = repository.policy or content.policy_text(templates, repository.one_operator)
        changes.append(_change(root, POLICY_PATH, policy, _policy_state(root), force))
        if repository.one_operator and not repository.policy:
            notes.append(
                "You are this repository's only operator, so the policy sets self_accept = true: "
                "you may accept your own agents' work."
            )
    labels = _labels(policy, strict=installing)
    wanted = content.managed_texts(templates, labels, action)
    writes: list[Write] = []
    if installing:
        changes += _installation(root, receipt, wanted, action, force)
        writes = _create_labels(context, repository, labels, notes)
        if writes and not (context.apply or dry_run):
            notes.append("No label was created. Add --apply to create them.")
        if not content.is_pinned(action):
            notes.append(f"{action} can be moved by its owner; a full commit SHA cannot.")
    elif step == "uninstall":
        changes = _removal(root, receipt, wanted, force)
        notes.append("The policy, the labels and the tasks stay.")
    listed = [_described(root, change) for change in changes]
    if not dry_run:
        files.carry_out(root, changes)
    if changes:
        notes.append(
            "Dry run: nothing was changed."
            if dry_run
            else "Commit .github/ and push it to the default branch."
        )
    context.can_write = False  # the usual notice would say that no file was written either
    context.show = _show
    return {
        "action": action or None,
        "files": _files(root, wanted),
        "changes": listed,
        "dry_run": dry_run,
        "applied": context.apply,
        "writes": [{"op": write.op, "issue": None, "label": write.label} for write in writes],
        "notes": notes,
    }


def _action(given: str | None, recorded: str, newest: bool) -> str:
    """An update moves to this program's commit, but never to another repository."""
    if given is None and (newest or not recorded):
        installed = content.installed_action()
        same = installed.partition("@")[0].lower() == recorded.partition("@")[0].lower()
        recorded = installed if same or not recorded else recorded
    chosen = recorded if given is None else given.strip()
    return content.checked_action(chosen) if chosen or given is not None else ""


def _ask_github(context: Context) -> Repository:
    from hidratador.engine.engine import Engine
    from hidratador.engine.sync import refresh
    from hidratador.trackers.github.inspector import Inspector

    try:
        if context.offline:
            raise ValidationError("labels need GitHub", "Run it without --offline.")
        if context.address is None:
            raise ValidationError("no GitHub repository is named", "Pass --repo OWNER/NAME.")
        github = Inspector(context.address, context.apply, context.mirror)
        board = context.board = Engine(context.mirror, github, context.progress)
        refresh(board, [])
        policy = board.config.policy if board.config else ""
        return Repository(tuple(github.labels()), policy, github.has_one_operator())
    except Refusal as refusal:
        return Repository(trouble=refusal)


def _labels(policy: str | None, strict: bool) -> Labels:
    """A broken policy must not stand in the way of looking, or of uninstalling."""
    from hidratador.core.policy_file import read_policy

    try:
        return read_policy(policy or "", POLICY_PATH).labels
    except ValidationError:
        if strict:
            raise
        return Labels()


def _create_labels(
    context: Context, repository: Repository, labels: Labels, notes: list[str]
) -> list[Write]:
    from hidratador.engine.confirm import converge

    if trouble := repository.trouble:
        if context.apply:
            raise trouble
        notes.append(f"The labels were not checked: {trouble.message}. {trouble.hint}")
        return []
    board, missing = context.board, content.missing_labels(labels, repository.labels)
    if missing:
        converge(board, [], lambda: content.missing_labels(labels, board.tracker.labels()))
    return missing


def _installation(
    root: str, receipt: Receipt, wanted: dict[str, str], action: str, force: bool
) -> list[Change]:
    changes = []
    for path, text in wanted.items():
        state = files.state(root, path, receipt, text)
        if state != "current" or files.read_text(root, path) != text:
            changes.append(_change(root, path, text, state, force))
    renewed = Receipt(action, {path: files.fingerprint(text) for path, text in wanted.items()})
    return changes if renewed == receipt else [*changes, Change(RECEIPT, renewed.text())]


def _removal(root: str, receipt: Receipt, wanted: dict[str, str], force: bool) -> list[Change]:
    """Only setup's own paths, whatever else a receipt may name."""
    states = {
        p: files.state(root, p, receipt, wanted.get(p)) for p in MANAGED if p in receipt.files
    }
    changes = [_change(root, p, None, s, force) for p, s in states.items() if s != "missing"]
    return [*changes, Change(RECEIPT, None)] if receipt.action else changes


def _change(root: str, path: str, text: str | None, state: str, force: bool) -> Change:
    if state != "drifted":
        return Change(path, text)
    if not force:
        linked = os.path.islink(os.path.join(root, path))
        raise Conflict(
            f"{path} is {'a symbolic link' if linked else 'not as setup writes it'}",
            "Nothing was changed. Add --force to go on; it keeps a backup beside the file.",
        )
    return Change(path, text, files.backup_path(root, path))


def _policy_state(root: str) -> str:
    """The policy is there to be edited, so any file is current."""
    path = os.path.join(root, POLICY_PATH)
    return "current" if os.path.isfile(path) else "drifted" if os.path.lexists(path) else "missing"


def _files(root: str, wanted: dict[str, str]) -> list[Result]:
    receipt, listed = files.read_receipt(root), []
    for path in MANAGED:
        state = files.state(root, path, receipt, wanted.get(path))
        outdated = state == "current" and files.read_text(root, path) != wanted.get(path)
        listed.append((path, state, path in receipt.files, outdated))
    listed.append((POLICY_PATH, _policy_state(root), False, False))
    return [dict(zip(("path", "state", "managed", "outdated"), row, strict=True)) for row in listed]


def _described(root: str, change: Change) -> Result:
    there = os.path.lexists(os.path.join(root, change.path))
    verb = "remove" if change.text is None else "replace" if there else "create"
    return {"path": change.path, "change": verb, "backup": change.backup or None}


def _show(result: Result) -> None:
    from rich.console import Console

    from hidratador.cli.terminal import text, writes

    console = Console()
    mark, colour = ("would", "yellow") if result["dry_run"] else ("✓", "green")
    for change in result["changes"]:
        kept = f", keeping {change['backup']}" if change["backup"] else ""
        console.print(text(f"{mark} {change['change']} {change['path']}{kept}", colour))
    for file in () if result["changes"] else result["files"]:
        state = file["state"]
        colour = {"current": "green", "drifted": "red"}.get(state, "yellow")
        stale = "  `hidratador setup update` would change it" if file["outdated"] else ""
        console.print(text(f"{state}  ", colour) + text(file["path"]) + text(stale, "yellow"))
    for line in writes(result["writes"], result["applied"]) if result["writes"] else ():
        console.print(line)
    for note in result["notes"]:
        console.print(text(note))
