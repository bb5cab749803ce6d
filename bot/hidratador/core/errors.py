"""Every way in which a command is refused."""


class Refusal(Exception):
    """`hint` says how to recover; `details` become further keys of the JSON refusal."""

    kind = "ValidationError"
    exit_code = 2

    def __init__(self, message: str, hint: str = "", **details: object) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.details = details


class ValidationError(Refusal):
    kind = "ValidationError"


class BadPolicy(ValidationError):
    """The board's policy, or one of its templates, cannot be used until somebody corrects it."""


class LedgerError(ValidationError):
    """This machine's ledger failed, which is no verdict on any task."""


class Conflict(Refusal):
    kind = "Conflict"


class NotFound(Refusal):
    kind = "NotFound"


class BudgetExceeded(Refusal):
    kind = "BudgetExceeded"


class DailyCapReached(BudgetExceeded):
    """It is the board's, and no task's fault."""


class LeaseExpired(Refusal):
    kind = "LeaseExpired"


class OnHold(Conflict):
    """The task or the whole board is on hold."""


class AdapterError(Refusal):
    """GitHub, an agent, Docker or a dashboard failed or was unreachable."""

    kind = "adapter"
    exit_code = 3


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with what had been done by then. It is no Refusal, so no handler swallows it."""

    def __init__(self, **details: object) -> None:
        super().__init__()
        self.details = details


def nearest(word: str, choices: "list[str] | tuple[str, ...]", cutoff: float = 0.0) -> str:
    """The choice most like a mistyped word, or "" if none is as near as `cutoff`."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word[:100].lower(), choices, 1, cutoff)), "")
