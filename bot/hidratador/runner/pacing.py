"""When a loop has to wait or to stop, after trouble that reaches beyond one task."""

import math
import time
from collections.abc import Callable, Sequence

from hidratador import clock
from hidratador.core.clock import stamp
from hidratador.core.errors import AdapterError, Refusal
from hidratador.core.policy import Policy
from hidratador.core.rules import Verb
from hidratador.runner.context import Context
from hidratador.runner.endings import BASE_FAILURES, Ending
from hidratador.runner.result import AttemptResult
from hidratador.runner.workspace.git import GitError, branch_of

# Together they outlast a five-hour usage window.
OUTAGE_PAUSES = (60, 120, 300, 600, 1200, 1800, 3600, 3600, 3600, 3600, 3600)
# Each try after one of these costs a task, and perhaps an agent's work.
FAULT_PAUSES = (300, 1800, 3600, 3 * 3600, 6 * 3600)
LONGEST_WAIT, CLOCK_SKEW = 6 * 3600, 5  # seconds, for a limit that says when it ends
MAX_ALIKE = 5  # so many equal failures in a row are the agent's fault, not the tasks'


class Pacing:
    """Its methods raise the refusal that ends a loop. Under `--watch` they pause instead."""

    def __init__(self, context: Context, say: Callable[[str], None]) -> None:
        self._context, self._options, self._say = context, context.options, say
        self.resume_at = 0.0
        self.base_failure: Refusal | None = None  # ends the loop once all other work is done
        self._outages = self._faults = 0  # in a row
        self._awaits_push = False
        self._policy: Policy | None = None
        limit = self._options.max_time if self._options.loops else None
        self._ends_at = clock.now() + (limit or math.inf)

    @property
    def is_over(self) -> bool:
        """Whether `--max-time` lets no other attempt begin."""
        return clock.now() >= self._ends_at

    def is_paused(self) -> bool:
        if self._awaits_push and clock.now() >= self.resume_at:
            self._awaits_push = not self._can_push()
            if self._awaits_push:
                self.resume_at = clock.end_of_pause(self._options.poll_interval)
        return clock.now() < self.resume_at

    def see_policy(self, policy: Policy) -> None:
        """A new one may have put a fault right."""
        if self._faults and self._policy not in (None, policy):
            self.resume_at = 0.0
        self._policy = policy

    def after(self, results: Sequence[AttemptResult]) -> None:
        """Takes in the last of the run's results."""
        result, ending = results[-1], results[-1].ending
        assert ending  # only a result that is read back from its thread may have none
        self._check_prices(result)
        if ending.transient:
            refusal = _stopped(ending.meaning, "Run it again later.")
            self.wait_out(ending.meaning, refusal, result.resets_at)
            return
        self._outages = 0
        agents_fault = ending.verb == Verb.FAIL and ending.category == "tool"
        alike = sum(recent.ending == ending for recent in results[-MAX_ALIKE:])
        if ending in BASE_FAILURES and self._context.checkout:  # other bases go on
            self.base_failure = None if self._options.watch else _stopped(ending.meaning)
        elif result.halts_loop:
            self.fault(ending.meaning, _stopped(ending.meaning), ending == Ending.PUSH_FAILED)
        elif agents_fault and alike == MAX_ALIKE:
            cause = f"{ending.meaning}, {MAX_ALIKE} times in a row"
            self.fault(cause, _stopped(cause))
        elif not self.is_paused():
            self._faults = 0

    def wait_out(self, cause: str, refusal: Refusal, until: int | None = None) -> None:
        """For what passes by itself. A loop ends if it has waited long enough already."""
        if clock.now() < self.resume_at:
            return  # another job met the same trouble
        if self._options.max_time and not self._options.watch:  # a hosted runner is billed asleep
            self._ends_at = 0.0
            self._say(f"Stopping: {cause}.")
            return
        asked = max((until or 0) - time.time(), 0)
        if not self._options.watch and (
            self._outages >= len(OUTAGE_PAUSES) or asked > LONGEST_WAIT
        ):
            if asked:
                refusal.details["retry_at"] = stamp(until)
            raise refusal
        usual = OUTAGE_PAUSES[min(self._outages, len(OUTAGE_PAUSES) - 1)]
        self._outages += 1
        self._pause(asked + CLOCK_SKEW if asked else usual, cause)

    def fault(self, cause: str, refusal: Refusal, pushing: bool = False) -> None:
        """For what a person has to put right."""
        if not self._options.watch:
            raise refusal
        if self.is_paused():
            return
        if pushing and not self._can_push():  # asking git again is free, so no task pays for it
            self._awaits_push = True
            self._say("Waiting until git can push. Polling and merging go on.")
            return
        self._faults += 1
        self._pause(FAULT_PAUSES[min(self._faults, len(FAULT_PAUSES)) - 1], cause)

    def _check_prices(self, result: AttemptResult) -> None:
        own_bound = "" if self._options.max_cost is None else "--max-cost"
        if not (result.spend.unpriced and (cap := result.cap or own_bound)):
            return
        cause = f"{cap} cannot hold: tokens were spent at no known price"
        if own_bound or not self._options.watch:
            hint = f"Have the agent report its `cost`, use a listed model, or drop {cap}."
            raise _stopped(cause, hint)
        self._faults, self.resume_at = self._faults + 1, math.inf
        self._say(f"Waiting for the policy to change: {cause}.")

    def _pause(self, seconds: float, cause: str) -> None:
        self.resume_at = clock.end_of_pause(seconds)
        self._say(f"Waiting {math.ceil(seconds / 60)} min: {cause}.")

    def _can_push(self) -> bool:
        checkout = self._context.checkout
        if checkout is None or checkout.repository is None:
            return True
        trial = f"HEAD:refs/heads/{branch_of('trial')}"
        try:
            checkout.on_remote("push", "--dry-run", "--no-verify", str(checkout.remote), trial)
        except GitError:
            return False
        return True


def _stopped(cause: str, hint: str = "Put that right, then run it again.") -> AdapterError:
    return AdapterError(f"the loop stopped because {cause}", hint)
