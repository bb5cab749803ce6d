"""What a merged pull request costs people and agents, with red CI, reviews and conflicts.

Usage: python benchmarks/backlog.py [mixed] [one-file] [push]    (SEED draws another backlog)

Each round, the real runner works until nothing is due, CI runs, a person looks at each pull
request that the board asks them to, and a poll merges. The agent is a script that fixes what its
prompt tells it of, and nothing else.
"""

import subprocess
import sys
from collections import Counter

from bench import RANDOM, header, row, scratch_world
from support.project import Project, reports

TASKS, MOST_ROUNDS = 30, 80
CHANCES = {"red CI": 0.4, "review": 0.4, "shared file": 0.2}
AGENT = f"""
prompt=$(cat); file=task$HIDRATADOR_TASK.py; told() {{ printf %s "$prompt" | grep -q "$1"; }}
echo $HIDRATADOR_TASK >>"$LAUNCHES"
if [ ! -e $file ]; then
  echo written >$file
  told "shared file" && echo $file >>index.txt
fi
told "E501 line too long" && echo linted >>$file
told "Please add a limit" && echo limited >>$file
told "A merge is open" && sed -i '/^[<=>]\\{{7\\}}/d' index.txt && git add index.txt
{reports()}
"""


def main():
    parts = sys.argv[1:] or ["mixed", "one-file", "push"]
    if "mixed" in parts:
        mixed_backlog()
    if "one-file" in parts:
        header("Pull requests on one file", "Agent launches", "Approvals")
        for count in (4, 16, 64):
            row(count, *one_file(count))
    if "push" in parts:
        header("Open pull requests", "Points for a push to the base", "Requests")
        row(300, *push_to_the_base(300))


def mixed_backlog():
    with scratch_world() as world:
        project = Project(world, {"index.txt": "files\n"}, top='merge = "squash"', confined=False)
        me, launches, actions, troubles = project.me, world.folder / "launches", Counter(), {}
        me.env["LAUNCHES"] = str(launches)
        for _ in range(TASKS):
            drawn = [kind for kind, chance in CHANCES.items() if RANDOM.random() < chance]
            issue = str(
                world.ready(
                    objective=f"Write it. {'It has a shared file.' * ('shared file' in drawn)}"
                )
            )
            troubles[issue], actions[issue] = drawn, 1  # the label
        for _ in range(MOST_ROUNDS):
            world.later(3600)
            me.apply("run", "--next", "--loop", "--", "sh", "-c", AGENT, cwd=project.clone())
            run_ci(project, troubles)
            for task in troubles:
                actions[task] += review(project, task, troubles[task])
            world.later()
            me.apply("poll")
            if me("status")["tasks_by_status"]["DONE"] == TASKS:
                break
        merged = [task for task in troubles if project.pull(task).merged]
        assert len(merged) == TASKS and "<<<" not in show(project, "main", "index.txt")
        report(troubles, actions, Counter(launches.read_text().split()))


def one_file(count):
    """So many tasks add a line to one file. A person approves whatever they are asked to."""
    with scratch_world() as world:
        project = Project(world, {"index.txt": "files\n"}, top='merge = "squash"', confined=False)
        me, launches = project.me, project.notes / "launches"
        me.env["LAUNCHES"] = str(launches)
        tasks = [world.ready(objective="It has a shared file.") for _ in range(count)]
        approvals = 0
        for _ in range(2 * count):
            world.later(600)
            me.apply("run", "--next", "--loop", "--", "sh", "-c", AGENT, cwd=project.clone())
            run_ci(project, dict.fromkeys(map(str, tasks), ()))
            me.apply("poll")
            for pull in world.repo.pulls:
                if pull.requested:
                    world.later()
                    pull.review(world.admin, state="APPROVED")
                    approvals += 1
            if all(pull.merged for pull in world.repo.pulls):
                break
        assert all(pull.merged for pull in world.repo.pulls)
        assert len(show(project, "main", "index.txt").split()) == 1 + count
        return len(launches.read_text().split()), approvals


def push_to_the_base(count):
    """The points and requests of the poll that notices it. Every other one is approved."""
    with scratch_world() as world:
        world.policy('merge = "squash"')
        me = world.machine()
        for n in range(count):
            issue = world.ready()
            pull = world.repo.open_pull(world.bot, head=f"hidratador/{issue}", files=[f"{n}.py"])
            me.finish(issue, "--pr", pull)
            pull.check("success")
            world.later(60)
            if n % 2:
                pull.review(world.admin, state="APPROVED")
        for _ in range(3):  # the last is the one that counts
            world.later(3600)
            me("poll")
            world.repo.push("main")
            world.repo.head_of("main").check("tests", "success")
            world.github.reset_log()
            me("poll", "--no-merge")
        log = [request for request in world.github.log if "/collaborators" not in request.path]
        return sum(request.points for request in log), len(log)


def show(project, commit, path):
    return subprocess.check_output(
        ["git", "show", f"{commit}:{path}"], cwd=project.remote, text=True
    )


def run_ci(project, troubles):
    project.world.repo.catch_up()
    for task, drawn in troubles.items():
        if (pull := project.pull(task)).state == "open" and not pull.commit.runs:
            red = "red CI" in drawn and "linted" not in show(
                project, pull.commit.sha, f"task{task}.py"
            )
            pull.check("failure" if red else "success", log="E501 line too long" * red)
    project.world.later()


def review(project, task, drawn):
    """Whether the board asked for the person. It must never ask for anything but a review."""
    asked, pull = project.me("task-show", task, "--history")["history"], project.pull(task)
    if not asked["needs_you"]:
        return False
    assert asked["action"].startswith("Review"), asked
    lacking = "review" in drawn and "limited" not in show(
        project, pull.commit.sha, f"task{task}.py"
    )
    said = ("Please add a limit", "CHANGES_REQUESTED") if lacking else ("", "APPROVED")
    pull.review(project.world.admin, *said)
    return True


def report(troubles, actions, launches):
    header("The task meets", "Tasks", "A person's actions", "Agent launches")
    groups = {}
    for task, drawn in sorted(troubles.items(), key=lambda pair: (len(pair[1]), pair[1])):
        kind = "a shared file, and perhaps more" if "shared file" in drawn else " and ".join(drawn)
        groups.setdefault(kind or "nothing", []).append(task)
    for kind, tasks in (groups | {"all": list(troubles)}).items():
        means = (sum(counts[task] for task in tasks) / len(tasks) for counts in (actions, launches))
        row(kind, len(tasks), *(f"{mean:.1f}" for mean in means))


if __name__ == "__main__":
    main()
