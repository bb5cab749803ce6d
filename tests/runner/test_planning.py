"""An agent that plans, and one that does only a part."""

from support.planning import GOAL, SUMMARY
from support.project import Project, ending, needs_bubblewrap, reports
from support.shell import git
from support.world import said, stations

LEFT = "The page is still to do."
STORE = {"title": "Store for @tia", "objective": "Build the store.", "scope": ["src/db/"]}


def plans(*tasks):
    return f"{reports('plan', SUMMARY, '', tasks=list(tasks))}; exit"


def test_a_flawed_plan_goes_back_and_the_fixed_one_is_posted_without_the_changes(world):
    project, task = Project(world), world.ready(objective=GOAL, scope="src")
    flawed, fixed = plans(STORE | {"scope": "deploy"}), plans(STORE)
    ran = project.run(task, f"echo SCRIBBLE >a.txt; {flawed}", fixed)
    assert ran["ok"] and ending(ran) == "plan" and "accept" in ran["needs_you"][0]["action"]
    first, second = project.prompts
    assert "one sitting" in first and "deploy is not within src" in second
    assert "Build the store." in second  # a new launch remembers nothing
    assert "1. Store for @ tia\nScope: src/db\n" in said(task) and not project.holds("SCRIBBLE")


def test_a_launch_that_is_only_to_plan_submits_no_work(world):
    project, task = Project(world), world.ready()
    task.comment(world.admin, "/task plan")
    ran = project.run(
        task, 'echo "UNASKED $HIDRATADOR_ROLE" | tee a.txt >&2', flags=("--repairs", 1)
    )
    assert ending(ran) == "unverified" and "asked for a plan" in project.prompts[1]
    assert not project.holds("UNASKED") and project.pull(task) is None


@needs_bubblewrap
def test_a_planner_cannot_write_to_a_plain_folder(world):
    me = world.local()
    (folder := me.home / "shop").mkdir()
    (folder / "notes").write_text("Mine")
    me.env["HIDRATADOR_UNCONFINED"] = ""
    me("task-add", "BIG", "--objective", GOAL), me("decide", "BIG", "plan", "--reason", "First")
    script = f'echo Spoilt >notes; grep Mine notes && [ "$HIDRATADOR_ROLE" = plan ] && {plans()}'
    assert ending(me("run", "BIG", "--", "sh", "-c", script, cwd=folder)) == "plan"


def test_a_part_closes_nothing_through_a_revision_and_then_the_task_goes_on(world):
    project, task = Project(world), world.ready()
    work = f"touch a.py; git add a.py; git commit -qm 'Fixes #{task}'"
    pull = project.deliver(task, f"{work}; {reports(remaining=f'{LEFT} Closes #{task}')}; exit")
    task.comment(world.admin, "/task revise Rename it.")
    project.deliver(task, plans(STORE), "touch b.py")
    assert "it has an open pull request" in project.prompts[1]
    assert f"Part of #{task} ·" in pull.body and LEFT in pull.body and pull.closes == []
    assert f"Fixes issue #{task}" in git(project.remote, "log", f"hidratador/{task}")

    pull.merge(world.admin)
    project.me.apply("poll")
    assert stations(task) == ["station:ready"] and LEFT in said(task)


def test_a_revision_keeps_a_persons_part_of(world):
    project, task = Project(world), world.ready()
    pull = project.deliver(task, "touch a.py")
    pull.edit(world.admin, pull.body.replace("Closes #", "Part of #"))
    task.comment(world.admin, "/task revise Rename it.")
    project.deliver(task, "touch b.py")
    assert "Closes" not in pull.body
