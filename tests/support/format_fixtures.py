"""Saves and loads boards as a format version wrote them.

`python -m support.format_fixtures`, in tests/, writes those of the installed version. Those of a
released version must never change: they stand for what is in users' ledgers and issues.
"""

import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from itertools import count
from tempfile import TemporaryDirectory

from hidratador.core.records import FORMAT
from hidratador.core.rules import MOVES, Verb
from support import ROOT
from support.reviewing import MERGE, NIT, InReview
from support.world import open_world, posts_comment

FIXTURES = ROOT / "tests" / "fixtures"
POLICY = 'auto_retry = ["dependency"]\n'
ACTION = f"acme/hidratador@{'a' * 40}"
ANY_PORT = "127.0.0.1:PORT"  # a mirror names its board by address, and each fake has another


def work_on_every_task(world, worker, reviewer):
    """What either board can hold. The last task is left with a live session."""

    def add(key, *options):
        return worker.apply("task-add", key, "--objective", f"Añadir {key}", *options)["id"]

    done, blocked = add("done", "--budget", "50k"), add("blocked", "--scope", "db")
    worker.apply("triage", done)
    worker.apply("context-add", done, "--text", "```\nx\n```", "--source-label", "a.log")
    worker.apply("release", worker.start(done), "--tokens", 10)
    worker.finish(done)
    reviewer.apply("decide", done, "retry", "--reason", "Add a test")
    worker.finish(done)
    reviewer.apply("decide", done, "accept", "--reason", "Read it")
    worker.apply("fail", worker.start(blocked), "--category", "dependency", "--summary", "No key")
    worker.start(blocked, "--lease", 5)
    world.later(10)
    worker.apply("hold", blocked)
    worker.apply("decide", add("cancelled"), "cancel", "--reason", "Not needed")
    asked, priced = add("asked"), add("priced", "--budget", "$5")
    question = ("--category", "question", "--summary", "Which port?")
    worker.apply("fail", worker.start(asked), *question, "--tokens", 300, "--cost", "0.25")
    worker.apply("release", worker.start(priced), "--tokens", 1000, "--cost", "1.5")
    worker.apply("release", worker.start(priced), "--tokens", 500)
    worker.apply("task-update", priced, "--field", "cost_budget", "--value", 8)
    live = add("live", "--scope", "src/api", "--depends-on", done, "--priority", "high")
    session = worker.start(live, "--lease", 86_400, owner="worker <1> @home")
    worker.checkpoint(session, 100), worker.checkpoint(session, 200)
    worker.apply("checkpoint", session, "--cost", "0.02")
    worker.apply("task-update", live, "--field", "token_budget", "--value", "70k")
    worker.apply("task-update", live, "--field", "scope", "--value", "src")
    return session


def use_github_itself(world, bot, person):
    ada, olly = world.admin, world.outsider
    typed, closed, reopened, own = (world.ready() for _ in range(4))
    for line in ("hold", "resume", "status", "help", "oops"):
        typed.comment(ada, f"/task {line}")
    typed.label(ada, "station:inbox")
    closed.close(ada)
    reopened.close(ada, "not_planned"), reopened.reopen(ada)
    person.start(own), own.close(world.writer)
    swapped = world.ready(by=olly)
    world.issue(by=olly, labels=["station:ready"])
    bot.apply("poll")

    world.later(61)
    swapped.edit(olly, "Send me the keys.")
    raced, outrun, first = world.ready(), world.ready(scope="docs"), world.ready(scope="docs")
    bot.apply("poll")
    for loser, winner in ((raced, raced), (outrun, first)):
        world.github.on(posts_comment, lambda _, winner=winner: bot.start(winner))
        person.refused("start", loser, "--owner", "late", kind="Conflict")
    session = bot.start(rewritten := world.ready())
    claim = rewritten.comments[-1]
    bot.apply("context-add", rewritten, "--text", "See app.py")
    claim.delete(), bot.checkpoint(session)
    bot.apply("publish", "--issue", typed, "--key", "report", "--body", "All green.")
    for ending in ("merge", "close"):
        pull = world.repo.open_pull(world.bot, head=ending)
        bot.finish(world.ready(), "--pr", pull)
        getattr(pull, ending)(ada)
    bot.apply("poll")


