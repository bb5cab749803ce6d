"""Reads what a repository and one of its branches demand of a merge."""

from urllib.parse import quote

from hidratador.core.codec import JSON
from hidratador.trackers.github.client import Client
from hidratador.trackers.protocol import MergeRules

_METHODS = {
    "squash": "squashMergeAllowed",
    "merge": "mergeCommitAllowed",
    "rebase": "rebaseMergeAllowed",
}
# Classic protection shows to an admin under one name, and to others under another.
_SETTINGS = f"""query($owner: String!, $name: String!, $branch: String!) {{
  repository(owner: $owner, name: $name) {{ {" ".join(_METHODS.values())}
    ref(qualifiedName: $branch) {{
      refUpdateRule {{ requiresSignatures requiresLinearHistory }}
      branchProtectionRule {{
        requiresSignatures: requiresCommitSignatures requiresLinearHistory }} }} }} }}"""


def merge_rules(client: Client, branch: str) -> MergeRules:
    """What this token may not see counts as no rule."""
    owner, name = client.repo.split("/")
    variables = {"owner": owner, "name": name, "branch": f"refs/heads/{branch}"}
    reply = client.read(client.graphql_url, {"query": _SETTINGS, "variables": variables})
    repository = (client.checked(reply).data.get("data") or {}).get("repository") or {}
    classic = [rule for rule in (repository.get("ref") or {}).values() if rule]
    rules = _ruleset_rules(client, branch)
    kinds = {rule["type"] for rule in rules}
    methods = [method for method, key in _METHODS.items() if repository.get(key, True)]
    for rule in rules:
        if allowed := (rule.get("parameters") or {}).get("allowed_merge_methods"):
            methods = [method for method in methods if method in allowed]
    if "required_linear_history" in kinds or any(r["requiresLinearHistory"] for r in classic):
        methods = [method for method in methods if method != "merge"]
    return MergeRules(
        methods=tuple(methods),
        signatures="required_signatures" in kinds or any(r["requiresSignatures"] for r in classic),
        has_queue="merge_queue" in kinds,
    )


def _ruleset_rules(client: Client, branch: str) -> list[JSON]:
    """A private repository on a free plan has none, and answers 403."""
    reply = client.read(client.path(f"rules/branches/{quote(branch)}?per_page=100"))
    return list(reply.data) if reply.status == 200 else []
