"""What the benchmarks share: boards to measure on, timing, and tables."""

import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from hidratador.core.codec import decode, encode
from hidratador.core.command import Command
from hidratador.core.rules import Verb
from hidratador.core.thread import Thread
from hidratador.engine.engine import Engine
from hidratador.engine.submit import submit
from hidratador.ledger import folding
from hidratador.ledger.database import Ledger
from hidratador.ledger.mirror import Mirror
from hidratador.operations import briefs, sessions
from hidratador.trackers.local import LocalTracker
from support.world import COMMAND, brief, open_world

WORDS = [
    "route",
    "header",
    "test",
    "cache",
    "retry",
    "token",
    "parser",
    "branch",
    "schema",
    "lease",
]
MOST_MADE = 10_000  # local tasks; any more are copies of these, which is quicker
RANDOM = random.Random(int(os.environ.get("SEED", "1")))
SIZES = [int(size) for size in os.environ.get("SIZES", "10,1000,10000").split(",")]
# A small parent, so that the peak is the command's own and not a copy of this process.
PEAK = (
    "import resource, subprocess, sys, time; began = time.perf_counter();"
    "quiet = subprocess.DEVNULL;"
    "subprocess.run(sys.argv[1:], stdout=quiet, stderr=quiet, check=True);"
    "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def sentence(words):
    return " ".join(RANDOM.choices(WORDS, k=words))


@contextmanager
def scratch_world(latency=0.0):
    package = Path(__file__).parents[1] / "bot"
    subprocess.run([sys.executable, "-m", "compileall", "-q", package], check=True)
    with tempfile.TemporaryDirectory() as folder, open_world(folder, latency) as world:
        yield world


def seed_github(world, tasks, comments=10, ready_every=10):
    issues = []
    for n in range(tasks):
        body = brief(f"Task {n}: {sentence(30)}", sentence(12), scope=f"src/part{n}")
        issue = world.repo.open_issue(world.admin, sentence(5), body)
        for _ in range(comments):
            issue.comment(RANDOM.choice([world.admin, world.writer]), sentence(60))
        issue.label(world.admin, "station:inbox" if n % ready_every else "station:ready")
        issues.append(issue)
        world.later(5)
    world.later(3600)
    return issues


def seed_local(machine, tasks):
    """A board with a history, made by the engine: of ten tasks, four are done and two in hand."""
    ledger = Ledger(str(machine.db))
    mirror = Mirror(ledger, "local")
    board = Engine(mirror, LocalTracker(mirror))
    with ledger.transaction():
        for n in range(min(tasks, MOST_MADE)):
            fields = {
                "objective": sentence(30),
                "acceptance": sentence(12),
                "scope": f"src/part{n}",
            }
            task = briefs.add_task(board, f"T-{n}", sentence(5), fields).id
            if n % 10 in (0, 1):
                submit(board, task, Command(Verb.READY))
            elif n % 10 >= 4:
                session = submit(board, task, sessions.claim(f"worker-{n % 7}")).sessions[-1].id
                sessions.report(board, Command(Verb.CHECKPOINT, session=session, text=sentence(20)))
                sessions.report(board, Command(Verb.FINISH, session=session, evidence=sentence(9)))
                if n % 10 >= 6:
                    submit(board, task, Command(Verb.ACCEPT, text="Reviewed"))
            board.writes.clear()
        for n in range(MOST_MADE, tasks):
            original = encode(mirror.thread(f"T-{n % MOST_MADE}"))
            copy = re.sub(rf"(T-|part){n % MOST_MADE}\b", rf"\g<1>{n}", original)
            folding.store(mirror, [decode(Thread, copy)], 0)
    ledger.close()
    return [f"T-{n}" for n in range(tasks)]


def timed(command, env, cwd):
    """The seconds that a command takes, and what it prints."""
    began = time.perf_counter()
    done = subprocess.run(list(map(str, command)), env=env, cwd=cwd, capture_output=True)
    assert done.returncode == 0, (command, done.stdout[-2000:], done.stderr[-2000:])
    return time.perf_counter() - began, done.stdout


def run(machine, *arguments):
    return timed([COMMAND, *arguments], machine.env, machine.home)


def python_start(machine):
    bare = [sys.executable, "-c", "pass"]
    return statistics.median(timed(bare, machine.env, machine.home)[0] for _ in range(21))


def seconds_and_megabytes(machine, *arguments):
    probe = [sys.executable, "-c", PEAK, COMMAND, *arguments]
    seconds, kilobytes = timed(probe, machine.env, machine.home)[1].split()
    return float(seconds), int(kilobytes) // 1024


def header(*titles):
    print("\n| " + " | ".join(titles) + " |\n|---|" + "--:|" * (len(titles) - 1))


def row(*cells):
    shown = (f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells)
    print("| " + " | ".join(shown) + " |", flush=True)
