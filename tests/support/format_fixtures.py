"""Saves and loads boards as a format version wrote them.

`python tests/format_fixtures.py` writes the current version's. Those of a released version
must never change: they stand for what is in users' ledgers and issues.
"""

import json
import re
import sqlite3
from contextlib import closing
from itertools import count
from tempfile import TemporaryDirectory

from hidratador.core.records import FORMAT
from hidratador.core.rules import MOVES
from support import ROOT
from support.world import open_world, posts_comment

FIXTURES = ROOT / "tests" / "fixtures"
POLICY = 'auto_retry = ["dependency"]\n'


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
    live = add("live", "--scope", "src/api", "--depends-on", done, "--priority", "high")
    session = worker.start(live, "--lease", 86_400, owner="worker <1> @home")
    worker.checkpoint(session, 100), worker.checkpoint(session, 200)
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


def dump_threads(world):
    """Every issue, comment and event, in the order of their ids."""
    items = []
    for issue in world.repo.issues.values():
        for item in (issue, *issue.timeline):
            by = getattr(item, "author", None) or item.actor
            saved = {"id": item.id, "kind": item.kind, "issue": issue.number, "by": by.login}
            named = ("created_at", "title", "body", "detail", "merged")
            saved |= {name: getattr(item, name) for name in named if hasattr(item, name)}
            edits = [(at, editor.login) for at, editor in getattr(item, "edits", ())]
            items.append(saved | {"edits": edits})
    return "".join(f"{json.dumps(item)}\n" for item in sorted(items, key=lambda item: item["id"]))


def load_threads(folder, world):
    github, repo = world.github, world.repo
    world.policy(POLICY)
    for item in map(json.loads, (folder / "threads.jsonl").read_text().splitlines()):
        github._ids = count(item["id"])  # markers name comments and events by id
        world.later(item["created_at"] - github.clock.now())
        by, issue = github.accounts[item["by"]], repo.issues.get(item["issue"])
        match item["kind"]:
            case "Issue":
                made = repo.open_issue(by, item["title"], item["body"])
            case "PullRequest":
                (made := repo.open_pull(by)).merged = item["merged"]
            case "IssueComment":
                made = issue.comment(by, item["body"])
            case "ReopenedEvent":
                issue.reopen(by)
            case kind:
                act = {"Lab": issue.label, "Unl": issue.unlabel, "Clo": issue.close}[kind[:3]]
                act(by, item["detail"])
        if item["edits"]:
            made.edits = tuple((at, github.accounts[login]) for at, login in item["edits"])


def meaning(world, machine, session):
    """What the board says, which later versions may add to but not change."""
    export = machine("export")
    kept = ("tasks", "sessions", "failures", "checkpoints", "context")
    facts = {"now": world.github.clock.now(), "session": session}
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
        world.policy(POLICY)
        bot, person = world.machine(), world.machine(world.writer)
        session = work_on_every_task(world, bot, person)
        world.later(61)
        use_github_itself(world, bot, person)
        world.quiet(bot)
        (folder / "threads.json").write_text(meaning(world, world.machine(), session))
        (folder / "threads.jsonl").write_text(threads := dump_threads(world))
    missing = {*MOVES, "refuse"} - set(re.findall(r'\\"verb\\":\\"(\w+)', threads))
    assert not missing, f"no record of these kinds was made: {missing}"


if __name__ == "__main__":
    main()
