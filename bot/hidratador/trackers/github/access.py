"""Asks GitHub who has triage access or more."""

from collections.abc import Collection
from urllib.parse import quote

from ...core.views import JSON
from ..protocol import PermissionsHidden
from .client import Client

CROWD = 5  # past this many lookups, one list of collaborators is cheaper
_ROSTER_SECONDS = 60
_ROSTER_PAGES = 10


class Access:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._lookups = 0
        self._roster: set[str] | None = None
        self._listed_at = 0

    def operators(self, logins: Collection[str], insiders: Collection[str]) -> dict[str, bool]:
        self._lookups += len(logins)
        roster = self._collaborators() if self._lookups > CROWD else None
        if roster is None:
            return {login: self._ask(login) for login in logins}
        # A token may not see every member of an organisation in the list.
        return {who: who in roster or (who in insiders and self._ask(who)) for who in logins}

    def _ask(self, login: str) -> bool:
        client = self._client
        reply = client.read(client.path(f"collaborators/{quote(login, safe='')}/permission"))
        if reply.status == 403:
            raise PermissionsHidden(
                f"this token may not ask who has access to {client.repo}: {reply.message}",
                "Use a token with push access, or that of an app listed in trusted_bots.",
            )
        if reply.status == 404:  # the account is gone
            return False
        answer = client.checked(reply).data
        return _triages(answer.get("user") or {}) or _triages(answer)

    def _collaborators(self) -> set[str] | None:
        """Every operator, or None if the list is hidden or very long."""
        client = self._client
        if client.now() - self._listed_at > _ROSTER_SECONDS:
            self._roster, self._listed_at = None, client.now()
            found: set[str] = set()
            url: str | None = client.path("collaborators?per_page=100")
            for _ in range(_ROSTER_PAGES):
                if url is None or (reply := client.read(url)).status != 200:
                    break
                found.update(user["login"].lower() for user in reply.data if _triages(user))
                if (url := reply.next_page) is None:
                    self._roster = found
        return self._roster


def _triages(user: JSON) -> bool:
    """`permission` folds triage into read, and `role_name` may be a custom one."""
    granted = user.get("permissions") or {}
    by_name = user.get("role_name") == "triage" or user.get("permission") in ("admin", "write")
    return by_name or any(granted.get(level) for level in ("triage", "push", "maintain", "admin"))
