"""The SDK's own client, connected to a real `hidratador mcp` process."""

from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from support.world import COMMAND, REAL_SETTLE


class Connection:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client
        self.tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}

    def __call__(self, tool, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert not result.is_error, result
        return result.structured_content

    def refused(self, tool, **arguments):
        """The text that the model gets to read."""
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert result.is_error, result
        return result.content[0].text


@contextmanager
def connected(machine, *flags):
    machine.world.github.clock.run()
    env = {"HIDRATADOR_SETTLE": REAL_SETTLE} | machine.env
    server = StdioServerParameters(
        command=str(COMMAND), args=["mcp", *flags], env=env, cwd=machine.home
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield Connection(portal, client)