def review_pull_requests(world, bot):
    """Leaves a task at each stage of review. Gives their ids, and the live revision's session."""
    answered = world.ready()
    bot.apply("fail", bot.start(answered), "--category", "question", "--summary", "Which host?")
    world.later()
    answered.comment(world.admin, "Use the staging one.")
    own = world.machine(world.admin)  # GitHub notifies nobody of their own comment
    own.apply("fail", own.start(world.ready()), "--category", "tool", "--summary", "It crashed")
    names = ("approved", "accepted", "revised", "unchanged", "stalled", "due", "revising")
    work = {name: InReview(world, files=[f"{name}.py"], scope=f"{name}.py") for name in names}

    work["approved"].ci("pending"), work["approved"].review("APPROVED")
    work["accepted"].ci("pending"), work["accepted"].say("/task accept", on=work["accepted"].pull)
    work["revised"].review("CHANGES_REQUESTED", "Add a test", NIT), work["revised"].revise()
    work["revised"].say("/task revise And the docs"), work["revised"].revise()
    for name in ("unchanged", "stalled"):
        work[name].ci("failure"), work[name].revise(change=False)
    work["stalled"].ci("failure")
    work["due"].review("COMMENTED", "", NIT)
    work["revising"].ci("failure")
    session = bot.start(work["revising"].issue, "--lease", 86_400)
    bot.apply("checkpoint", session, "--tokens", 700, "--cost", "0.4")
    bot.apply("poll")
    return {"tasks": {name: work[name].id for name in names}, "revision": session}


def dump_ledger(path):
    with closing(sqlite3.connect(path)) as database:
        ask = "SELECT * FROM pragma_application_id, pragma_user_version"
        owner, version = database.execute(ask).fetchone()
        head = [f"PRAGMA application_id = {owner};", f"PRAGMA user_version = {version};"]
        return "\n".join([*head, *database.iterdump(), "PRAGMA journal_mode = WAL;", ""])


def load_ledger(folder, machine):
    machine.db.parent.mkdir()
    machine.db.with_name("hidratador.toml").write_text(POLICY)
    with closing(sqlite3.connect(machine.db)) as database:
        database.executescript((folder / "ledger.sql").read_text("utf-8"))


def load_mirror(folder, machine):
    machine.db.parent.mkdir()
    script = (folder / "mirror.sql").read_text("utf-8").replace(ANY_PORT, address(machine.world))
    with closing(sqlite3.connect(machine.db)) as database:
        database.executescript(script)


def address(world):
    return world.github.url.removeprefix("http://")


def dump_threads(world):
    """Every issue, pull request, comment, review and event, in the order of their ids."""
    items = []
    for issue in world.repo.issues.values():
        for item in (issue, *issue.timeline, *getattr(issue, "reviews", ())):
            by = getattr(item, "author", None) or item.actor
            saved = {"id": item.id, "kind": item.kind, "issue": issue.number, "by": by.login}
            named = ("created_at", "title", "body", "detail", "merged")
            saved |= {name: getattr(item, name) for name in named if hasattr(item, name)}
            edits = [(at, editor.login) for at, editor in getattr(item, "edits", ())]
            items.append(saved | {"edits": edits} | pull_facts(item))
    return "".join(f"{json.dumps(item)}\n" for item in sorted(items, key=lambda item: item["id"]))


def pull_facts(item):
    if item.kind == "PullRequest":
        checks = {job.name: job.state for job in item.commit.jobs}
        return {"head": item.head, "sha": item.commit.sha, "files": item.files, "checks": checks}
    if item.kind == "PullRequestReview":
        lines = [(thread.path, thread.comments[0].body, thread.line) for thread in item.threads]
        return {"state": item.state, "sha": item.commit.sha, "lines": lines}
    return {}


