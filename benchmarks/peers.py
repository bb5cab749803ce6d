"""Hidratador beside gh, github-to-sqlite and Backlog.md, on the same work in one run.

Usage: python benchmarks/peers.py

`gh` and `backlog` must be on PATH, and github-to-sqlite importable by $PEER_PYTHON. Run it in a
network namespace with loopback only, since those programs may call home.
"""

import json
import os
import shutil
import statistics
import sys
from collections import Counter

from bench import RANDOM, header, row, run, scratch_world, seed_github, seed_local, sentence, timed

TASKS, POLLS, CHANGES = 1000, 1440, 200
PEER_EVERY = 240  # the peers read everything each time, so a few of their polls stand for the day
LATENCY = 0.05
# It has no setting for the API's address.
GITHUB_TO_SQLITE = """
import os, requests.adapters as adapters
send = adapters.HTTPAdapter.send
def redirected(self, request, **options):
    request.url = request.url.replace("https://api.github.com", os.environ["FAKE"])
    assert request.url.startswith(os.environ["FAKE"]), request.url
    return send(self, request, **options)
adapters.HTTPAdapter.send = redirected
from github_to_sqlite.cli import cli
for table in ("issues", "issue-comments"):
    cli([table, "github.db", "acme/api"], standalone_mode=False)
"""
# The least that any command which connects can take. The collector is spared, as in the command.
LIBRARIES = """
import gc; gc.disable()
import github, pydantic_settings
type("Settings", (pydantic_settings.BaseSettings,), {})()
gc.freeze()
"""
BACKLOG_TASK = """---
id: TASK-{n}
title: {title}
status: {status}
assignee: []
created_date: '2027-01-01 09:00'
labels: []
dependencies: []
ordinal: {n}000
---

## Description

<!-- SECTION:DESCRIPTION:BEGIN -->
{objective}
<!-- SECTION:DESCRIPTION:END -->

## Acceptance Criteria
<!-- AC:BEGIN -->
- [ ] #1 {acceptance}
<!-- AC:END -->
"""


def gh(world, machine):
    env = {"HOME": str(machine.home), "GH_HOST": "github.localhost", "HTTP_PROXY": world.github.url}
    env |= {"GH_TOKEN": world.admin.token, "GH_TELEMETRY": "false", "GH_NO_UPDATE_NOTIFIER": "1"}
    listing = ["issue", "list", "--repo", "acme/api", "--limit", TASKS]
    command = [shutil.which("gh"), *listing, "--json", "number,title,body,labels,comments"]
    seconds, out = timed(command, env, machine.home)
    assert len(json.loads(out)) == TASKS
    return seconds


def github_to_sqlite(world, machine):
    env = {"HOME": str(machine.home), "FAKE": world.github.url, "GITHUB_TOKEN": world.writer.token}
    python = os.environ.get("PEER_PYTHON", sys.executable)
    return timed([python, "-c", GITHUB_TO_SQLITE], env, machine.home)[0]


def hidratador(world, machine):
    return run(machine, "poll")[0]


def cost(world, reader, machine):
    world.github.reset_log()
    seconds = reader(world, machine)
    return len(world.github.log), world.github.points, seconds


def quota():
    readers = {"Hidratador": hidratador, "gh": gh, "github-to-sqlite": github_to_sqlite}
    with scratch_world(LATENCY) as world:
        seed_github(world, TASKS)
        machine = world.machine()
        header("1,000 tasks, 50 ms a request", "Requests", "Points", "Seconds")
        for when in ("first read", "nothing changed"):
            for name, reader in readers.items():
                repeats = 5 if when != "first read" and reader != github_to_sqlite else 1
                runs = zip(*(cost(world, reader, machine) for _ in range(repeats)), strict=True)
                requests, points, seconds = map(statistics.median, runs)
                row(f"{name}, {when}", requests, points, f"{seconds:.2f}")
        floor = [sys.executable, "-c", LIBRARIES]
        seconds = statistics.median(timed(floor, machine.env, machine.home)[0] for _ in range(5))
        row("Loading PyGithub and pydantic-settings alone", 0, 0, f"{seconds:.2f}")

    spent = day({"gh": gh, "github-to-sqlite": github_to_sqlite})
    spent["Hidratador with --apply, writes included"] = day({}, "--apply")["Hidratador"]
    header("A day of 1,440 polls and 200 changes", "Points", "Share of gh's")
    for name, points in spent.items():
        row(name, points, f"{points / spent['gh']:.3f}")


