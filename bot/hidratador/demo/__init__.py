"""`demo`: the real engine and runner, on a throwaway repository with a stand-in for GitHub."""

from hidratador.demo.story import demo

__all__ = ["demo"]
