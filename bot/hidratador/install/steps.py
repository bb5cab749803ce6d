"""Installs the bot in a repository, keeps it current, and takes it out again."""

import os

from hidratador.api.arguments import whole, word
from hidratador.api.board import Board
from hidratador.api.checkout import checkout_root, read_text
from hidratador.api.upkeep import Repository
from hidratador.core.codec import JSON
from hidratador.core.errors import Conflict, Refusal, ValidationError
from hidratador.core.policy import POLICY_PATH, WORK_WORKFLOW_PATH, WORKFLOW_PATH, Policy
from hidratador.install import content, files
from hidratador.install.content import FORM
from hidratador.install.files import MOST_RUNNERS, RECEIPT, FileChange, Receipt
from hidratador.install.tooling import Tooling, detect

STEPS = ("status", "install", "update", "uninstall")
MANAGED = (WORKFLOW_PATH, WORK_WORKFLOW_PATH, FORM)


def setup(
    board: Board,
    step: str,
    *,
    apply: bool,
    dry_run: bool,
    force: bool,
    action: str | None,
    agent: str | None,
    runners: int | None,
) -> JSON:
    step = word("step", step, STEPS)
    root = checkout_root()
    apply = apply and not dry_run
    files.check_folders(root, MANAGED)
    receipt = files.read_receipt(root)
    installing = step in ("install", "update")
    action = _action(action, receipt.action, newest=step == "update")
    if installing and not action:
        raise ValidationError(
            "cannot tell which GitHub repository and commit hidratador was installed from",
            f"hidratador setup {step} --action OWNER/REPO@COMMIT",
        )
    agent = _agent(agent, receipt.agent)
    runners = _runners(runners, receipt.runners, agent)
    policy, templates = read_text(root, POLICY_PATH), content.checkout_templates(root)
    changes, notes = list[FileChange](), list[str]()
    answer = _ask_github(board, apply, notes) if installing else None
    repository = answer or Repository((), "", False)
    if installing and policy is None:
        tooling, merge = detect(root), next(iter(repository.merge_methods), "")
        policy = repository.policy or content.policy_text(
            templates, repository.one_operator, merge, tooling
        )
        notes += [] if repository.policy else _tooling_notes(tooling)
        if merge and not repository.policy:
            notes.append(f'The policy sets merge = "{merge}": what a person approves is merged.')
        changes.append(_change(root, POLICY_PATH, policy, _policy_state(root), force))
        if repository.one_operator and not repository.policy:
            notes.append(
                "You are this repository's only operator, so the policy sets self_accept = true: "
                "you may accept your own agents' work."
            )
    rules = _parsed_policy(policy, strict=installing)
    wanted = content.managed_texts(templates, rules, action, agent, runners)
    missing: list[str] = []
    if installing:
        chosen = Receipt(action, {}, agent, runners)
        changes += _installation(root, receipt, wanted, chosen, force)
        notes += _app_notes(agent, rules) if agent and agent != receipt.agent else []
        if agent and rules.run.timeout + content.max_time(rules.run) > content.JOB_SECONDS:
            notes.append("GitHub ends a job after six hours, whatever the policy's timeout says.")
        if agent and not rules.merge:
            notes.append(f'To have approved work merged, put merge = "squash" in {POLICY_PATH}.')
        missing = board.add_labels(rules.labels, answer, create=apply) if answer else []
        if missing and not (apply or dry_run):
            notes.append("No label was created. Add --apply to create them.")
        if not content.is_pinned(action):
            notes.append(f"{action} can be moved by its owner; a full commit SHA cannot.")
    elif step == "uninstall":
        changes = _removal(root, receipt, wanted, force)
        notes.append("The policy, the labels and the tasks stay.")
    listed = [_described(root, change) for change in changes]
    if not dry_run:
        files.apply_changes(root, changes)
    if changes:
        notes.append(
            "Dry run: nothing was changed."
            if dry_run
            else "Commit .github/ and push it to the default branch."
        )
    if step == "install" and rules.run.verify and not dry_run:
        notes.append("Next, run `hidratador verify` to try the policy's commands in the sandbox.")
    return {
        "board": board.name if answer else "local",
        "action": action or None,
        "files": _files(root, wanted),
        "changes": listed,
        "dry_run": dry_run,
        "applied": apply,
        "writes": [{"op": "create_label", "issue": None, "label": name} for name in missing],
        "notes": notes,
    }


def _tooling_notes(tooling: Tooling) -> list[str]:
    notes = [
        f"`run` will {what} with: {'; '.join(commands)}"
        for what, commands in (
            ("prepare each checkout", tooling.setup),
            ("verify work", tooling.verify),
        )
        if commands
    ]
    if hosts := ", ".join(tooling.download_hosts):
        notes.append(f"Agents may download from the hosts in the lock files: {hosts}.")
    if not tooling.runs_tests:
        notes.append(f"No test command was found. Add one to `verify` in {POLICY_PATH}.")
    return notes


