"""Speaks the protocol on one thread, while the thread that opened the board does the work."""

import asyncio
import json
import signal
import subprocess
import sys
from concurrent.futures import Future
from contextlib import suppress
from importlib.metadata import version
from queue import Empty, SimpleQueue
from threading import Thread
from typing import NamedTuple

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from hidratador.api.assistant import Assistant
from hidratador.api.board import Board
from hidratador.api.failures import failure
from hidratador.core.codec import JSON
from hidratador.mcp.tools import INSTRUCTIONS, checked, tools


class _Call(NamedTuple):
    name: str
    arguments: JSON
    reply: Future[types.CallToolResult]


def serve(board: Board) -> None:
    """Until the client leaves. Its open sessions are then released."""
    assistant, calls = Assistant(board), SimpleQueue[_Call | None]()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: calls.put(None))  # a claim under way is finished first
    Thread(target=lambda: asyncio.run(_listen(calls)), daemon=True).start()
    try:
        while True:
            with suppress(Empty):
                if (call := calls.get(timeout=assistant.keep())) is None:
                    return
                if call.reply.set_running_or_notify_cancel():
                    call.reply.set_result(_answer(assistant, call))
    finally:
        _release_sessions(assistant)


async def _listen(calls: SimpleQueue[_Call | None]) -> None:
    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools())

    async def call_tool(
        context: object, asked: types.CallToolRequestParams
    ) -> types.CallToolResult:
        calls.put(call := _Call(asked.name, asked.arguments or {}, Future()))
        return await asyncio.wrap_future(call.reply)

    try:
        server = Server(
            "hidratador",
            version=version("hidratador"),
            instructions=INSTRUCTIONS,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    finally:
        calls.put(None)


def _answer(assistant: Assistant, call: _Call) -> types.CallToolResult:
    try:
        keys = assistant.call(call.name, checked(call.name, call.arguments))
        text = json.dumps(keys, ensure_ascii=False)
    except Exception as error:
        keys = failure(call.name.replace("_", "-"), error)[1]
        text = f"{keys['error']}\nHint: {keys['hint']}"
    content = [types.TextContent(text=text)]
    return types.CallToolResult(
        content=[*content], structured_content=keys, is_error=not keys["ok"]
    )


def _release_sessions(assistant: Assistant) -> None:
    """In processes of their own: clients kill a server that is not gone within a second."""
    program = [sys.executable, "-P", "-m", "hidratador", *assistant.flags, "release"]
    quiet = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
    }
    releases = {
        session: subprocess.Popen([*program, "--", session], start_new_session=True, **quiet)  # type: ignore[call-overload]
        for session in assistant.sessions
    }
    for session, release in releases.items():
        if release.wait():
            print(
                f"Session {session} was not released: it has ended, or its lease will.",
                file=sys.stderr,
            )
