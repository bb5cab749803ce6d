"""A task with a plan, as a worker's session posts it. It costs no agent and no git."""

from hidratador.core.command import Command
from hidratador.core.plans import AgentPlan, PlannedTask
from hidratador.core.rules import Verb
from hidratador.core.spend import Spend
from hidratador.operations import sessions

GOAL = "Export every order as a spreadsheet."
SUMMARY = "Storage comes first, since the rest reads from it."


def step(name, **more):
    return PlannedTask(f"Step {name}", f"Build the {name} layer.")._replace(**more)


STORE, ROUTE = step("store"), step("route", after=(1,))


def propose(machine, task, *tasks, summary=SUMMARY, spend=None):
    session, plan = machine.start(task), AgentPlan(summary, tasks)
    command = Command(Verb.PROPOSE, text=summary, session=session, plan=plan)
    with machine.board(apply=True) as board:
        sessions.report(board._backend.engine, command._replace(spend=spend or Spend()))
    machine.world.later()


class Planned:
    """Unless a machine is named, it is the one that posted the plan."""

    def __init__(self, world, *tasks, issue=None, spend=None, **sections):
        self.world, self.machine = world, world.machine()
        self.issue = issue or world.ready(title="Order export", objective=GOAL, **sections)
        self.id = str(self.issue)
        propose(self.machine, self.issue, *tasks or (STORE, ROUTE), spend=spend)
        self.comment = self.issue.comments[-1]

    def say(self, text, by=None):
        self.issue.comment(by or self.world.admin, text)
        self.world.later()

    def poll(self, *options, machine=None):
        result = (machine or self.machine).apply("poll", *options)
        self.world.later()
        return result

    def accept(self, by=None, machine=None):
        """Gives the sub-tasks' issues."""
        self.say("/task accept", by)
        self.poll(machine=machine)
        return list(self.issue.parts)

    def task(self, issue=None):
        return self.machine("task-show", issue or self.issue, "--history")

    def offered(self):
        return [task["title"] for task in self.machine("next", "--limit", 20)["tasks"]]

    def packet(self, issue=None):
        return self.machine("pack", issue or self.issue)["text"]
