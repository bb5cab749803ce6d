"""One HTTP conversation with GitHub: its clock, its limits and its ways of failing."""

import json
import logging
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from threading import Thread
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from github import Auth, Github
from github.Requester import Requester

from hidratador.core.clock import stamp
from hidratador.core.errors import AdapterError, NotFound, ValidationError
from hidratador.trackers.github.address import Address
from hidratador.trackers.github.settings import Settings, find_token

log = logging.getLogger(__name__)
BACKOFF = (0.2, 0.6, 1.8)
LONGEST_WAIT = 60
_LANES = 4  # requests at once; GitHub allows an account 100
_REDIRECTS = (302, 307, 308)  # PyGithub follows 301 itself


class Reply(NamedTuple):
    status: int  # 0 if the connection failed
    headers: Mapping[str, str]
    data: Any
    message: str = ""
    at: int = 0  # GitHub's time

    @property
    def unknown(self) -> bool:
        """Whether GitHub may or may not have acted on the request."""
        return self.status in (0, 408) or self.status >= 500

    @property
    def next_page(self) -> str | None:
        match = re.search(r'<([^>]+)>;\s*rel="next"', self.headers.get("link", ""))
        return match[1] if match else None


class Client:
    def __init__(self, address: Address, settings: Settings) -> None:
        self.address, self._settings = address, settings
        self.repo = address.repo  # GitHub's own spelling, once it is known
        self.requests = 0
        self._date, self._date_seen = 0, 0.0
        self._early: dict[str, Reply] = {}
        self._connect(find_token(settings, address))
        self.graphql_url = settings.github_graphql_url or self._requester.graphql_url

    def now(self) -> int:
        """The last Date header, plus the time that has passed here since."""
        return self._date and self._date + int(time.monotonic() - self._date_seen)

    def wait(self, seconds: float) -> None:
        time.sleep(seconds)

    def path(self, rest: str) -> str:
        return f"/repos/{self.repo}/{rest}"

    def exchange(
        self, method: str, url: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """One request. It is repeated only where GitHub has said that it did nothing."""
        reply = self._once(method, url, body, headers)
        if (
            reply.status == 401
            and (token := find_token(self._settings, self.address)) != self._token
        ):
            self._connect(token)
            reply = self._once(method, url, body, headers)
        if reply.status == 401:
            hint = "Check that it has not expired; `hidratador doctor` shows more."
            raise ValidationError(f"{self.address.host} refused the token: {reply.message}", hint)
        moved = reply.status in _REDIRECTS and method == "GET" and "location" in reply.headers
        if moved and not url.endswith("/logs"):  # a log is on another host, and is fetched apart
            reply = self._once(method, self._ours(reply.headers["location"]), body, headers)
        return reply

    def read(
        self,
        url: str,
        query: object = None,
        headers: Mapping[str, str] | None = None,
        retry_timeouts: bool = True,
    ) -> Reply:
        """A GET or a GraphQL query, with retries. A timeout may be returned instead."""
        for pause in (*BACKOFF, None):
            reply = self.exchange("POST" if query else "GET", url, query, headers)
            if self.waited_out(reply, last_try=pause is None):
                continue
            if not reply.unknown or (not retry_timeouts and reply.status in (0, 502, 504)):
                return reply
            if pause:
                self.wait(pause)
        raise self.failure(reply)

    @contextmanager
    def reading_ahead(self, wanted: Mapping[str, Mapping[str, str]]) -> Iterator[None]:
        """Sends GETs, given by URL with their headers, side by side. `read` takes the replies."""

        urls, replies = list(wanted), dict[str, Reply]()

        def get(lane: int) -> None:
            with suppress(AdapterError):  # `read` then asks again, and says why
                for url in urls[lane::_LANES]:
                    replies[url] = self._send(self._lanes[lane], "GET", url, None, wanted[url])

        lanes = range(min(len(urls), _LANES))
        threads = [Thread(target=get, args=(lane,), daemon=True) for lane in lanes]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.requests, self._early = self.requests + len(replies), replies
        try:
            yield
        finally:
            self._early = {}

    def pages(self, url: str) -> Iterator[Reply]:
        following: str | None = url
        while following:
            reply = self.checked(self.read(following))
            yield reply
            following = reply.next_page and self._ours(reply.next_page)

    def checked(self, reply: Reply) -> Reply:
        if reply.status == 404:
            raise self.no_repository()
        if reply.status != 200:
            raise self.failure(reply)
        return reply

    def waited_out(self, reply: Reply, last_try: bool = False) -> bool:
        """Obeys a short Retry-After. Any other rate limit ends the command, with the time."""
        errors = reply.data.get("errors") if isinstance(reply.data, dict) else None
        spent = reply.headers.get("x-ratelimit-remaining") == "0"
        told = reply.headers.get("retry-after", "")
        if reply.status == 200:
            limited = any(map(_is_rate_limit, errors or ()))
        else:
            named = spent or "rate limit" in reply.message.lower()
            limited = reply.status == 429 or bool(told) or (reply.status == 403 and named)
        if not limited:
            return False
        seconds = int(told) if told.isdecimal() else LONGEST_WAIT
        if told.isdecimal() and seconds <= LONGEST_WAIT and not last_try:
            self.wait(seconds)
            return True
        reset = reply.headers.get("x-ratelimit-reset", "")
        until = int(reset) if spent and not told and reset.isdecimal() else self.now() + seconds
        raise AdapterError(
            f"GitHub's rate limit is reached until {stamp(until)}",
            "Run it again then; `--offline` reads the mirror meanwhile.",
            retry_at=stamp(until),
        )

    def failure(self, reply: Reply) -> AdapterError:
        what = f"answered {reply.status}" if reply.status else "is unreachable"
        hint = "Run it again; `hidratador doctor` checks the token and the connection."
        return AdapterError(f"GitHub at {self.address.host} {what}: {reply.message}", hint)

    def no_repository(self) -> NotFound:
        hint = "Check the name, and that the token may read that repository."
        return NotFound(f"no such repository: {self.address.repo}", hint)

    def _connect(self, token: str) -> None:
        self._token = token
        # One is not safe in two threads. Each connects only once it is used.
        self._lanes = [self._new_requester() for _ in range(_LANES)]
        self._requester = self._lanes[0]

    def _new_requester(self) -> Requester:
        return Github(
            auth=Auth.Token(self._token),
            base_url=self.address.api,
            user_agent="hidratador",
            timeout=20,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester

    def _ours(self, url: str) -> str:
        if urlsplit(url).netloc not in ("", urlsplit(self.address.api).netloc):
            message = f"GitHub pointed to another host, {urlsplit(url).hostname}"
            raise AdapterError(message, "Check GITHUB_API_URL.")
        return url

    def _once(
        self, method: str, url: str, body: object, headers: Mapping[str, str] | None
    ) -> Reply:
        if early := self._early.pop(url, None):
            return early
        self.requests += 1
        return self._send(self._requester, method, url, body, headers)

    def _send(
        self,
        requester: Requester,
        method: str,
        url: str,
        body: object,
        headers: Mapping[str, str] | None,
    ) -> Reply:
        sent = {"Accept": "application/vnd.github+json", **(headers or {})}
        began, path = time.monotonic(), urlsplit(url).path
        try:
            status, received, text = requester.requestJson(method, url, None, sent, body)
        except OSError as error:  # all of requests' errors are
            log.debug("%s %s failed: %s", method, path, type(error).__name__)
            return Reply(0, {}, None, type(error).__name__)
        except (AssertionError, RuntimeError) as error:  # how PyGithub refuses a foreign address
            hint = "GITHUB_API_URL and GITHUB_GRAPHQL_URL must name the same GitHub."
            raise AdapterError(f"refused to follow an address: {error}", hint) from None
        log.debug("%s %s %d in %.0f ms", method, path, status, 1000 * (time.monotonic() - began))
        if "date" in received:
            self._date = int(parsedate_to_datetime(received["date"]).timestamp())
            self._date_seen = time.monotonic()
        if status in (204, 304) or sent["Accept"].endswith(".sha"):
            return Reply(status, received, None, at=self.now())
        try:
            data = json.loads(text)
        except ValueError:  # a proxy's page, or a reply cut short
            return Reply(502 if status < 300 else status, received, None, "the reply was not JSON")
        errors = data.get("errors") if status == 200 and isinstance(data, dict) else None
        if errors and any(map(_is_transient, errors)):
            return Reply(502, received, None, "something went wrong while executing a query")
        message = str(data.get("message", "")) if isinstance(data, dict) else ""
        return Reply(status, received, data, message[:300], self.now())


def _is_transient(error: Mapping[str, Any]) -> bool:
    """GraphQL's way of saying 502."""
    return not error.get("type") and "something went wrong" in str(error.get("message")).lower()


def _is_rate_limit(error: Mapping[str, Any]) -> bool:
    """GraphQL answers 200, and a secondary limit may be named only in the message."""
    return "rate limit" in f"{error.get('type')} {error.get('message')}".lower().replace("_", " ")
