"""What a merged pull request costs people and agents, with red CI, reviews and conflicts.

Usage: python benchmarks/backlog.py    (SEED draws another backlog)

Each round, the real runner works until nothing is due, CI runs, a person looks at each pull
request that the board asks them to, and a poll merges. The agent is a script that mends what its
prompt tells it of, and nothing else.
"""

import subprocess
from collections import Counter

from bench import RANDOM, header, row, scratch_world
from support.project import Project, reports

TASKS, MOST_ROUNDS = 30, 40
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
    with scratch_world() as world:
        project = Project(world, {"index.txt": "files\n"}, top='merge = "squash"')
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
