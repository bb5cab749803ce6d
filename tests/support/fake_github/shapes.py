"""REST's JSON, with the keys that PyGithub, github3.py and github-to-sqlite insist on."""

from zlib import crc32

from .wire import stamp

_USER_LINKS = (
    "avatar events followers following gists html organizations received_events repos starred"
    " subscriptions"
)
_USER = {f"{name}_url": "" for name in _USER_LINKS.split()} | {"url": "", "gravatar_id": ""}
_LEVELS = {"pull": "read", "push": "write"} | {n: n for n in ("triage", "maintain", "admin")}


def user(account):
    login = "ghost" if account.deleted else account.login
    return _USER | {"login": login, "id": account.id, "type": account.kind, "site_admin": False}


def collaborator(repo, account):
    granted = {level: repo.allows(account, role) for level, role in _LEVELS.items()}
    return user(account) | {"role_name": repo.role(account), "permissions": granted}


def repository(repo):
    owner, name = repo.name.split("/")
    return {
        "id": repo.id,
        "name": name,
        "full_name": repo.name,
        "owner": user(repo.github.user(owner)),
        "private": repo.private,
        "description": "",
        "license": None,
        "default_branch": repo.default_branch,
        "url": _api(repo),
        "html_url": repo.url,
    }


def label(name):
    return {
        "id": crc32(name.encode()),
        "name": name,
        "color": "ededed",
        "description": "",
        "url": f"/labels/{name}",
    }


def issue(item):
    url = f"{_api(item.repo)}/issues/{item.number}"
    assignees = list(map(user, item.assignees))
    shaped = _post(item, url) | {
        "number": item.number,
        "title": item.title,
        "state": item.state,
        "state_reason": item.state_reason,
        "locked": item.locked,
        "labels": list(map(label, item.labels)),
        "assignee": assignees[0] if assignees else None,
        "assignees": assignees,
        "milestone": None,
        "comments": len(item.shown(comments_only=True)),
        "closed_at": stamp(item.closed_at),
        "closed_by": item.closed_by and user(item.closed_by),
        "comments_url": f"{url}/comments",
        "events_url": f"{url}/events",
        "labels_url": f"{url}/labels{{/name}}",
    }
    if item.kind == "PullRequest":
        shaped["pull_request"] = {"url": f"{_api(item.repo)}/pulls/{item.number}"}
    return shaped


def comment(item):
    issues = f"{_api(item.repo)}/issues"
    return _post(item, f"{issues}/comments/{item.id}") | {"issue_url": f"{issues}/{item.issue}"}


def pull(item):
    branches = {"head": {"ref": item.head, "sha": item.commit.sha}, "base": {"ref": item.base}}
    return (
        issue(item)
        | branches
        | {
            "merged": item.merged,
            "merged_at": (item.merged and stamp(item.closed_at)) or None,
            "merge_commit_sha": item.merge_commit,
        }
    )


def file(name):
    if isinstance(name, str):
        return {"filename": name, "status": "modified"}
    return {"filename": name[1], "previous_filename": name[0], "status": "renamed"}


def _post(item, url):
    return {
        "id": item.id,
        "url": url,
        "html_url": item.url,
        "user": user(item.author),
        "author_association": item.repo.association(item.author),
        "body": item.body or None,
        "body_html": "",
        "body_text": "",
        "created_at": stamp(item.created_at),
        "updated_at": stamp(item.updated_at),
    }


def _api(repo):
    return f"{repo.github.url}/repos/{repo.name}"
