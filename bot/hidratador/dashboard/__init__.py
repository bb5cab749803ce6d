"""The board as a read-only page: served on this machine, or written as one file."""

import os
import re
import time
from collections.abc import Callable
from typing import NoReturn

from hidratador.api.board import Board
from hidratador.api.monitor import Monitor
from hidratador.core.codec import JSON
from hidratador.core.errors import Interrupted, ValidationError
from hidratador.dashboard.page import Pages
from hidratador.dashboard.server import Server


def serve(
    board: Board, port: int, interval: float, on_cycle: Callable[[Monitor, str], None]
) -> NoReturn:
    """Until Ctrl-C. After each sync, `on_cycle` gets the page's address."""
    with Server(port) as server:
        try:
            monitor = board.monitor(interval)
            monitor.cycle()
            monitor.read_finished()
            with server.serving(Pages(monitor, board.templates(), live=True)):
                while True:
                    on_cycle(monitor, server.url_with_key)
                    time.sleep(monitor.pause)
                    monitor.cycle()
                    monitor.read_finished()  # in case GitHub was out of reach at the start
        except KeyboardInterrupt:
            raise Interrupted(board=board.name, url=server.url) from None


def export(board: Board, path: str, interval: float) -> JSON:
    monitor, path = board.monitor(interval), os.path.abspath(os.path.expanduser(path))
    monitor.sync()
    monitor.read_finished()
    page = Pages(monitor, board.templates(), live=False).page().html.encode()
    try:
        _check_replaceable(path, monitor.db)
        with open(path, "wb") as file:
            file.write(page)
    except OSError as error:
        raise ValidationError(f"cannot write {path}: {error.strerror}", "Check the path.") from None
    counts = monitor.overview(with_cards=False).counts
    return {"board": board.name, "path": path, "bytes": len(page), "tasks_by_status": counts}


def _check_replaceable(path: str, ledger: str) -> None:
    """Only an earlier export may be written over."""
    hint = "Name a new .html file, or an earlier export."
    if re.fullmatch(rf"{re.escape(os.path.realpath(ledger))}(-\w+)?", os.path.realpath(path)):
        raise ValidationError(f"{path} is the ledger itself", hint)
    if os.path.isfile(path):
        with open(path, "rb") as file:
            head = file.read(4096)
        if head and " · Hidratador</title>".encode() not in head:
            raise ValidationError(f"{path} exists, and is no export of a board", hint)
