"""Runs the installed workflows under `act`, against the fake GitHub, from a label to a merge.

    unshare --net sh -c 'ip link set lo up && uv run --offline python tests/under_act.py'

With --no-ci, the repository has no checks, whose end would start the work workflow.

It needs `act` on PATH, bubblewrap, and the wheels of uv.lock in uv's cache. `act` calls home, so
this refuses to run with any network but the loopback.

The workflows, the Action and the sandbox are real. Stood in for are the agent, npm, sudo, the
actions that fetch a checkout, Python and uv, and GitHub's turning of changes into events.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections import deque
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from hidratador.core.policy import POLICY_PATH, WORK_WORKFLOW_PATH, WORKFLOW_PATH
from support import ROOT
from support.liveness import notifications
from support.project import Project, executable
from support.record import only_loopback
from support.shell import git
from support.world import REPO, open_world, said, stations

ACTION = f"acme/hidratador@{'a' * 40}"
MOST_EVENTS = 80  # after one deed of a person's; more means that the workflows start each other
POLICY = """format = 2
merge = "squash"
trusted_bots = ["github-actions[bot]", "worker[bot]"]
[run]
verify = ["git describe --tags"]
"""
AGENT = """[ "$1" = --version ] && exec echo 'a stand-in'
[ "$ANTHROPIC_API_KEY" = the-real-key ] && exit 1
case $(cat) in
  *"Why this name"*) summary='The load balancer asks for it.' ;;
  *"no credit"*) echo '{"type":"result","subtype":"success","is_error":true,
    "result":"Credit balance is too low"}' | tr -d '\\n'; echo; exit 1 ;;
  *) summary='Added it.'; date >"work-$HIDRATADOR_TASK" ;;
esac
echo '{"type":"result","subtype":"success","total_cost_usd":0.01,"usage":{"output_tokens":9},
  "structured_output":{"outcome":"done","summary":"'"$summary"'","evidence":"Read it"}}' |
  tr -d '\\n'; echo
