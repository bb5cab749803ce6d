"""The REST routes of pull requests, checks and Actions."""

from zlib import crc32

from . import shapes
from .rest import Page, route
from .wire import ApiError, Reply

PULL, COMMIT = r"/pulls/(?P<issue>\d+)", r"/commits/(?P<sha>[0-9a-f]{40})"


def need(request, permission):
    if {permission, permission.partition(":")[0]} & set(request.account.without):
        raise ApiError(403, "Resource not accessible by integration")


@route("GET", "/pulls")
def pulls(request, repo):
    repo.catch_up()
    state, branch = request.query.get("state", "open"), request.query.get("head", "")
    found = (pull for pull in reversed(repo.pulls) if state in ("all", pull.state))
    return Page((p for p in found if branch.partition(":")[2] in ("", p.head)), shapes.pull)


@route("POST", "/pulls", "write")
def create_pull(request, repo):
    title, body, branch, base = map(request.body.get, ("title", "body", "head", "base"))
    if any(pull.head == branch and pull.state == "open" for pull in repo.pulls):
        raise ApiError(422, f"Validation Failed: A pull request already exists for {branch}.")
    files = repo.changed_files(base, branch) if repo.remote else ()
    if repo.remote and not files:
        raise ApiError(422, f"Validation Failed: no commits between {base} and {branch}")
    return Reply(
        201, shapes.pull(repo.open_pull(request.account, title, body, branch, base, files))
    )


@route("GET", r"/pulls/(?P<issue>\d+)/files")
def pull_files(request, repo, issue):
    if issue.kind != "PullRequest":
        raise ApiError(404, "Not Found")
    return Page(issue.changes[:3000], shapes.file)


@route("GET", PULL)
def get_pull(request, repo, issue):
    return shapes.pull(issue) | {"mergeable_state": issue.merge_state}


@route("PUT", PULL + "/merge", "write")
def merge(request, repo, issue):
    need(request, "contents:write")
    repo.catch_up()
    if issue.state == "open" and request.body["sha"] != issue.commit.sha:
        raise ApiError(409, "Head branch was modified. Review and try the merge again.")
    if issue.state != "open" or issue.draft or issue.mergeable is False:
        raise ApiError(405, "Pull Request is not mergeable")
    if (method := request.body["merge_method"]) not in repo.merge_methods:
        raise ApiError(405, f"{method.title()} merges are not allowed on this repository.")
    unmet = ["Changes must be made through the merge queue"] if issue.rules.queue else []
    if (unmet := unmet + issue.rules.unmet(issue)) and not repo.allows(request.account, "admin"):
        raise ApiError(405, " ".join(["Repository rule violations found.", *unmet]))
    issue.merge(request.account, request.body["merge_method"])
    return {"merged": True, "sha": issue.merge_commit}


@route("POST", PULL + r"/comments/(?P<first>\d+)/replies")
def reply(request, repo, issue, first):
    thread = next((t for t in issue.threads if t.comments[0].id == int(first)), None)
    if thread is None:
        raise ApiError(404, "Not Found")
    return Reply(201, {"id": thread.reply(request.account, request.body["body"]).id})


@route("POST", PULL + "/requested_reviewers", "triage")
def request_review(request, repo, issue):
    for who in (repo.github.accounts[login] for login in request.body["reviewers"]):
        if who is issue.author or who.kind == "Bot" or not repo.allows(who, "triage"):
            raise ApiError(422, "Reviews may only be requested from collaborators.")
        issue.request_review(request.account, who)
    return Reply(201, shapes.pull(issue))


def _progress(item):
    done = item.state != "pending"
    return {
        "id": item.id,
        "status": "completed" if done else "queued",
        "conclusion": item.state if done else None,
        "html_url": f"https://github.example/job/{item.id}",
    }


@route("GET", COMMIT + "/check-runs")
def check_runs(request, repo, sha):
    need(request, "checks")
    return {"check_runs": [_progress(job) | {"name": job.name} for job in repo.by_sha[sha].jobs]}


@route("GET", r"/check-runs/(?P<job>\d+)/annotations")
def annotations(request, repo, job):
    need(request, "checks")
    fixed = {"annotation_level": "failure", "title": None}
    found = repo.github.nodes[int(job)].annotations
    return [fixed | {"path": path, "start_line": n, "message": text} for path, n, text in found]


@route("GET", COMMIT + "/status")
def status(request, repo, sha):
    need(request, "statuses")
    rest = {"description": None, "target_url": "https://ci.example/"}
    given = repo.by_sha[sha].statuses.items()
    return {"statuses": [{"context": name, "state": state} | rest for name, state in given]}


@route("GET", "/commits/(?P<branch>(?!HEAD$).+)")
def branch_head(request, repo, branch):
    return Reply(200, repo.head_of(branch).sha.encode(), {"Content-Type": "text/plain"})


@route("GET", "/rules/branches/(?P<branch>.+)")
def branch_rules(request, repo, branch):
    return repo.rules(branch).as_ruleset()


@route("GET", "/actions/runs")
def runs(request, repo):
    need(request, "actions")
    listed = [
        _progress(run)
        | {"name": run.workflow, "workflow_id": crc32(run.workflow.encode()), "event": "push"}
        for run in repo.by_sha[request.query["head_sha"]].runs
    ]
    return {"workflow_runs": listed}


@route("GET", r"/actions/runs/(?P<run>\d+)/jobs")
def jobs(request, repo, run):
    return {"jobs": [_progress(j) | {"name": j.name} for j in repo.github.nodes[int(run)].jobs]}


@route("POST", r"/actions/runs/(?P<run>\d+)/rerun-failed-jobs", "write")
def rerun(request, repo, run):
    need(request, "actions:write")
    if (found := repo.github.nodes[int(run)]).state in ("pending", "success"):
        raise ApiError(403, "This workflow is already running")
    found.rerun_failed_jobs()
    return Reply(201, {})


@route("GET", r"/actions/jobs/(?P<job>\d+)/logs")
def log(request, repo, job):
    need(request, "actions")
    elsewhere = repo.github.url.replace("127.0.0.1", "localhost")
    return Reply(302, None, {"Location": f"{elsewhere}/downloads/{job}?signature=1"})


@route("GET", "/actions/(?P<kind>(?:organization-)?secrets)", "admin")
def secrets(request, repo, kind):
    return {"secrets": [{"name": name} for name in repo.secrets if kind == "secrets"]}
