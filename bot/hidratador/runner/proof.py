"""What is known of a commit that has passed inspection and verification."""

from typing import NamedTuple

from hidratador.runner.agents.launch import Launch
from hidratador.runner.verification.comparison import CommitChange, TestsComparison


class SecondReading(NamedTuple):
    """What came of the policy's `reviewer`."""

    agent: str
    summary: str = ""
    objects: bool = False
    missing: str = ""  # why it did not review the work, if it did not


class Proof(NamedTuple):
    change: CommitChange
    launch: Launch | None  # the one whose report speaks of this commit
    verify_seconds: float = 0
    comparison: TestsComparison | None = None  # None with no verify commands
    review: SecondReading | None = None
