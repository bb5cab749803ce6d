"""A confined program's own network, and the proxy that is its one way out."""