def _agent(given: str | None, recorded: str) -> str:
    """`none` takes the work workflow away again."""
    if given is None or given.strip().lower() == "none":
        return recorded if given is None else ""
    from hidratador.api.agents import agent_facts

    return agent_facts(given).name


def _runners(given: int | None, recorded: int, agent: str) -> int:
    if given is None:
        return recorded if agent else 1
    if not agent:
        raise ValidationError("--runners goes with --agent", "Name the agent that they run.")
    return whole("runners", given, 1, MOST_RUNNERS)


def _app_notes(agent: str, policy: Policy) -> list[str]:
    keys = dict.fromkeys(each.key_variable for each in content.hosted_agents(agent, policy.run))
    return [
        "The work workflow needs a GitHub App, installed on this repository, that may write "
        "contents, issues, pull requests and actions, and read checks and commit statuses.",
        "Set the secrets HIDRATADOR_APP_ID, HIDRATADOR_APP_PRIVATE_KEY and "
        f"{' and '.join(keys)}, and add the App's login to trusted_bots.",
    ]


def _action(given: str | None, recorded: str, newest: bool) -> str:
    """An update moves to this program's commit, but never to another repository."""
    if given is None and (newest or not recorded):
        installed = content.installed_action()
        same = installed.partition("@")[0].lower() == recorded.partition("@")[0].lower()
        recorded = installed if same or not recorded else recorded
    chosen = recorded if given is None else given.strip()
    return content.checked_action(chosen) if chosen or given is not None else ""


def _ask_github(board: Board, apply: bool, notes: list[str]) -> Repository | None:
    try:
        return board.repository()
    except Refusal as refusal:
        if apply:
            raise
        notes.append(f"The labels were not checked: {refusal.message}. {refusal.hint}")
        return None


def _parsed_policy(policy: str | None, strict: bool) -> Policy:
    """A broken policy must not stand in the way of looking, or of uninstalling."""
    from hidratador.core.policy_file import read_policy

    try:
        return read_policy(policy or "", POLICY_PATH)
    except ValidationError:
        if strict:
            raise
        return Policy()


def _installation(
    root: str, receipt: Receipt, wanted: dict[str, str], chosen: Receipt, force: bool
) -> list[FileChange]:
    changes = []
    for path, text in wanted.items():
        state = files.state(root, path, receipt, text)
        if state != "current" or read_text(root, path) != text:
            changes.append(_change(root, path, text, state, force))
    changes += _removed(root, receipt, [path for path in MANAGED if path not in wanted], {}, force)
    renewed = chosen._replace(files={path: files.fingerprint(t) for path, t in wanted.items()})
    return changes if renewed == receipt else [*changes, FileChange(RECEIPT, renewed.text())]


def _removal(root: str, receipt: Receipt, wanted: dict[str, str], force: bool) -> list[FileChange]:
    changes = _removed(root, receipt, list(MANAGED), wanted, force)
    return [*changes, FileChange(RECEIPT, None)] if receipt.action else changes


def _removed(
    root: str, receipt: Receipt, paths: list[str], wanted: dict[str, str], force: bool
) -> list[FileChange]:
    """Only setup's own paths, whatever else a receipt may name."""
    states = {p: files.state(root, p, receipt, wanted.get(p)) for p in paths if p in receipt.files}
    return [_change(root, p, None, s, force) for p, s in states.items() if s != "missing"]


def _change(root: str, path: str, text: str | None, state: str, force: bool) -> FileChange:
    if state != "drifted":
        return FileChange(path, text)
    if not force:
        linked = os.path.islink(os.path.join(root, path))
        raise Conflict(
            f"{path} is {'a symbolic link' if linked else 'not as setup writes it'}",
            "Nothing was changed. Add --force to go on; it keeps a backup beside the file.",
        )
    return FileChange(path, text, files.backup_path(root, path))


def _policy_state(root: str) -> str:
    """The policy is there to be edited, so any file is current."""
    path = os.path.join(root, POLICY_PATH)
    return "current" if os.path.isfile(path) else "drifted" if os.path.lexists(path) else "missing"


def _files(root: str, wanted: dict[str, str]) -> list[JSON]:
    receipt, listed = files.read_receipt(root), []
    for path in (p for p in MANAGED if p != WORK_WORKFLOW_PATH or p in {*wanted, *receipt.files}):
        state = files.state(root, path, receipt, wanted.get(path))
        outdated = state == "current" and read_text(root, path) != wanted.get(path)
        listed.append((path, state, path in receipt.files, outdated))
    listed.append((POLICY_PATH, _policy_state(root), False, False))
    return [dict(zip(("path", "state", "managed", "outdated"), row, strict=True)) for row in listed]


def _described(root: str, change: FileChange) -> JSON:
    there = os.path.lexists(os.path.join(root, change.path))
    verb = "remove" if change.text is None else "replace" if there else "create"
    return {"path": change.path, "change": verb, "backup": change.backup or None}
