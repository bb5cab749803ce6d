"""What a task is owed next: the answer to its oldest intent, or what the rules demand by now."""

from typing import NamedTuple

from hidratador.core import revisions
from hidratador.core.command import Command, Via
from hidratador.core.errors import LedgerError, OnHold, Refusal
from hidratador.core.facts import Facts
from hidratador.core.family import held_ancestor
from hidratador.core.guards import earlier_rivals, ran_the_session, reserved, unheld
from hidratador.core.ids import BRANCH_PREFIX, cite
from hidratador.core.intents import ECHO_SECONDS
from hidratador.core.plan_rules import family_due, meant, merge_verb
from hidratador.core.pull_request import PullRequest
from hidratador.core.rules import TYPED, Move, Verb, decide, move_of, verb_towards
from hidratador.core.state import OPEN, READY, REVIEW, Record, State, Visit
from hidratador.core.task import Answered, Task, past_failure

MAX_REPEATS = 3
_LATEST_ARRIVAL = 120  # seconds: an intent that shows later than this counts as answered


class Step(NamedTuple):
    command: Command
    state: State
    passed: tuple[Command, ...] = ()  # intents that asked for nothing, answered along with it
    refusal: Refusal | None = None

    @property
    def verb(self) -> str:
        """As its record has it."""
        return Verb.REFUSE if self.refusal else self.command.verb

    @property
    def move(self) -> Move:
        return move_of(self.verb)


class NextStep(NamedTuple):
    step: Step | None = None
    passed: tuple[Command, ...] = ()
    waiting: bool = False  # something is owed as soon as a hold is lifted


class Forecast(NamedTuple):
    task: Task
    steps: list[Step]
    waiting: bool


def next_step(task: Task, facts: Facts) -> NextStep:
    if task.read_only and not _is_overruled(task):
        return NextStep(passed=tuple(i for i in task.intents if _is_superseded(task, i)))
    passed: list[Command] = []
    waiting = False
    for intent in task.intents:
        command = None if _is_superseded(task, intent) else _meaning(task, intent, facts)
        if command is None:
            passed.append(intent)
        elif _waits(task, move_of(command.verb)) and _held(task, facts):
            waiting = True
        else:
            command = _due(task, facts, intent.at) or meant(task, command)
            return NextStep(_answer(task, command, facts, tuple(passed)))
    if command := _due(task, facts, facts.now) or _stall(task, facts):
        return NextStep(_answer(task, command, facts, tuple(passed)))
    return NextStep(None, tuple(passed), waiting or task.retries_itself(facts.policy))


def forecast(task: Task, facts: Facts) -> Forecast:
    """The task as it will be once everything that it is owed is written."""
    steps = []
    while (owed := next_step(task, facts)).step:
        steps.append(owed.step)
        task = advanced(task, owed.step, facts.now)
    if due := revisions.causes(task, facts.policy, facts.now):
        task = task._replace(revision=due[0])
    if task.state.ancestors and task.status in OPEN and (above := held_ancestor(task, facts)):
        task = task._replace(held=True, held_by=above)
    return Forecast(task, steps, owed.waiting)


def advanced(task: Task, step: Step, now: int) -> Task:
    """The task after a step that is not written yet."""
    answered = {command.intent for command in (*step.passed, step.command)}
    move, session = step.move, step.state.session
    sessions = {known.id: known for known in (*task.sessions, session) if known}
    failure = step.state.failure if move.fails else None
    failed = [past_failure(failure, step.command.at, step.command.text)] if failure else []
    if task.pull_status and (step.state != task.state or move.holds is False):
        task = task._replace(last_activity=max(task.last_activity, step.command.at))
    return task._replace(
        announcers=task.announcers if step.state.status == task.status else (),
        failures=(*task.failures, *failed),
        record=task.record._replace(state=step.state, verb=step.verb),
        revision="",
        plan=step.command.plan or task.plan,
        tampered_by="",
        intents=tuple(intent for intent in task.intents if intent.intent not in answered),
        held=task.held if move.holds is None else move.holds,
        renewed=now if move.renews else task.renewed,
        sessions=tuple(sessions.values()),
    )


def successor(task: Task, step: Step, account: str, nonce: str, now: int) -> Record:
    """The record that makes a step final."""
    last, command = task.record, step.command
    fresh = [Answered(c.intent, c.at) for c in (*step.passed, command) if c.intent]
    unanswered = (intent.at for intent in advanced(task, step, now).intents)
    floor = max(last.floor, min([now - _LATEST_ARRIVAL, *unanswered]))
    left = {visit.station: visit.left for visit in last.recent if visit.left >= now - ECHO_SECONDS}
    if step.state.status != task.status:
        left[task.status] = 0
    attached = step.move.attaches
    return Record(
        issue=task.id,
        seq=last.seq + 1,
        nonce=nonce,
        verb=step.verb,
        actor=command.actor,
        state=step.state,
        floor=floor,
        answered=tuple(intent for intent, at in (*task.answered, *fresh) if at >= floor),
        writers=tuple(dict.fromkeys((*last.writers, account))),
        recent=tuple(Visit(*visit) for visit in left.items()),
        label=command.label if attached else "",
        priority=command.priority if attached else 0,
        extra=last.extra,
    )


