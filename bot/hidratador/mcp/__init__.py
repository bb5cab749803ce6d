"""One board as an MCP server, for an agent that a person is talking to."""