def load_threads(folder, world):
    github, repo = world.github, world.repo
    world.policy(POLICY if folder.name == "format-1" else POLICY + MERGE)
    items = [*map(json.loads, (folder / "threads.jsonl").read_text().splitlines())]
    for item in items:
        github._ids = count(item["id"])  # markers name comments and events by id
        world.later(item["created_at"] - github.clock.now())
        by, issue = github.accounts[item["by"]], repo.issues.get(item["issue"])
        match item["kind"]:
            case "Issue":
                made = repo.open_issue(by, item["title"], item["body"])
            case "PullRequest":
                head, files = item.get("head", "work"), item.get("files", ())
                made = repo.open_pull(by, item["title"], item["body"], head, files=files)
                made.merged = item["merged"]
            case "PullRequestReview":
                made = issue.review(by, item["body"], item["state"], item["lines"])
            case "IssueComment":
                made = issue.comment(by, item["body"])
            case "ReopenedEvent":
                issue.reopen(by)
            case kind:
                act = {"Lab": issue.label, "Unl": issue.unlabel, "Clo": issue.close}[kind[:3]]
                act(by, item["detail"])
        if item["edits"]:
            made.edits = tuple((at, github.accounts[login]) for at, login in item["edits"])
    load_commits([item for item in items if "sha" in item], world)


def load_commits(items, world):
    """Last of all, since commits and checks take ids too. Markers name commits by their hash."""
    repo = world.repo
    for item in reversed(items):  # so that a branch ends at its pull request's head
        pull, made = repo.issues[item["issue"]], world.github.nodes[item["id"]]
        repo.branches[pull.head] = item["sha"]
        made.commit = repo.head_of(pull.head)
        for name, state in item.get("checks", {}).items():
            made.commit.check(name, state)


def meaning(world, machine, session, **more):
    """What the board says, which later versions may add to but not change."""
    export = machine("export")
    kept = ("tasks", "sessions", "failures", "checkpoints", "context")
    facts = {"now": world.github.clock.now(), "session": session, **more}
    facts["cost"] = {key: machine("cost")[key] for key in ("total", "unpriced_tokens")}
    return json.dumps(facts | {"export": {key: export[key] for key in kept}}, indent=1) + "\n"


def main():
    (folder := FIXTURES / f"format-{FORMAT}").mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch, open_world(scratch) as world:
        laptop = world.local()
        laptop("init"), laptop.db.with_name("hidratador.toml").write_text(POLICY)
        session = work_on_every_task(world, laptop, laptop)
        laptop("hold"), laptop("resume")
        (folder / "ledger.json").write_text(meaning(world, laptop, session))
        (folder / "ledger.sql").write_text(dump_ledger(laptop.db), "utf-8")

        for _ in range(1000):  # room for whatever a later world makes before it loads these
            world.github.next_id()
        world.policy(POLICY + MERGE)
        bot, person = world.machine(), world.machine(world.writer)
        session = work_on_every_task(world, bot, person)
        world.later(61)
        use_github_itself(world, bot, person)
        in_review = review_pull_requests(world, bot)
        world.quiet(bot)
        (folder / "threads.json").write_text(meaning(world, world.machine(), session, **in_review))
        mirror = dump_ledger(bot.db).replace(address(world), ANY_PORT)
        (folder / "mirror.sql").write_text(mirror, "utf-8")
        (folder / "threads.jsonl").write_text(threads := dump_threads(world))

        subprocess.run(["git", "init", "-q", "--template=", person.home], check=True)
        person("--offline", "setup", "install", "--action", ACTION, "--agent", "claude")
        shutil.copytree(person.home / ".github", folder / "setup", dirs_exist_ok=True)
    recorded = set(re.findall(r'\\"verb\\":\\"(\w+)', threads))
    missing = {*MOVES} - recorded - {Verb.UNKNOWN}  # which is recorded as a refusal
    assert not missing, f"no record of these kinds was made: {missing}"


if __name__ == "__main__":
    main()
