"""Who is believed."""

from collections.abc import Container, Iterable

from hidratador.core.thread import Comment

LOCAL_ACCOUNT = "hidratador[local]"  # writes the local board; no GitHub login looks like it


def is_bot(login: str) -> bool:
    return login.endswith("]")


class Trust:
    def __init__(self, people: Container[str], former: Container[str], bots: Iterable[str]) -> None:
        """`people` have triage access or more, and `former` once had; both in lower case."""
        self._people, self._former = people, former
        self._bots = {LOCAL_ACCOUNT, *(bot.lower() for bot in bots)}

    def operator(self, login: str) -> bool:
        return login.lower() in (self._bots if is_bot(login) else self._people)

    def was_operator(self, login: str) -> bool:
        return login.lower() in self._former

    def vouches_for(self, comment: Comment) -> bool:
        """Whether a comment is all an operator's words: others can edit it too."""
        untouched = not comment.edited or self.operator(comment.editor)
        return self.operator(comment.author) and untouched
