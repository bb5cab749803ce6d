"""`run` takes a pull request through CI, conflicts and reviews to its merge."""

import signal
import subprocess
from pathlib import Path

from support.jobs import Job
from support.project import Project, ending, reports
from support.reviewing import MERGE, NIT, QUIET
from support.shell import DONE, eventually, git
from support.world import result_of, stations

TOKEN = "ghp_" + "m4de0up" * 5 + "x"


def replying(thread, text):
    return f"{reports(replies=[{'id': thread.comments[0].id, 'text': text}])}; exit"


def test_a_label_a_review_and_an_approval_are_all_that_a_person_does(world):
    project, task = Project(world, top=MERGE, verify=["true"]), world.ready(scope="health.py")

    def unattended(script):
        world.machine().apply("poll")
        result = project.run("--next", script, flags=["--loop"], machine=world.machine())
        assert result["ok"], result
        return project.prompts

    unattended("echo 503 >health.py")
    pull = project.pull(task)
    pull.check("failure", log="Error: expected 200")
    assert "expected 200" in unattended("echo 200 >health.py")[0]
    project.commit({"health.py": "theirs\n"})
    assert "A merge is open" in unattended("echo both >health.py; git add health.py")[0]
    (thread,) = pull.review(world.admin, "", "CHANGES_REQUESTED", [NIT]).threads
    (prompt,) = unattended(f"echo 5 >>health.py; {replying(thread, f'@olly: 5 s. {TOKEN}')}")
    assert NIT[1] in prompt
    (reply,) = (comment.body for comment in thread.comments[1:])
    assert "5 s." in reply and TOKEN not in reply and "\n@olly" not in reply
    pull.check("success"), pull.review(world.admin, state="APPROVED")
    assert unattended("false") == []
    assert git(project.remote, "show", "main:health.py") == "both\n5"
    assert world.repo.pulls == [pull] and stations(task) == ["station:done"]


def test_a_revision_that_changes_nothing_pushes_nothing_and_its_reply_is_no_review(world):
    project, task = Project(world, verify=["true"]), world.ready()
    project.me = world.machine(world.admin)
    pull = project.deliver(task, "touch health.py")
    head = pull.commit
    project.commit({"newer.py": ""})
    (thread,) = pull.review(world.admin, comments=[NIT]).threads
    world.later(QUIET)
    project.deliver(task, replying(thread, "The caller sets one"))
    world.later(QUIET)
    shown = project.me.task(task)
    assert (pull.commit, shown["verified"], shown["revision"]) == (head, head.sha, None)
    run = pull.check("failure").run
    project.deliver(task, replying(thread, "As I said"))
    assert (pull.commit, run.attempt, len(thread.comments)) == (head, 2, 2)


def test_a_revision_that_is_given_back_is_no_success_and_the_next_one_pushes_its_work(world):
    project, task = Project(world), world.ready()
    pull = project.deliver(task, "touch health.py")
    pull.check("failure")
    result = project.run(task, "touch half.py; exit 75")
    assert (result["exit"], stations(task)) == (3, ["station:review"])
    assert project.changed(task) == ["health.py"]
    project.deliver(task, "true", machine=world.machine())
    assert project.changed(task) == ["half.py", "health.py"]


def test_a_failure_that_stays_is_the_runs_ending(world):
    project, task = Project(world), world.ready()
    project.deliver(task, "touch health.py").commit.statuses["build"] = "failure"
    result = project.run(task, "true")
    assert result["exit"] == 3 and "could not be run again: build" in result["error"]


def test_a_question_saves_the_work_and_reads_as_a_question(world):
    project, task = Project(world), world.ready()
    result = project.run(task, f"touch half.py; {reports('question', 'Which port?', '')}; exit")
    assert ending(result) == "question" and "comment" in result["needs_you"][0]["action"]
    task.comment(world.admin, "Use 9090")
    project.deliver(task, "touch rest.py", machine=world.machine())
    assert "Which port?" in project.prompts[0] and "Use 9090" in project.prompts[0]
    assert project.changed(task) == ["half.py", "rest.py"]


def test_watch_stays_up_through_holds_and_outages_and_merges(world):
    project, hold = Project(world, top=MERGE), world.issue(labels=["hold:all"])
    command = ("--apply", "run", "--watch", "--interval", 0.1, "--", "sh", "-c")
    project.me.env["HIDRATADOR_SETTLE"] = "0"
    watcher = project.me.spawn(*command, f"echo x >>health.py; {DONE}", cwd=project.clone())
    task = world.ready()
    eventually(lambda: len(world.github.log) > 30)
    world.github.fail(lambda r: r.path.endswith("/issues"), 400, times=2)
    hold.close(world.admin)
    eventually(lambda: stations(task) == ["station:review"])
    (pull := project.pull(task)).check("failure")
    eventually(lambda: "revised" in task.comments[-1].body)
    world.later(), pull.check("success"), pull.review(world.admin, state="APPROVED")
    eventually(lambda: stations(task) == ["station:done"])
    watcher.send_signal(signal.SIGINT)
    result = result_of(watcher)
    assert (result["exit"], len(result["runs"])) == (130, 2)


def test_on_actions_what_could_not_be_pushed_is_kept_without_its_secrets(world):
    project, task, job = Project(world), world.ready(), Job(world)
    job.workspace, job.env["HIDRATADOR_UNCONFINED"] = project.clone(), "1"
    (hook := project.remote / "hooks/pre-receive").write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    (agent := world.folder / "agent.sh").write_text(f"""
        git switch -qc side; echo side-work >side.py; echo {TOKEN} >key.py; git add .
        git commit -qm Side; git switch -q -; echo main-work >a.py; echo PW=hunter22 >.env
        echo "config-work {TOKEN}" >config.py; {reports("blocked")}""")

    kept = Path(job.use(apply="true", command=f"run {task} -- sh {agent}").outputs["salvage"])

    git(world.folder, "clone", project.remote, elsewhere := world.folder / "elsewhere")
    for bundle in kept.rglob("*.bundle"):
        git(elsewhere, "fetch", bundle, "+refs/*:refs/kept/*")
    objects = ["git", "cat-file", "--batch-all-objects", "--batch"]
    found = subprocess.check_output(objects, cwd=elsewhere)
    found += b"".join(path.read_bytes() for path in kept.glob("*/files/*"))
    assert all(work in found for work in (b"main-work", b"side-work", b"config-work"))
    assert TOKEN.encode() not in found and b"hunter22" not in found
