"""Asks GitHub who has triage access or more."""

import json
from collections.abc import Callable, Collection
from typing import Any
from urllib.parse import quote

from hidratador.core.codec import JSON
from hidratador.ledger.mirror import Mirror
from hidratador.trackers.github.client import Client, Reply
from hidratador.trackers.protocol import PermissionsHidden

CROWD = 5  # past this many lookups, one list of collaborators is cheaper
_ROSTER_SECONDS = 60
_ROSTER_PAGES = 10
_PAGE = 100


class Access:
    def __init__(self, client: Client, mirror: Mirror) -> None:
        self._client, self._mirror = client, mirror
        self._lookups = 0
        self._roster: set[str] | None = None
        self._listed_at = 0

    def operators(self, logins: Collection[str], insiders: Collection[str]) -> dict[str, bool]:
        self._lookups += len(logins)
        roster = self.roster() if self._lookups > CROWD else None
        if roster is None:
            return {login: self._ask(login) for login in logins}
        # A token may not see every member of an organisation in the list.
        return {who: who in roster or (who in insiders and self._ask(who)) for who in logins}

    def _ask(self, login: str) -> bool:
        client = self._client
        reply = self._read(
            client.path(f"collaborators/{quote(login, safe='')}/permission"), _grants
        )
        if reply.status == 403:
            raise PermissionsHidden(
                f"this token may not ask who has access to {client.repo}: {reply.message}",
                "Use a token with push access, or that of an app listed in trusted_bots.",
            )
        return reply.status != 404 and bool(client.checked(reply).data)  # 404: the account is gone

    def roster(self) -> set[str] | None:
        """Every operator, or None if the list is hidden or very long."""
        client = self._client
        if client.now() - self._listed_at > _ROSTER_SECONDS:
            self._roster, self._listed_at = None, client.now()
            found: set[str] = set()
            for page in range(1, _ROSTER_PAGES + 1):
                url = client.path(f"collaborators?per_page={_PAGE}&page={page}")
                if (reply := self._read(url, _roles)).status != 200:
                    break
                found.update(login for login, operator in reply.data.items() if operator)
                if len(reply.data) < _PAGE:
                    self._roster = found
                    break
        return self._roster

    def _read(self, url: str, gist: Callable[[Any], object]) -> Reply:
        """The gist of a reply. It is kept with its ETag, so that asking again is free."""
        etag, kept = json.loads(self._mirror.get(url) or "[null, null]")
        reply = self._client.read(url, headers={"If-None-Match": etag} if etag else None)
        if reply.status == 200:
            kept = gist(reply.data)
            self._mirror.set(url, json.dumps([reply.headers.get("etag"), kept]))
        return reply._replace(status=200, data=kept) if reply.status in (200, 304) else reply


def _grants(answer: JSON) -> bool:
    return _triages(answer.get("user") or {}) or _triages(answer)


def _roles(users: list[JSON]) -> dict[str, bool]:
    return {user["login"].lower(): _triages(user) for user in users}


def _triages(user: JSON) -> bool:
    """`permission` folds triage into read, and `role_name` may be a custom one."""
    granted = user.get("permissions") or {}
    by_name = user.get("role_name") == "triage" or user.get("permission") in ("admin", "write")
    return by_name or any(granted.get(level) for level in ("triage", "push", "maintain", "admin"))
