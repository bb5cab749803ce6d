"""The command that an agent's client starts."""

from importlib.util import find_spec

from hidratador.api.board import Board
from hidratador.cli.frame import command, current
from hidratador.core.codec import JSON
from hidratador.core.errors import Refusal, ValidationError

_INSTALL = "In a clone of Hidratador, run: uv tool install '.[mcp]' (or: pip install '.[mcp]')"


@command("mcp")
def mcp(board: Board) -> JSON:
    """Serve the board to Claude Code, Codex or Cursor, over standard input and output."""
    invocation = current()
    try:
        if not find_spec("mcp"):
            raise ValidationError("the MCP server needs the extra hidratador[mcp]", _INSTALL)
        from hidratador.mcp.server import serve

        invocation.raw = ""  # standard output is the protocol's
        serve(board)
    except Refusal as refusal:
        if not invocation.on_terminal:  # a client shows its user only standard error
            invocation.notices.append(f"{refusal.message}. {refusal.hint}")
        raise
    return {}
