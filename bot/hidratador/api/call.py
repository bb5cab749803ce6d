"""What every method of a board shares: its beginning, and the keys of every result."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypeVar

from hidratador.api.backend import Backend
from hidratador.api.results import Result, WriteInfo, plain
from hidratador.core.clock import stamp
from hidratador.core.codec import JSON
from hidratador.core.errors import Interrupted, Refusal, ValidationError

if TYPE_CHECKING:
    from hidratador.core.writes import Write
    from hidratador.trackers.protocol import WriteResult


class Methods:
    """The base of each group of a board's methods."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @property
    def name(self) -> str:
        """OWNER/NAME, or "local"."""
        return self._backend.locate()

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


B = TypeVar("B", bound=Methods)
P = ParamSpec("P")
R = TypeVar("R", bound=Result)


def command(
    writes: bool = False,
) -> Callable[[Callable[Concatenate[B, P], R]], Callable[Concatenate[B, P], R]]:
    """Makes a method a command. Its result, or its refusal, says what this call wrote."""

    def declare(method: Callable[Concatenate[B, P], R]) -> Callable[Concatenate[B, P], R]:
        name = method.__name__.replace("_", "-")

        @wraps(method)
        def call(board: B, /, *arguments: P.args, **options: P.kwargs) -> R:
            backend = board._backend
            _begin(backend, name, writes)
            try:
                result = method(board, *arguments, **options)
            except (Refusal, KeyboardInterrupt) as error:
                known = error if isinstance(error, Refusal | Interrupted) else Interrupted()
                if backend.opened_engine:
                    known.details = plain(_with_writes(backend, known.details, writes))
                if known is error:
                    raise
                raise known from None
            keys = _with_writes(backend, vars(result) | _freshness(backend), writes)
            result.__dict__ = {"ok": True, "command": name} | keys
            return result

        return call

    return declare


def _begin(backend: Backend, name: str, writes: bool) -> None:
    if backend.closed:
        raise ValidationError("this board is closed", "Open it again with open_board.")
    if engine := backend.opened_engine:
        engine.writes.clear()
        engine.warnings.clear()
    if backend.opened_mirror:
        backend.opened_mirror.reload()
    if writes and backend.offline:
        raise ValidationError(f"{name} needs GitHub", "Run it without --offline.")


def _freshness(backend: Backend) -> JSON:
    mirror, keys = backend.opened_mirror, dict[str, object]()
    if mirror and mirror.repo:
        if backend.offline:
            keys["synced_at"] = stamp(mirror.now)
        if mirror.has_estimates():
            keys["permissions_estimated"] = True
    return keys


def _with_writes(backend: Backend, own: JSON, writes: bool) -> JSON:
    engine = backend.opened_engine
    keys: JSON = {"board": backend.locate()} | own
    if writes:
        keys.setdefault("applied", backend.applies)
        sent = engine.writes if engine else []
        keys.setdefault("writes", [_write_info(backend, *pair) for pair in sent])
    if engine and engine.warnings:
        keys["warnings"] = [*keys.get("warnings", ()), *engine.warnings]
    return keys


def _write_info(backend: Backend, write: "Write", sent: "WriteResult") -> WriteInfo:
    made = sent.id if write.op in ("create_issue", "open_pull") else ""
    facts = {
        "label": write.label,
        "title": write.title,
        "body": write.body if sent.outcome == "dry" else None,
        "url": sent.url,
        "outcome": "unknown" if sent.outcome == "unknown" else None,
    }
    known = {name: fact for name, fact in facts.items() if fact}
    return WriteInfo(op=write.op, issue=backend.issue_key(write.issue or made), **known)
