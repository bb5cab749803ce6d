"""Who is believed."""

from collections.abc import Mapping
from enum import IntEnum

from hidratador.core.policy import Policy
from hidratador.core.thread import Comment, Thread

LOCAL_ACCOUNT = "hidratador[local]"  # writes the local board; no GitHub login looks like it
_DEFAULT = Policy()


class Role(IntEnum):
    """A person's access to the repository. The ledger stores these numbers."""

    OUTSIDER = 0
    TRIAGE = 1
    WRITE = 2


def is_bot(login: str) -> bool:
    return login.endswith("]")


def is_person(login: str) -> bool:
    """The local board has no accounts, so whoever uses it counts as one."""
    return login == LOCAL_ACCOUNT or not is_bot(login)


class Trust:
    def __init__(
        self, people: Mapping[str, int], policy: Policy = _DEFAULT, proved: Mapping[str, int] = {}
    ) -> None:
        """`people` has each one's `Role`, by their login in lower case."""
        self._people, self._policy, self._proved = people, policy, proved
        self._bots = {LOCAL_ACCOUNT, *map(str.lower, policy.trusted_bots)}
        self._review_bots = set(map(str.lower, policy.review_bots))

    def on(self, *threads: Thread | None) -> "Trust":
        """Also believes what people did while the labels of a task's threads prove their access.

        Taking a label off needs triage access, and so does putting one on somebody else's issue.
        """
        proved: dict[str, int] = {}
        for thread in filter(None, threads):
            for event in thread.events:
                if event.kind == "transferred":  # that was access to another repository
                    proved.clear()
                others = event.kind == "labeled" and event.actor != thread.author
                by_person = event.actor and not is_bot(event.actor)
                if by_person and (others or event.kind == "unlabeled"):
                    proved[event.actor] = max(event.at, proved.get(event.actor, 0))
        return Trust(self._people, self._policy, proved)

    def operator(self, login: str, at: int = 0) -> bool:
        """Whether they are one now or, given a time, are known to have been one then."""
        if is_bot(login):
            return login.lower() in self._bots
        return self._role(login) >= Role.TRIAGE or 0 < at <= self._proved.get(login, 0)

    def may_write(self, login: str) -> bool:
        return self._role(login) >= Role.WRITE

    def vouches_for(self, comment: Comment) -> bool:
        """Whether a comment is all an operator's words: others can edit it too."""
        untouched = not comment.edited or self.operator(comment.editor, comment.edited)
        return self.operator(comment.author, comment.at) and untouched

    def reviews(self, comment: Comment) -> bool:
        """Whether a comment on a pull request is all the words of someone whose reviews count."""
        writers = [(comment.author, comment.at)]
        if comment.edited:
            writers.append((comment.editor, comment.edited))
        return all(
            self.operator(who, at) or who.lower() in self._review_bots for who, at in writers
        )

    def _role(self, login: str) -> int:
        return self._people.get(login.lower(), Role.OUTSIDER)