"""


def stand_in_action(folder, script, inputs=(), outputs=()):
    step = {"id": "it", "shell": "bash", "run": script}
    definition = {
        "name": folder.name,
        "description": "A stand-in",
        "inputs": {name: {"description": name} for name in inputs},
        "outputs": {name: {"value": f"${{{{ steps.it.outputs.{name} }}}}"} for name in outputs},
        "runs": {"using": "composite", "steps": [step]},
    }
    folder.mkdir(parents=True)
    (folder / "action.yml").write_text(json.dumps(definition))
    return folder


class Actions:
    """Turns what happens on the fake into events, and runs the workflows that they start."""

    def __init__(self, world, project, app, key, has_ci):
        self.world, self.project, self.seen, self.queue = world, project, set(), deque()
        self.folder, self.jobs = world.folder / "act", 0
        self.has_ci = has_ci
        self.clone = project.clone()
        self.flags = [
            *("-P", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"),
            *("--no-cache-server", "--cache-server-addr", "127.0.0.1", "--no-skip-checkout"),
            *("--artifact-server-addr", "127.0.0.1", "--github-instance", "127.0.0.1:9"),
            *("--env", f"GITHUB_API_URL={world.github.url}", "--env", f"GITHUB_REPOSITORY={REPO}"),
            *("--env", "UV_OFFLINE=1", "--env", "HIDRATADOR_SETTLE=0.2"),
            *("--env", f"UV_CACHE_DIR={subprocess.getoutput('uv cache dir')}"),
            *("-s", f"GITHUB_TOKEN={world.bot.token}", "-s", f"HIDRATADOR_APP_ID={app.id}"),
            *("-s", f"HIDRATADOR_APP_PRIVATE_KEY={key}", "-s", "ANTHROPIC_API_KEY=the-real-key"),
            *(f"--local-repository={name}={path}" for name, path in self._actions().items()),
        ]
        tools = self.folder / "bin"
        executable(tools / "sudo", "exit 1")
        executable(tools / "npm", f"cp {executable(self.folder / 'agent', AGENT)} {tools}/claude")
        self.env = {"PATH": f"{tools}:{os.environ['PATH']}", "HOME": str(self.folder / "home")}
        self.env |= {"ACT_DISABLE_VERSION_CHECK": "1", "LANG": "C.UTF-8"}
        (self.folder / "home").mkdir()

    def _actions(self):
        ours = self.folder / "hidratador"
        for name in ("bot", "templates"):
            shutil.copytree(ROOT / name, ours / name)
        for name in ("action.yml", "pyproject.toml", "uv.lock", "README.md"):
            shutil.copy(ROOT / name, ours)
        uv = subprocess.getoutput("uv run --no-project --quiet sh -c 'echo $UV'")
        depth = "${{ inputs.fetch-depth != '0' && '--depth 1 --no-tags' || '' }}"
        stand_ins = {
            "checkout": (f"git clone -q {depth} {self.project.remote.as_uri()} .", ["fetch-depth"]),
            "setup-python": (
                f"echo python-path={os.path.realpath(sys.executable)} >>$GITHUB_OUTPUT",
                [],
                ["python-path"],
            ),
            "setup-uv": (f"echo uv-path={uv} >>$GITHUB_OUTPUT", [], ["uv-path"]),
            "upload-artifact": ("true",),
        }
        text = (ROOT / "action.yml").read_text() + (self.clone / WORK_WORKFLOW_PATH).read_text()
        used = set(re.findall(r"uses: (\S+/(\S+)@\w+)", text)) - {(ACTION, "hidratador")}
        found = {use: stand_in_action(self.folder / name, *stand_ins[name]) for use, name in used}
        return found | {ACTION: ours}

    def settle(self, *events):
        """Until nothing is left to start."""
        self.queue += events
        for _ in range(MOST_EVENTS):
            self._notice()
            if not self.queue:
                return
            self._deliver(*self.queue.popleft())
        raise AssertionError("the workflows never come to rest")

    def _notice(self):
        """What the Actions token does starts no workflow."""
        repo = self.world.repo
        repo.catch_up()
        for page in repo.issues.values():
            for item in (*page.timeline, *getattr(page, "reviews", ())):
                sender = getattr(item, "actor", None) or item.author
                if item.id not in self.seen and sender is not self.world.bot:
                    self.queue += self._events(page, item, sender)
                self.seen.add(item.id)
        heads = {pull.head: pull.commit for pull in repo.pulls if pull.state == "open"}
        for branch, commit in (heads | {"main": repo.head_of("main")}).items():
            if self.has_ci and not commit.jobs:
                commit.check("tests", "success")
                event = "push" if branch == "main" else "pull_request"
                self.queue.append(self._ended("CI", event, branch, "success", {"type": "Bot"}))

    def _events(self, page, item, sender):
        is_pull = page.kind == "PullRequest"
        subject = {"number": page.number, "body": page.body, "user": user(page.author)}
        subject |= {"labels": [{"name": name} for name in page.labels]}
        subject["author_association"] = self.world.repo.association(page.author)
        payload = {"sender": user(sender), "issue": subject}
        if item.kind == "IssueComment":
            subject |= {"pull_request": {"url": page.url}} if is_pull else {}
            association = self.world.repo.association(sender)
            payload["comment"] = {"body": item.body, "author_association": association}
            return [("issue_comment", payload | {"action": "created"})]
        if is_pull:
            head = {"head": {"ref": page.head, "repo": {"full_name": REPO}}}
            payload["pull_request"] = payload.pop("issue") | head
        if item.kind == "PullRequestReview":
            return [("pull_request_review", payload | {"action": "submitted"})]
        if (action := item.kind.removesuffix("Event").lower()) in ("labeled", "unlabeled"):
            payload["label"] = {"name": item.detail}
        elif action != "closed":
            return []
        return [("pull_request" if is_pull else "issues", payload | {"action": action})]

    def _ended(self, workflow, event, branch, conclusion, actor):
        run = {"name": workflow, "event": event, "head_branch": branch, "conclusion": conclusion}
        run |= {"head_repository": {"full_name": REPO}, "actor": actor}
        return "workflow_run", {"action": "completed", "workflow_run": run}

    def _deliver(self, name, payload):
        for_work = name in ("workflow_run", "schedule", "workflow_dispatch")
        jobs = self._act(WORK_WORKFLOW_PATH if for_work else WORKFLOW_PATH, name, payload)
        if not for_work:
            branch = payload.get("pull_request", {}).get("head", {}).get("ref", "main")
            conclusion = "success" if jobs else "skipped"
            self.queue.append(
                self._ended("Hidratador", name, branch, conclusion, payload["sender"])
            )
        if jobs:
            cause = payload.get("workflow_run", {}).get("name") or payload.get("action", "")
            print(f"  {name} {cause}: {', '.join(jobs)}", flush=True)

    def gate(self, pull):
        """Whether the example gate passes in a merge queue."""
        text = (ROOT / "docs/examples/gate.yml").read_text()
        (file := self.folder / "gate.yml").write_text(
            text.replace("OWNER/hidratador@COMMIT", ACTION)
        )
        ref = f"refs/heads/gh-readonly-queue/main/pr-{pull}-{pull.commit.sha}"
        payload = {"action": "checks_requested", "merge_group": {"head_ref": ref}}
        return self._act(file, "merge_group", payload) == ["Gate"]

    def _act(self, workflow, name, payload):
        """The jobs that got a runner."""
        repository = {"full_name": REPO, "default_branch": "main", "private": False}
        (event := self.folder / "event.json").write_text(
            json.dumps(payload | {"repository": repository})
        )
        command = ["act", name, "-e", event, "-W", workflow, *self.flags]
        done = subprocess.run(command, cwd=self.clone, env=self.env, capture_output=True, text=True)
        self.world.github.raise_errors()
        # Unlike GitHub, act reads the matrix of a job even if the job that it needs was skipped.
        skipped = not done.stdout.strip() and "Error while evaluating matrix" in done.stderr
        assert done.returncode == 0 or skipped, done.stdout[-8000:] + done.stderr
        jobs = re.findall(r"(?m)^\[.*/(.*?) *\].*Job succeeded", done.stdout)
        self.jobs += len(jobs)
        return jobs


def user(account):
    return {"login": account.login, "type": account.kind}


def install(world, has_ci):
    app, key = world.github.app("worker"), rsa.generate_private_key(65537, 2048)
    app.app_key = key.public_key()
    world.repo.grant(app, "write")
    project = Project(world, {POLICY_PATH: POLICY})
    world.policy(POLICY)
    git(project.remote, "tag", "v1.0", "main")
    project.commit({"README.md": "An API, since the tag\n"})
    command = ("setup", "install", "--action", ACTION, "--agent", "claude", "--runners", 2)
    world.machine(world.admin).apply(*command, cwd=project.clone())
    formats = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    pem = key.private_bytes(*formats, serialization.NoEncryption()).decode()
    world.github.clock.advance(time.time() - world.github.clock.exact())
    world.github.clock.run()
    return Actions(world, project, app, pem, has_ci)


def story(world, actions):
    ada, project = world.admin, actions.project

    print("Two issues are labelled ready.")
    first, second = world.ready(), world.ready()
    actions.settle()
    pulls = [project.pull(first), project.pull(second)]
    assert all(pull.requested == [ada] and "**Verified**" in pull.body for pull in pulls)
    assert "worker[bot]@users.noreply." in git(project.remote, "log", "-1", pulls[0].head)

    print("A plain comment is made on the first pull request.")
    comment = pulls[0].comment(ada, "Why this name?")
    world.later(30)  # the runner waits out the rest of the quiet minute
    actions.settle()
    assert comment.reactions and "The load balancer asks" in said(pulls[0])

    print("The gate passes, and both are approved.")
    assert actions.gate(pulls[0])
    for pull in pulls:
        pull.review(ada, state="APPROVED")
        world.later()
    actions.settle()
    assert [stations(first), stations(second)] == [["station:done"]] * 2
    assert all(pull.merged and len(pull.reviews) == 1 for pull in pulls)
    assert {"work-1", "work-2"} <= set(
        git(project.remote, "ls-tree", "--name-only", "main").split()
    )

    print("The model has no credit for the next two tasks, and an hour passes.")
    tasks = [world.ready(objective="There is no credit for this.") for _ in range(2)]
    actions.settle()
    comments = [len(task.comments) for task in tasks]
    world.later(3600)
    actions.settle(("schedule", {}))
    assert sum(len(notifications(task, ada)) for task in tasks) == 1
    assert [len(task.comments) for task in tasks] == comments
    print(f"All is as it should be, after {actions.jobs} jobs.")


def main():
    if not only_loopback():
        sys.exit("act calls home: run this in a network namespace of its own")
    with TemporaryDirectory() as folder, open_world(Path(folder)) as world:
        story(world, install(world, has_ci="--no-ci" not in sys.argv))


if __name__ == "__main__":
    main()
