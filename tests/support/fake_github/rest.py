"""The REST routes. Each takes the request and what its path names, and returns JSON or a Reply."""

import re
from datetime import datetime
from itertools import islice
from urllib.parse import urlencode

from . import shapes
from .model import Comment
from .wire import ApiError, Reply

MAX_BODY = 65_536
ROUTES = []


def route(method, pattern, needs="read"):
    def add(handler):
        ROUTES.append((method, re.compile(pattern), needs, handler))
        return handler

    return add


class Page:
    """Items of which only one page is given its JSON shape."""

    def __init__(self, items, shape):
        self.items, self.shape = items, shape

    def reply(self, query, url):
        size, page = min(100, int(query.get("per_page", 30))), int(query.get("page", 1))
        items = list(islice(self.items, size * (page - 1), size * page + 1))
        link = {"Link": f'<{url}?{urlencode(query | {"page": page + 1})}>; rel="next"'}
        return Reply(200, list(map(self.shape, items[:size])), link if items[size:] else {})


def answer(github, request, url):
    if request.path == "/rate_limit":
        budgets = {name: github.quota(request.account, name) for name in ("core", "graphql")}
        return Reply(200, {"resources": budgets, "rate": budgets["core"]})
    if request.path.startswith("/users/"):
        known = github.accounts.get(request.path.removeprefix("/users/").lower())
        return Reply(200, shapes.user(known)) if known else Reply(404, {"message": "Not Found"})
    named = re.fullmatch(r"/repos/([^/]+/[^/]+)(.*)", request.path, re.DOTALL)
    repo = named and github.repos.get(named[1].lower())
    if not repo or not repo.allows(request.account, "read"):
        raise ApiError(404, "Not Found")
    if named[1].lower() != repo.name.lower():
        return _moved(request, url.replace(named[1], repo.name, 1))
    for method, pattern, needs, handler in ROUTES:
        if method == request.method and (match := pattern.fullmatch(named[2])):
            _require(request, repo, needs)
            parts = match.groupdict()
            if "issue" in parts:
                issue = parts["issue"] = _issue(repo, parts["issue"])
                if moved := issue.gone:
                    old, new = f"{repo.name}/issues/{issue}", f"{moved.repo.name}/issues/{moved}"
                    return _moved(request, url.replace(old, new, 1))
            if "comment" in parts:
                parts["comment"] = _comment(repo, parts["comment"])
            result = handler(request, repo, **parts)
            if isinstance(result, Page):
                return result.reply(request.query, url)
            return result if isinstance(result, Reply) else Reply(200, result)
    raise NotImplementedError(f"the fake has no route for {request}")


def _moved(request, url):
    location = f"{url}?{urlencode(request.query)}".rstrip("?")
    status = 301 if request.method == "GET" else 307
    return Reply(status, {"message": "Moved Permanently"}, {"Location": location})


def _require(request, repo, role, unless_author_of=None):
    own = unless_author_of and unless_author_of.author is request.account
    if not own and not repo.allows(request.account, role):
        raise ApiError(403, f"Must have {role} access to the repository")


def _issue(repo, number):
    if (issue := repo.issues.get(int(number))) is None:
        raise ApiError(404, "Not Found")
    if issue.gone == "deleted":
        raise ApiError(410, "This issue was deleted")
    return issue


def _comment(repo, serial):
    comment = repo.github.nodes.get(int(serial))
    if not isinstance(comment, Comment) or comment.repo is not repo or comment.issue.gone:
        raise ApiError(404, "Not Found")
    return comment


def _text(request):
    if not 0 < len(request.body.get("body", "").strip()) <= MAX_BODY:
        raise ApiError(422, f"Validation Failed: the body is blank or over {MAX_BODY} characters")
    return request.body["body"]


def _listing(request, sorted_items, descending):
    query = request.query
    direction = query.get("direction", "desc" if descending else "asc")
    items = sorted_items(f"{query.get('sort', 'created')}_at", direction == "desc")
    since = datetime.fromisoformat(query["since"]).timestamp() if "since" in query else 0
    return (item for item in items if item.updated_at >= since)


@route("GET", "")
def repository(request, repo):
    return shapes.repository(repo)


@route("GET", "/commits/HEAD")
def head(request, repo):
    if not repo.commits:
        raise ApiError(409, "Git Repository is empty.")
    return Reply(200, b"%040x" % repo.commits, {"Content-Type": "text/plain"})


@route("GET", "/collaborators", "write")
def collaborators(request, repo):
    listed = (who for who in repo.roles if who.kind == "User" and who not in repo.unlisted)
    return Page(listed, lambda who: shapes.collaborator(repo, who))