def day(peers, *flags):
    """Points from an empty ledger, on a board whose handoffs are published already."""
    with scratch_world() as world:
        issues, machine, keeper = seed_github(world, TASKS), world.machine(), world.machine()
        while keeper.apply("poll")["deferred"]:
            world.later(120)
        world.later(3600)
        changes, spent = Counter(RANDOM.choices(range(POLLS), k=CHANGES)), Counter()
        for minute in range(POLLS):
            for _ in range(changes[minute]):
                change(world, RANDOM.choice(issues))
            world.later(60)
            spent["Hidratador"] += cost(world, lambda _, me: me("poll", *flags), machine)[1]
            for name, reader in peers.items() if minute % PEER_EVERY == 0 else ():
                spent[name] += cost(world, reader, machine)[1] * PEER_EVERY
        return spent


def change(world, issue):
    kind = RANDOM.random()
    if kind < 0.6:
        issue.comment(world.writer, sentence(60))
    elif kind < 0.8:
        issue.edit(world.admin, body=f"{issue.body}\n\n{sentence(10)}")
    else:
        issue.label(world.admin, "station:ready" if "station:ready" not in issue.labels else "bug")


def seed_backlog(machine, tasks):
    """The same mix of stations as `seed_local`, with Backlog.md's git features off."""
    (folder := machine.home / "backlog" / "tasks").mkdir(parents=True)
    (folder.parent / "config.yml").write_text(
        'project_name: "bench"\nstatuses: ["Inbox", "To Do", "In Progress", "Done"]\n'
        "remote_operations: false\ncheck_active_branches: false\nfilesystem_only: true\n"
    )
    statuses = ["To Do"] * 2 + ["Inbox"] * 2 + ["In Progress"] * 2 + ["Done"] * 4
    for n in range(1, tasks + 1):
        text = {"title": sentence(5), "objective": sentence(30), "acceptance": sentence(12)}
        task = BACKLOG_TASK.format(n=n, status=statuses[n % 10], **text)
        (folder / f"task-{n} - {text['title'].replace(' ', '-')}.md").write_text(task)


def speed():
    header("Local board", "Tasks", "Hidratador, ms", "Backlog.md, ms", "Times faster")
    for size in (1000, 10_000):
        with scratch_world() as world:
            machine = world.local()
            seed_local(machine, size)
            seed_backlog(machine, size)
            ours, theirs = {}, {}
            for n in range(10, 60, 10):
                jobs = {
                    "list all": ("task-list", "task list --plain"),
                    "view": (f"task-show T-{n}", f"task view {n} --plain"),
                    "edit": (
                        f"task-update T-{n} --field title --value Renamed",
                        f"task edit {n} --title Renamed",
                    ),
                }
                for job, (own, peer) in jobs.items():
                    ours.setdefault(job, []).append(run(machine, *own.split())[0])
                    peer = [shutil.which("backlog"), *peer.split()]
                    theirs.setdefault(job, []).append(timed(peer, machine.env, machine.home)[0])
            for job in ours:
                own, peer = statistics.median(ours[job]), statistics.median(theirs[job])
                row(job, size, round(own * 1000), round(peer * 1000), f"{peer / own:.1f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("quota", "speed"):
        {"quota": quota, "speed": speed}[part]()
