"""Requests, replies, time and paging."""

import time
from dataclasses import dataclass, field
from functools import lru_cache


@dataclass(eq=False)
class Request:
    method: str
    path: str  # unquoted, without the query
    query: dict
    headers: dict  # names in lower case
    body: object  # parsed JSON
    account: object
    at: float
    status: int = 0  # stays 0 if the connection was dropped
    points: int = 0
    bytes_out: int = 0
    seconds: float = 0  # of real time, until it was answered

    @property
    def login(self):
        return self.account and self.account.login

    @property
    def is_graphql(self):
        return self.path == "/graphql"

    @property
    def is_write(self):
        if self.is_graphql:
            return self.body["query"].startswith("mutation")
        return self.method != "GET"

    def __repr__(self):
        return f"{self.method} {self.path}"


@dataclass
class Reply:
    status: int
    data: object = None  # JSON, or bytes to send as they are
    headers: dict = field(default_factory=dict)


class ApiError(Exception):
    def __init__(self, status, message, kind="NOT_FOUND"):
        super().__init__(message)
        self.status, self.message, self.kind = status, message, kind


class Clock:
    """Stands still unless it is advanced, or `run` lets it follow real time too."""

    def __init__(self):
        self._seconds, self._running_since = 1_780_000_000.0, None

    def exact(self):
        since = self._running_since
        return self._seconds + (time.monotonic() - since if since else 0)

    def now(self):
        return int(self.exact())

    def advance(self, seconds):
        self._seconds += seconds

    def run(self):
        self._running_since = self._running_since or time.monotonic()


@lru_cache(4096)
def stamp(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds)) if seconds else None
