"""What `setup` installs: the text of each file, and the Action that they name."""

import json
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from urllib.request import url2pathname

from hidratador.api.checkout import published_commit, read_text
from hidratador.core.errors import ValidationError
from hidratador.core.policy import (
    TEMPLATES_PATH,
    WORK_WORKFLOW_PATH,
    WORKFLOW_PATH,
    Policy,
    RunPolicy,
)
from hidratador.install.tooling import Tooling
from hidratador.packets.render import Templates
from hidratador.text.quoting import workflow_string

if TYPE_CHECKING:
    from hidratador.api.agents import AgentFacts

FORM = ".github/ISSUE_TEMPLATE/task.yml"
OWN_ACTION = "./"  # for a repository that holds the Action itself
JOB_SECONDS = 6 * 3600  # the most that GitHub gives a hosted job

_LEAST_MAX_TIME = 600
_ACTION = r"\w[\w.-]*/[\w.-]+(?:/[\w.-]+)*@\w[\w./+-]*"
_ON_GITHUB = r"(?:\w+://)?(?:[^@/]+@)?github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?"


def checkout_templates(root: str) -> Templates:
    names = (file.name for file in Path(root, TEMPLATES_PATH).glob("*.j2"))
    return Templates({name: read_text(root, f"{TEMPLATES_PATH}/{name}") or "" for name in names})


def managed_texts(
    templates: Templates, policy: Policy, action: str, agent: str, runners: int = 1
) -> dict[str, str]:
    """With no Action to name there is no workflow, and with no agent, none that works."""
    quoted = {role: workflow_string(name) for role, name in policy.labels._asdict().items()}
    names = {WORKFLOW_PATH: "workflow.yml.j2"} if action else {}
    facts: dict[str, object] = {"labels": quoted, "action": action, "agent": None}
    if action and agent:
        names[WORK_WORKFLOW_PATH] = "work-workflow.yml.j2"
        agents = hosted_agents(agent, policy.run)
        facts |= {
            "agent": agents[0],
            "agents": agents,
            "programs": re.findall(r"[\w-]+", " ".join((*policy.run.setup, *policy.run.verify))),
            "runners": runners,
            "job_minutes": JOB_SECONDS // 60,
            "max_time": max_time(policy.run),
        }
    return {
        path: templates.render(name, **facts).rstrip("\n") + "\n"
        for path, name in (names | {FORM: "issue-form.yml.j2"}).items()
    }


def hosted_agents(worker: str, policy: RunPolicy) -> "list[AgentFacts]":
    """The worker and, if the policy names another agent as its reviewer, that one."""
    from hidratador.api.agents import agent_facts

    agents = [agent_facts(worker)]
    if len(policy.reviewer) == 1:
        with suppress(ValidationError):  # it is a command
            agents.append(agent_facts(policy.reviewer[0]))
    return list(dict.fromkeys(agents))


def max_time(policy: RunPolicy) -> int:
    """The last attempt gets its `timeout`, and half of the job's other time for the rest."""
    return max((JOB_SECONDS - policy.timeout) // 2, _LEAST_MAX_TIME)


def policy_text(templates: Templates, self_accept: bool, merge: str, tooling: Tooling) -> str:
    text = templates.render(
        "policy.toml.j2", defaults=Policy(), self_accept=self_accept, merge=merge, tooling=tooling
    )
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
        url, commit = published_commit(Path(url2pathname(urlsplit(url).path)))
    found = re.fullmatch(_ON_GITHUB, url)
    return f"{found[1]}@{commit}" if found and commit else ""
