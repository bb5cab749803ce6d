"""Asks GitHub who has triage access or more."""

import json
from collections.abc import Callable, Collection
from typing import Any
from urllib.parse import quote

from hidratador.core.codec import JSON
from hidratador.core.trust import Role
from hidratador.ledger.mirror import Mirror
from hidratador.trackers.github.client import Client, Reply
from hidratador.trackers.protocol import PermissionsHidden

CROWD = 5  # past this many lookups, one list of collaborators is cheaper
_ROSTER_SECONDS = 60
_ROSTER_PAGES = 10
_PAGE = 100
_WRITING = ("push", "maintain", "admin")


class Access:
    def __init__(self, client: Client, mirror: Mirror) -> None:
        self._client, self._mirror = client, mirror
        self._lookups = 0
        self._roster: dict[str, Role] = {}
        self._listed_at = 0

    def roles(self, logins: Collection[str], bystanders: Collection[str]) -> dict[str, Role]:
        """The list can only say yes: an app's lacks those who have access through a team."""
        self._lookups += len(logins) + len(bystanders)
        if self._lookups <= CROWD:
            return {login: self._ask(login) for login in (*logins, *bystanders)}
        roster = self.roster()
        named = {login: roster.get(login) or self._ask(login) for login in logins}
        return named | {login: roster.get(login, Role.OUTSIDER) for login in bystanders}

    def _ask(self, login: str) -> Role:
        client = self._client
        reply = self._read(
            client.path(f"collaborators/{quote(login, safe='')}/permission"), _grants
        )
        if reply.status == 403:
            raise PermissionsHidden(
                f"this token may not ask who has access to {client.repo}: {reply.message}",
                "Use a token with push access, or that of an app listed in trusted_bots.",
            )
        return Role(reply.status != 404 and client.checked(reply).data)  # 404: the account is gone

    def roster(self) -> dict[str, Role]:
        """The operators among the first collaborators that this token may list."""
        client = self._client
        if client.now() - self._listed_at > _ROSTER_SECONDS:
            found: dict[str, Role] = {}
            for page in range(1, _ROSTER_PAGES + 1):
                url = client.path(f"collaborators?per_page={_PAGE}&page={page}")
                if (reply := self._read(url, _roles)).status != 200:
                    break
                found |= {login: Role(role) for login, role in reply.data.items() if role}
                if len(reply.data) < _PAGE:
                    break
            self._roster, self._listed_at = found, client.now()
        return self._roster

    def _read(self, url: str, gist: Callable[[Any], object]) -> Reply:
        """The gist of a reply. It is kept with its ETag, so that asking again is free."""
        etag, kept = json.loads(self._mirror.get(url) or "[null, null]")
        reply = self._client.read(url, headers={"If-None-Match": etag} if etag else None)
        if reply.status == 200:
            kept = gist(reply.data)
            self._mirror.set(url, json.dumps([reply.headers.get("etag"), kept]))
        return reply._replace(status=200, data=kept) if reply.status in (200, 304) else reply


def _grants(answer: JSON) -> Role:
    return max(_role(answer.get("user") or {}), _role(answer))


def _roles(users: list[JSON]) -> dict[str, Role]:
    return {user["login"].lower(): _role(user) for user in users}


def _role(user: JSON) -> Role:
    """`permission` folds triage into read, and `role_name` may be a custom one."""
    granted = user.get("permissions") or {}
    if user.get("permission") in ("admin", "write") or any(map(granted.get, _WRITING)):
        return Role.WRITE
    triages = user.get("role_name") == "triage" or granted.get("triage")
    return Role.TRIAGE if triages else Role.OUTSIDER
