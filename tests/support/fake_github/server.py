"""The fake itself: its accounts and repositories, its log, its limits and its faults."""

import contextlib
import hashlib
import itertools
import json
import threading
import time
from collections import Counter, defaultdict
from copy import copy, deepcopy
from dataclasses import dataclass
from email.utils import formatdate
from urllib.parse import parse_qsl, unquote, urlsplit

import jwt

from . import graph, rest, rest_pulls  # noqa: F401, which adds its routes
from .listener import Listener
from .model import Account
from .repo import Repo
from .wire import ApiError, Clock, Reply, Request

CONTENT_LIMITS = {60: 80, 3600: 500}  # requests that create content, in so many seconds


@dataclass(eq=False)
class Rule:
    """Acts on the requests that `when` picks: after `skip` of them, `times` times (None: all)."""

    when: object
    callback: object = None
    reply: Reply | None = None  # with no callback either, the connection is dropped
    after_commit: bool = False
    skip: int = 0
    times: int | None = 1
    fired: int = 0

    def fires(self, request):
        if self.fired == self.times or not self.when(request):
            return False
        self.skip -= 1
        self.fired += self.skip < 0
        return self.skip < 0


class FakeGitHub:
    def __init__(self, latency=0.0):
        self.clock, self.latency = Clock(), latency  # the latency is real time
        self.accounts, self.tokens, self.repos, self.nodes = {}, {}, {}, {}
        self.lacking = ()  # GraphQL fields that the schema leaves out
        self.log, self.breaches = [], []
        self.lock = threading.RLock()
        self._ids = itertools.count(5_000_000_001)  # past 32 bits, as GitHub's are
        self._created, self._errors = defaultdict(list), []
        self.clear_faults()
        self._listener = Listener(self._serve)
        self.url = f"http://127.0.0.1:{self._listener.server_address[1]}"
        self.graphql_url = f"{self.url}/graphql"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.stop()
        self.raise_errors()

    def raise_errors(self):
        """Whatever went wrong in a callback, or in the fake itself."""
        if self._errors:
            raise self._errors.pop(0)

    def user(self, login, kind="User"):
        if login.lower() not in self.accounts:
            self.accounts[login.lower()] = account = Account(self.next_id(), login, "", kind)
            self.new_token(account)
        return self.accounts[login.lower()]

    def rename(self, account, login):
        self.accounts[login] = self.accounts.pop(account.login)
        account.login = login

    def app(self, name):
        return self.user(f"{name}[bot]", "Bot")

    def new_token(self, account):
        """The old one expires."""
        self.tokens.pop(account.token, None)
        account.token = f"fake-token-{self.next_id()}"
        self.tokens[account.token] = account
        return account.token

    def repo(self, name):
        if name.lower() not in self.repos:
            self.repos[name.lower()] = Repo(self, name)
        return self.repos[name.lower()]

    def enterprise_server(self):
        """Drops the newer GraphQL fields. `/api/v3` and `/api/graphql` are always served."""
        self.lacking = ("blockedBy", "closedByPullRequestsReferences", "fullDatabaseId")
        self.lacking += ("subIssues", "subIssuesSummary")

    def snapshot(self):
        """A function that puts the repositories and the time back to what they are now."""
        serial, clock, unchanging = self.next_id(), copy(self.clock), [*self.accounts.values()]

        def copied(state):
            return deepcopy(state, {id(each): each for each in (self, *unchanging)})

        saved = copied((self.repos, self.nodes, self._created))

        def restore():
            self.repos, self.nodes, self._created = copied(saved)
            self._ids = itertools.count(serial)
            vars(self.clock).update(vars(clock))
            self.clear_faults()
            self.reset_log()

        return restore

    def next_id(self):
        return next(self._ids)

    def register(self, node):
        self.nodes[serial := self.next_id()] = node
        return serial

    @property
    def writes(self):
        return [request for request in self.log if request.is_write]

    @property
    def points(self):
        return sum(request.points for request in self.log)

    def reset_log(self):
        self.log = []

    def on(self, when, callback, **options):
        """Calls `callback(request)` while the client waits. It may run other commands."""
        return self._add(Rule(when, callback, **options))

    def fail(self, when, status=502, headers=None, body=None, **options):
        reply = Reply(status, body or {"message": "Something went wrong"}, headers or {})
        return self._add(Rule(when, reply=reply, **options))

    def drop(self, when, **options):
        return self._add(Rule(when, **options))

    def throttle(self, when, retry_after=None, status=403, **options):
        headers = {} if retry_after is None else {"Retry-After": retry_after}
        body = {"message": "You have exceeded a secondary rate limit."}
        return self.fail(when, status, headers, body, **options)

    def exhaust(self, account, reset_in=3600):
        spent = dict.fromkeys(("core", "graphql"), account.rate_limit)
        self._quotas[account] = (self.clock.now() + reset_in, Counter(spent))

    def clear_faults(self):
        self._rules, self._quotas = [], {}
        # Seconds on our clock until listings show a new comment, or a function of the comment.
        self.comment_lag = 0
        self.node_timeout = None  # a query that would return more nodes than this gets a 502

    def quota(self, account, resource):
        reset, used = self._quotas.get(account, (0, None))
        if reset <= self.clock.now():
            reset, used = self._quotas[account] = (self.clock.now() + 3600, Counter())
        limit, spent = account.rate_limit, used[resource]
        return {"limit": limit, "used": spent, "remaining": max(0, limit - spent), "reset": reset}

    def _add(self, rule):
        self._rules.append(rule)
        return rule

    def _serve(self, method, target, headers, content):
        url, token = urlsplit(target), headers.get("authorization", "").rpartition(" ")[2]
        path = url.path.removeprefix("/api/v3").replace("/api/graphql", "/graphql")
        query, body = dict(parse_qsl(url.query)), json.loads(content or "null")
        account, now = self.tokens.get(token), self.clock.exact()
        request = Request(method, unquote(path), query, headers, body, account, now)
        self.log.append(request)
        began = time.perf_counter()
        self._travel()
        try:
            reply = self._under_faults(request, f"{self.url}{url.path}")
        except BaseException as error:  # pytest's own outcomes are no Exception
            self._errors.append(error)
            reply = Reply(500, {"message": repr(error)})
        self._travel()
        if reply is None:
            return None
        content = _encoded(reply.data)
        request.status, request.bytes_out = reply.status, len(content)
        request.seconds = time.perf_counter() - began
        date = formatdate(self.clock.now(), usegmt=True)
        return reply.status, {"Date": date, **reply.headers}, content

    def _travel(self):
        if self.latency:
            time.sleep(self.latency / 2)

    def _under_faults(self, request, url):
        with self.lock:
            rules = [rule for rule in self._rules if rule.fires(request)]
        fault = next((rule for rule in rules if not rule.callback), None)
        for rule in rules:
            if rule.callback and not rule.after_commit:
                rule.callback(request)
        if fault and not fault.after_commit:
            return fault.reply
        with self.lock:
            reply = self._answer(request, url)
        for rule in rules:
            if rule.callback and rule.after_commit:
                rule.callback(request)
        return fault.reply if fault else reply

    def _answer(self, request, url):
        if request.path.startswith("/downloads/"):
            text = self.nodes[int(request.path.rpartition("/")[2])].log
            lines = (f"2026-06-01T12:00:00.0000000Z {line}\n" for line in text.split("\n"))
            return Reply(200, "".join(lines).encode("utf-8-sig"))
        if request.path.endswith(("/installation", "/access_tokens")):
            return self._as_app(request)
        if request.account is None:
            return Reply(401, {"message": "Bad credentials"})
        resource = "graphql" if request.is_graphql else "core"
        free = request.path == "/rate_limit"
        if free or self.quota(request.account, resource)["remaining"]:
            request.points = int(not free)
            reply = self._dispatch(request, url)
        elif request.is_graphql:
            reply = Reply(200, {"errors": [{"type": "RATE_LIMITED", "message": "Limit exceeded"}]})
        else:
            reply = Reply(403, {"message": "API rate limit exceeded"})
        with contextlib.suppress(KeyError):
            self._quotas[request.account][1][resource] += request.points
        quota = self.quota(request.account, resource)
        reply.headers |= {f"x-ratelimit-{name}": value for name, value in quota.items()}
        return reply

    def _as_app(self, request):
        proof = request.headers["authorization"].removeprefix("Bearer ")
        for app in (account for account in self.accounts.values() if account.app_key):
            with contextlib.suppress(jwt.PyJWTError):
                if jwt.decode(proof, app.app_key, ["RS256"])["iss"] == str(app.id):
                    self.tokens[token := f"fake-token-{self.next_id()}"] = app
                    return Reply(200, {"id": 1, "token": token})
        return Reply(401, {"message": "A JSON web token could not be decoded"})

    def _dispatch(self, request, url):
        if request.is_graphql:
            return graph.answer(self, request)
        if request.method == "POST":
            self._count_creation(request)
        try:
            reply = rest.answer(self, request, url)
        except ApiError as error:
            return Reply(error.status, {"message": error.message})
        if request.method == "GET" and reply.status == 200:
            reply.data = _encoded(reply.data)
            etag = hashlib.sha1(request.account.token.encode() + reply.data).hexdigest()
            reply.headers["ETag"] = f'W/"{etag}"'
            if request.headers.get("if-none-match") == reply.headers["ETag"]:
                request.points = 0
                return Reply(304, None, {"ETag": reply.headers["ETag"]})
        return reply

    def _count_creation(self, request):
        times = self._created[request.login]
        times.append(request.at)
        for span, limit in CONTENT_LIMITS.items():
            if len(times) > limit and request.at - times[-limit - 1] < span:
                self.breaches.append(f"{request.login}: over {limit} creations in {span} s")


def _encoded(data):
    return data if isinstance(data, bytes) else b"" if data is None else json.dumps(data).encode()
