"""Run many coding agents, and people, on one GitHub repository. Start with `open_board`."""

from hidratador.api.board import Board, open_board
from hidratador.core.errors import (
    AdapterError,
    BudgetExceeded,
    Conflict,
    Interrupted,
    LeaseExpired,
    NotFound,
    Refusal,
    ValidationError,
)

__all__ = [
    "AdapterError",
    "Board",
    "BudgetExceeded",
    "Conflict",
    "Interrupted",
    "LeaseExpired",
    "NotFound",
    "Refusal",
    "ValidationError",
    "open_board",
]
