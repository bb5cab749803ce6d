"""What the Action hands on: its outputs and its step summary, within GitHub's limits."""

import json
import os
import secrets
import time
from collections.abc import Callable
from pathlib import Path

from hidratador.action.runners import runners_to_start
from hidratador.api.backend import LOCAL_BOARD
from hidratador.api.board import Board, open_board
from hidratador.api.failures import failure
from hidratador.api.results import Result
from hidratador.core.clock import stamp
from hidratador.core.codec import JSON
from hidratador.core.errors import Refusal
from hidratador.core.state import IN_PROGRESS, READY, STATIONS
from hidratador.packets.render import Templates
from hidratador.text.quoting import fenced
from hidratador.text.redact import redact

# A job's outputs may take 1 MB in UTF-16 together, and an environment variable 128 KiB.
MOST_RESULT_BYTES = 300_000
MOST_PACKET_BYTES = 120_000
MOST_JOBS = 256
SALVAGE = "salvage"  # among a step's files
MOST_SUMMARY_BYTES = 1_000_000


def publish(result: JSON, db: str, files: Path, runners: int) -> list[str]:
    """Writes the outputs and the summary. Returns warnings, which quote nobody's text."""
    warnings = []
    task = _task(result, db)
    packet = _packet(result, task, db)
    whole = json.dumps(result)
    outputs = {
        "result": whole,
        "result-file": str(files / "result.json"),
        "task": task.get("id"),
        "status": task.get("status"),
        "session-id": result.get("session_id"),
        "due-at": result.get("due_at"),
        "handoff-id": packet.get("handoff_id"),
    }
    (files / "result.json").write_text(whole)
    if len(whole) > MOST_RESULT_BYTES:
        short = {key: value for key, value in result.items() if len(json.dumps(value)) < 5000}
        outputs["result"] = json.dumps(short | {"truncated": True})
        warnings.append("The output `result` lacks its longest keys; `result-file` has them all.")
    if text := packet.get("text"):
        (files / "packet.md").write_bytes(text.encode())
        outputs["packet-file"] = str(files / "packet.md")
        if len(text.encode()) <= MOST_PACKET_BYTES:
            outputs["packet"] = text
        else:
            warnings.append("The packet is too large for an output; `packet-file` has it.")
    elif result.get("session_id"):
        warnings.append("The task was claimed, but has no packet; the step summary says why.")
    if result.get("command") == "next":
        offered = [offer["id"] for offer in result.get("tasks", ())]
        outputs["matrix"] = json.dumps(offered[:MOST_JOBS])
        if offered[MOST_JOBS:]:
            warnings.append(f"`matrix` has the first {MOST_JOBS} tasks, the most GitHub allows.")
        outputs["runners"] = json.dumps(_runners(result, db, runners) if result["ok"] else [])
        if result.get("retry_at"):
            warnings.append("The model turns work away. The step summary says when it is tried.")
    if (files / SALVAGE).exists():
        outputs |= {"salvage": str(files / SALVAGE), "salvage-name": f"hidratador-{files.name}"}
        warnings.append("Some work could not be pushed. It is in this run's artifacts.")
    if problems := result.get("problems"):
        warnings.append(f"Tasks with a problem: {len(problems)}. The step summary lists them.")
    _append(
        "GITHUB_OUTPUT", "".join(_pair(name, value) for name, value in outputs.items() if value)
    )
    _append("GITHUB_STEP_SUMMARY", _summary(result, task, packet, db))
    return warnings


def _runners(offers: JSON, db: str, most: int) -> list[int]:
    """Whoever starts the workflow by hand has perhaps just added credit."""
    working = _ask(offers, db, lambda board: board.task_list(status=IN_PROGRESS)).get("tasks", ())
    is_by_hand = os.environ.get("GITHUB_EVENT_NAME") == "workflow_dispatch"
    is_early = (offers["retry_at"] or "") > (stamp(int(time.time())) or "")
    return runners_to_start(offers, working, most, paused=is_early and not is_by_hand)


def _task(result: JSON, db: str) -> JSON:
    """The one task that a result is about, as the mirror has it now."""
    named = [result.get("task_id"), result.get("id"), *result.get("task_ids", ())]
    named += [run["task_id"] for run in result.get("runs", ())]
    ids = set(filter(None, named))
    if len(ids) != 1 or not result["board"]:
        return {}
    task = ids.pop()
    shown = _ask(result, db, lambda board: board.task_show(task))
    ahead = {"status": result["status"]} if result.get("status") in STATIONS else {}  # a dry run's
    return (shown if shown["ok"] else {"id": task}) | ahead


def _packet(result: JSON, task: JSON, db: str) -> JSON:
    if "handoff_id" in result:
        return result
    if task.get("status") not in (READY, IN_PROGRESS):
        return {}
    # A worker about to begin needs the latest reviews too. Nothing else is worth a request.
    fresh = result["command"] == "start"
    return _ask(result, db, lambda board: board.pack(task["id"]), fresh)


def _ask(result: JSON, db: str, question: Callable[[Board], Result], fresh: bool = False) -> JSON:
    """Reads the same board and ledger. A refusal is an answer too."""
    try:
        with _board(result, db, offline=not fresh) as board:
            return question(board).to_json()
    except Refusal as refusal:
        return failure(None, refusal)[1]


def _board(result: JSON, db: str, offline: bool = True) -> Board:
    local = result["board"] == LOCAL_BOARD
    return open_board(None if local else result["board"], local=local, db=db, offline=offline)


def _summary(result: JSON, task: JSON, packet: JSON, db: str) -> str:
    if not result:
        return ""
    try:
        templates = Templates({})
        if result["board"] and os.path.exists(db):
            with _board(result, db) as board:
                templates = board.templates()
        text = templates.render("summary.md.j2", result=result, task=task, packet=packet)
    except Refusal as refusal:  # the command's own outcome must stand
        text = fenced(f"{refusal.message}\n{refusal.hint}")
    return redact(text).encode()[:MOST_SUMMARY_BYTES].decode(errors="ignore") + "\n"


def _pair(name: str, value: object) -> str:
    end = secrets.token_hex(16)
    return f"{name}<<{end}\n{value}\n{end}\n"


def _append(variable: str, text: str) -> None:
    with open(os.environ[variable], "ab") as file:
        file.write(text.encode())
