"""Transcripts: private, redacted, bounded, and only on this machine."""

import os
import time

from hidratador.runner.secrets import Secrets
from hidratador.runner.transcript import MAX_BYTES, Transcript
from support.project import Project, executable, reports
from support.record import STREAMS
from support.shell import eventually
from support.world import result_of

KEY = "ghp_" + "n0tReal" * 6


def test_each_attempt_has_its_own_and_an_old_one_is_removed(world):
    project, task = Project(world, logs=1, setup=["echo $((6 * 7))"]), world.ready()
    project.run(task, f"echo first-$((1)) {KEY} >&2; exit 1")
    project.retry(task)
    project.deliver(task, "echo second-$((2)); touch a")
    first, last = (project.me("logs", task, *which)["text"] for which in (["--attempt", 1], []))
    assert (
        "first-1 [REDACTED]" in first and "42" in last and "second-2" in last and "healthz" in last
    )
    assert "second-2" not in str([request.body for request in world.github.log])

    (old,) = project.me.db.parent.rglob("1.log")
    assert old.stat().st_mode & 0o077 == 0
    os.utime(old, (0, time.time() - 90_000))
    project.deliver(world.ready(), "touch b", flags=("--logs", 0))
    assert "attempts 2" in project.me.refused("logs", task, "--attempt", 1, kind="NotFound")["hint"]


def test_an_agents_stream_is_logged_as_a_person_would_read_it(world):
    project, task = Project(world, logs=1), world.ready()
    for agent in ("claude", "codex"):
        executable(world.stubs / agent, f"cat {STREAMS}/{agent}-worker.jsonl")
        project.me.apply("run", task := world.ready(), "--agent", agent, cwd=project.clone())
        text = project.me("logs", task)["text"].partition(f"=== {agent} ===")[2]
        assert "echo ok > health.py" in text and '"type"' not in text


def test_follow_waits_for_the_attempts_end(world):
    project, task, go = Project(world, logs=1), world.ready(), world.folder / "go"
    script = f"echo early; until [ -e {go} ]; do sleep 0.02; done; echo late-$((1)); {reports()}"
    project.me.spawn("--apply", "run", task, "--", "sh", "-c", script, cwd=project.clone())
    eventually(lambda: any(project.me.db.parent.rglob("1.log")))
    follower = project.me.spawn("logs", task, "--follow")
    time.sleep(0.5)
    go.touch()
    assert "late-1" in result_of(follower)["text"]


def test_a_flood_keeps_its_head_and_tail_and_a_secret_in_pieces_is_still_found(tmp_path):
    transcript = Transcript(Secrets({"DB_PASSWORD": "quince-harbour"}), tmp_path / "1.log")
    pem = (
        b"-----BEGIN PRIVATE KEY-----\n",
        b"bm90IHJlYWw" * 5 + b"\n",
        b"-----END PRIVATE KEY-----\n",
    )
    for chunk in (b"at-first quince-", b"harbour\n", *pem, *[b"filler " * 9000] * 200, b"at-last"):
        transcript.write("output", chunk)
    transcript.close()
    text = (tmp_path / "1.log").read_text()
    assert "at-first [REDACTED]\n[REDACTED]" in text and text.endswith("at-last")
    assert len(text) <= MAX_BYTES
