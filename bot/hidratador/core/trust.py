"""Who is believed."""

from collections.abc import Container, Mapping
from enum import IntEnum

from hidratador.core.policy import Policy
from hidratador.core.thread import Comment

LOCAL_ACCOUNT = "hidratador[local]"  # writes the local board; no GitHub login looks like it
_DEFAULT = Policy()


class Role(IntEnum):
    """A person's access to the repository. The ledger stores these numbers."""

    OUTSIDER = 0
    TRIAGE = 1
    WRITE = 2


def is_bot(login: str) -> bool:
    return login.endswith("]")


class Trust:
    def __init__(
        self, people: Mapping[str, int], former: Container[str] = (), policy: Policy = _DEFAULT
    ) -> None:
        """`people` has each one's `Role`, and `former` those who lost theirs; in lower case."""
        self._people, self._former = people, former
        self._bots = {LOCAL_ACCOUNT, *map(str.lower, policy.trusted_bots)}
        self._review_bots = set(map(str.lower, policy.review_bots))

    def operator(self, login: str) -> bool:
        return login.lower() in self._bots if is_bot(login) else self._role(login) >= Role.TRIAGE

    def may_write(self, login: str) -> bool:
        return self._role(login) >= Role.WRITE

    def reviews(self, comment: Comment) -> bool:
        """Whether a comment on a pull request is all the words of someone whose reviews count."""
        logins = (comment.author, comment.editor) if comment.edited else (comment.author,)
        return all(self.operator(who) or who.lower() in self._review_bots for who in logins)

    def _role(self, login: str) -> int:
        return self._people.get(login.lower(), Role.OUTSIDER)

    def was_operator(self, login: str) -> bool:
        return login.lower() in self._former

    def vouches_for(self, comment: Comment) -> bool:
        """Whether a comment is all an operator's words: others can edit it too."""
        untouched = not comment.edited or self.operator(comment.editor)
        return self.operator(comment.author) and untouched
