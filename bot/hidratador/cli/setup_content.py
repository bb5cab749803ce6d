"""What `setup` installs: the labels, the text of each file, and the Action that they name."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from hidratador.cli.setup_files import read_text
from hidratador.core.errors import ValidationError
from hidratador.core.policy import TEMPLATES_PATH, Labels, Policy
from hidratador.core.writes import Write
from hidratador.packets.render import Templates
from hidratador.runner.git.command import GitError, git

WORKFLOW = ".github/workflows/hidratador.yml"
FORM = ".github/ISSUE_TEMPLATE/task.yml"
OWN_ACTION = "./"  # for a repository that holds the Action itself

_LOOKS = {
    "inbox": ("d4d9de", "A task that nobody has approved yet"),
    "ready": ("2da44e", "Approved: a worker may take it"),
    "in_progress": ("1b7c83", "Claimed: its scope is reserved"),
    "blocked": ("cf222e", "An attempt failed: comment /task retry or /task cancel"),
    "review": ("8250df", "Finished: merge its pull request, or comment /task accept"),
    "done": ("0969da", "Accepted"),
    "cancelled": ("6e7781", "Dropped"),
    "hold_task": ("fbca04", "Stops work on this task"),
    "hold_all": ("d93f0b", "Stops work on every task while this issue is open"),
}
_ACTION = r"\w[\w.-]*/[\w.-]+(?:/[\w.-]+)*@\w[\w./+-]*"
_ON_GITHUB = r"(?:\w+://)?(?:[^@/]+@)?github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?"


def missing_labels(labels: Labels, existing: Iterable[str]) -> list[Write]:
    known = {name.lower() for name in existing}
    return [
        Write("create_label", label=name, color=_LOOKS[role][0], body=_LOOKS[role][1])
        for role, name in labels._asdict().items()
        if name.lower() not in known
    ]


def unheard_labels(labels: Labels, workflow: str) -> list[str]:
    """The labels that a workflow which filters by label does not name."""
    if "github.event.label.name" not in workflow:
        return []
    return [name for name in labels if _quoted(name).lower() not in workflow.lower()]


def checkout_templates(root: str) -> Templates:
    names = (file.name for file in Path(root, TEMPLATES_PATH).glob("*.j2"))
    return Templates({name: read_text(root, f"{TEMPLATES_PATH}/{name}") or "" for name in names})


def managed_texts(templates: Templates, labels: Labels, action: str) -> dict[str, str]:
    """With no Action to name, there is no workflow."""
    quoted = {role: _quoted(name) for role, name in labels._asdict().items()}
    names = {WORKFLOW: "workflow.yml.j2"} if action else {}
    return {
        path: templates.render(name, labels=quoted, action=action).rstrip("\n") + "\n"
        for path, name in (names | {FORM: "issue-form.yml.j2"}).items()
    }


def policy_text(templates: Templates, self_accept: bool) -> str:
    text = templates.render("policy.toml.j2", defaults=Policy(), self_accept=self_accept)
    return text.rstrip("\n") + "\n"


def checked_action(action: str) -> str:
    if action != OWN_ACTION and not re.fullmatch(_ACTION, action, re.ASCII):
        raise ValidationError(
            f"not an Action: {action}",
            "Write --action OWNER/REPO@REF; a full commit SHA is the safest REF.",
        )
    return action


def is_pinned(action: str) -> bool:
    return action == OWN_ACTION or bool(re.search(r"@[0-9a-f]{40}$", action))


def installed_action() -> str:
    """The GitHub repository and commit that this program was installed from, or ""."""
    origin = {}
    with suppress(metadata.PackageNotFoundError):
        origin = json.loads(
            metadata.distribution("hidratador").read_text("direct_url.json") or "{}"
        )
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    if "dir_info" in origin:
        url, commit = _clone(Path(url2pathname(urlsplit(url).path)))
    found = re.fullmatch(_ON_GITHUB, url)
    return f"{found[1]}@{commit}" if found and commit else ""


def _clone(folder: Path) -> tuple[str, str]:
    """A clone's origin, and its commit if origin has it: a runner could fetch no other."""
    with suppress(GitError):
        pushed = ("for-each-ref", "--contains", "HEAD", "refs/remotes/origin")
        if (folder / ".git").exists() and git(folder, os.environ, *pushed):
            url = git(folder, os.environ, "config", "remote.origin.url")
            return url, git(folder, os.environ, "rev-parse", "HEAD")
    return "", ""


def _quoted(name: str) -> str:
    """A string in YAML and in a workflow's expressions alike."""
    return "'{}'".format(name.replace("'", "''"))