@route("GET", "/collaborators/(?P<login>[^/]+)/permission", "write")
def permission(request, repo, login):
    who = repo.github.accounts.get(login.lower())
    if who is None or who.deleted:
        raise ApiError(404, "Not Found")
    user = shapes.collaborator(repo, who)
    folded = {"triage": "read", "maintain": "write"}.get(user["role_name"], user["role_name"])
    return {"permission": folded, "role_name": user["role_name"], "user": user}


@route("GET", "/issues")
def issues(request, repo):
    state = request.query.get("state", "open")
    wanted = set(filter(None, request.query.get("labels", "").split(",")))
    every = _listing(request, repo.sorted_issues, descending=True)
    return Page(
        (i for i in every if state in ("all", i.state) and wanted <= {*i.labels}), shapes.issue
    )


@route("POST", "/issues")
def create_issue(request, repo):
    given, by = request.body, request.account
    labels = given.get("labels", ()) if repo.allows(by, "triage") else ()
    parent = repo.github.nodes[given["parent_issue_id"]] if "parent_issue_id" in given else None
    if parent and len(parent.parts) >= 100:
        raise ApiError(422, "Validation Failed: a parent can have at most 100 sub-issues")
    issue = repo.open_issue(by, given["title"], given.get("body"), labels)
    if parent:
        parent.parts.append(issue)
    return Reply(201, shapes.issue(issue))


@route("GET", r"/issues/(?P<issue>\d+)")
def get_issue(request, repo, issue):
    return shapes.issue(issue)


@route("PATCH", r"/issues/(?P<issue>\d+)")
def edit_issue(request, repo, issue):
    given = request.body
    _require(request, repo, "write" if {"title", "body"} & {*given} else "triage", issue)
    issue.edit(request.account, given.get("body"), given.get("title"))
    if given.get("state") == "closed":
        issue.close(request.account, given.get("state_reason") or "completed")
    return shapes.issue(issue)


@route("GET", "/issues/comments")
def all_comments(request, repo):
    now = repo.github.clock.exact()
    every = _listing(request, repo.sorted_comments, descending="sort" in request.query)
    return Page((comment for comment in every if comment.shows_at <= now), shapes.comment)


@route("GET", r"/issues/(?P<issue>\d+)/comments")
def comments(request, repo, issue):
    return Page(issue.shown(comments_only=True), shapes.comment)


@route("POST", r"/issues/(?P<issue>\d+)/comments")
def create_comment(request, repo, issue):
    if issue.locked:
        raise ApiError(403, "Unable to create comment because issue is locked.")
    return Reply(201, shapes.comment(issue.comment(request.account, _text(request))))


@route("GET", r"/issues/comments/(?P<comment>\d+)")
def get_comment(request, repo, comment):
    return shapes.comment(comment)


@route("PATCH", r"/issues/comments/(?P<comment>\d+)")
def edit_comment(request, repo, comment):
    _require(request, repo, "write", comment)
    comment.edit(request.account, _text(request))
    return shapes.comment(comment)


@route("DELETE", r"/issues/comments/(?P<comment>\d+)")
def delete_comment(request, repo, comment):
    _require(request, repo, "write", comment)
    comment.delete()
    return Reply(204)


@route("POST", r"/(?P<place>issues|pulls)/comments/(?P<comment>\d+)/reactions")
def react(request, repo, place, comment):
    if comment.kind != {"issues": "IssueComment", "pulls": "PullRequestReviewComment"}[place]:
        raise ApiError(404, "Not Found")
    if comment.issue.locked:
        raise ApiError(403, "Unable to react because issue is locked.")
    comment.reactions |= {(request.account, request.body["content"])}
    return Reply(201, {"content": request.body["content"]})


@route("GET", "/labels")
def labels(request, repo):
    return Page(repo.labels.values(), shapes.label)


@route("POST", "/labels", "write")
def create_label(request, repo):
    if request.body["name"].lower() in repo.labels:
        raise ApiError(422, "Validation Failed: already_exists")
    return Reply(201, shapes.label(repo.create_label(request.body["name"])))


@route("GET", r"/issues/(?P<issue>\d+)/labels")
def issue_labels(request, repo, issue):
    return Page(issue.labels, shapes.label)


@route("POST", r"/issues/(?P<issue>\d+)/labels", "triage")
def add_labels(request, repo, issue):
    issue.label(request.account, *request.body["labels"])
    return list(map(shapes.label, issue.labels))


@route("DELETE", r"/issues/(?P<issue>\d+)/labels/(?P<name>.+)", "triage")
def remove_label(request, repo, issue, name):
    if repo.labels.get(name.lower()) not in issue.labels:
        raise ApiError(404, "Label does not exist")
    issue.unlabel(request.account, name)
    return list(map(shapes.label, issue.labels))