def _is_superseded(task: Task, intent: Command) -> bool:
    """A tampered record had answered what came before it, though a closing stays a fact."""
    return intent.at <= task.tampered_at and intent.via != Via.ISSUE


def _is_overruled(task: Task) -> bool:
    """Whether an operator has given a command since the task's record was tampered."""
    later = (intent for intent in task.intents if intent.at > task.tampered_at)
    commanded = any(i.via in (Via.COMMENT, Via.LABEL) or i.verb == Verb.COMPLETE for i in later)
    return bool(task.tampered_by) and not task.newer_format and commanded


def _answer(task: Task, command: Command, facts: Facts, passed: tuple[Command, ...]) -> Step:
    try:
        return Step(command, decide(task, command, facts), passed)
    except LedgerError:
        raise
    except Refusal as refusal:
        return Step(command, task.state, passed, refusal)


def _meaning(task: Task, intent: Command, facts: Facts) -> Command | None:
    """The command that an intent amounts to as the task stands now, if any."""
    session = task.state.session
    match intent.via:
        case Via.COMMENT if intent.verb == Verb.ANSWER:
            pull = facts.pull(task.state.pull) if task.state.pull else None
            rejected = pull and pull.closed and _is_rejected_with(task, pull)
            return intent if task.awaits_word and not rejected else None
        case Via.COMMENT:
            return _typed(intent)
        case Via.LABEL if intent.text != task.status:
            verb = verb_towards(intent.text, task.status)
            return intent._replace(verb=verb, text="", label=intent.text)
        case Via.ASSIGNMENT if intent.verb == Verb.START:
            return intent if task.status == READY and not task.is_split else None
        case Via.ASSIGNMENT if task.active and not task.active.lease:
            return intent if task.active.owner.lower() == intent.owner.lower() else None
        case Via.ISSUE if task.status in move_of(intent.verb).sources:
            own_agent = session and session.lease and ran_the_session(task, intent.actor, facts)
            if intent.verb == Verb.COMPLETE and own_agent:
                return intent._replace(verb=Verb.SELF_CLOSE)
            return intent
    return None


def _typed(intent: Command) -> Command:
    """Its `label` is the word after `/task`."""
    verb = intent.label or Verb.HELP
    if verb not in TYPED:
        return intent._replace(verb=Verb.UNKNOWN)
    if TYPED[verb].typed_evidence:
        return intent._replace(verb=verb, label="", text="", evidence=intent.text)
    return intent._replace(verb=verb, label="")


def _due(task: Task, facts: Facts, now: int) -> Command | None:
    """What the rules demand at a given time, with nobody asking."""

    def rule(verb: Verb, text: str = "", category: str = "", at: int = 0) -> Command:
        # Its time comes from the thread, so that every ledger foresees the same failure.
        at = at or max(task.renewed, task.record_at)
        return Command(verb, at=at, via=Via.RULE, text=text, category=category)

    pull = facts.pull(task.state.pull) if task.state.pull else None
    if pull and pull.merged and task.status in OPEN:
        return rule(merge_verb(task, pull))
    if task.closed:
        return None
    if command := family_due(task, facts):
        return command
    if rivals := earlier_rivals(task, facts):
        return rule(Verb.WITHDRAW, reserved(rivals).message[:1000])
    if task.status == READY and not (task.vetted or task.is_split):
        return rule(Verb.VOID)
    if session := task.active:
        if task.is_spent(facts.policy):
            return rule(Verb.FAIL, category="budget")
        if session.repeats >= MAX_REPEATS:
            return rule(Verb.FAIL, category="no_progress")
        if task.expires is not None and now > task.expires:
            return rule(Verb.FAIL, category="lease_expired", at=task.expires)
    if pull and 0 < pull.closed <= now and _is_rejected_with(task, pull):
        why = f"Pull request {cite(pull.id)} was closed unmerged."
        return rule(Verb.REJECT, why, "rejected", pull.closed)
    if now == facts.now and task.retries_itself(facts.policy) and not _held(task, facts):
        return rule(Verb.RETRY, "The policy retries this kind of failure once.")
    return None


def _is_rejected_with(task: Task, pull: PullRequest) -> bool:
    """Whether the task rests on its pull request: in review, or in an agent's revision of it."""
    session = task.state.session
    revising = session and session.head and session.lease and pull.branch == BRANCH_PREFIX + task.id
    return task.status == REVIEW or bool(revising and (task.active or task.awaits_word))


def _stall(task: Task, facts: Facts) -> Command | None:
    """Only once every intent is answered, since a person's command starts the count again."""
    if why := revisions.stall(task, facts.policy, facts.now):
        return Command(Verb.STALL, "", task.record_at, Via.RULE, text=why, category="no_progress")
    return None


def _waits(task: Task, move: Move) -> bool:
    return move.awaits_resume and task.status in move.sources


def _held(task: Task, facts: Facts) -> bool:
    try:
        unheld(task, Command(), facts)
    except OnHold:
        return True
    return False
