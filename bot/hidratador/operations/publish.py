"""One key, one comment, from however many machines."""

import re
from typing import NamedTuple

from hidratador.core.digest import digest
from hidratador.core.errors import Conflict, NotFound, ValidationError
from hidratador.core.records import KEY, is_record, key_holders, key_line, read_key
from hidratador.core.thread import Comment, Thread, review_id
from hidratador.core.writes import Write
from hidratador.engine.compose import within_limit
from hidratador.engine.confirm import MAX_UNKNOWN_OUTCOMES, converge, settle, unanswered_write
from hidratador.engine.engine import Engine
from hidratador.engine.sync import refresh
from hidratador.text.redact import redact


class Published(NamedTuple):
    result: str  # created, unchanged or updated
    url: str


class KeyTaken(Conflict):
    """The key holds another body."""


def publish(
    engine: Engine, issue: str, key: str, text: str, update: bool = False, identity: str = ""
) -> Published:
    """`identity` says what counts as the same body, if that is not the text itself."""
    if not re.fullmatch(KEY, key):
        raise ValidationError(
            f"not a key: {key[:120]!r}", "Use up to 100 letters, digits and ._:/-"
        )
    text = redact(text.replace("\r\n", "\n")).rstrip().lstrip("\n")
    if not text:
        raise ValidationError("the body is empty", "Pass --body or --body-file.")
    version = digest(identity or text)
    # The blank line keeps the text off the second line, where a record's marker would count.
    body = f"{key_line(key, version)}\n\n{within_limit(text)}"
    with engine.writing():
        keyed = _Keyed(engine, issue, key)
        engine.check_account()
        result = "unchanged" if keyed.holders() or not keyed.post(body) else "created"
        if not keyed.holders():  # a dry run
            return Published(result, "")
        holder = keyed.holders()[0]
        differs = keyed.version() != version
        if differs and update and not is_record(holder.body):
            edit = Write("edit_comment", issue, body, comment=holder.id)
            converge(engine, [keyed.id], lambda: [edit] if keyed.version() != version else [])
            result, differs = "updated", False
        if keyed.copies():
            converge(engine, [keyed.id], keyed.copies)
    if differs and is_record(holder.body):
        message = f"the key {key} holds the task's own handoff, which --update cannot replace"
        raise KeyTaken(message, "Choose another key.")
    if differs:
        message = f"the key {key} holds another body; pass --update to replace it"
        raise KeyTaken(message, "Or choose another key, to post a second comment.")
    return Published(result, keyed.thread().link(holder))


class _Keyed:
    """The comments of one issue or pull request that carry one key."""

    def __init__(self, engine: Engine, issue: str, key: str) -> None:
        self._engine, self._issue, self._key = engine, issue, key
        self.id = issue
        refresh(engine, [issue])
        if self.thread().is_pull:
            self.id = review_id(issue)
            refresh(engine, [self.id])

    def thread(self) -> Thread:
        if found := self._engine.mirror.thread(self.id):
            return found
        raise NotFound(f"no such issue: {self._issue}", "Check the number and the repository.")

    def holders(self) -> list[Comment]:
        return key_holders(self.thread(), self._key, self._engine.trust)

    def version(self) -> str:
        return next((read_key(holder.body)[1] for holder in self.holders()), "")

    def post(self, body: str) -> bool:
        """False if another publisher's comment came first."""
        own = 0

        def shown() -> bool:  # a rival may clear ours away before we see it
            return not own or any(holder.id <= own for holder in self.holders())

        for _ in range(MAX_UNKNOWN_OUTCOMES):
            sent = self._engine.send(Write("comment", self._issue, body))
            own = int(sent.id or 0)
            settle(self._engine, [self.id], until=shown)
            if sent.outcome == "dry" or self.holders():
                return not own or self.holders()[0].id == own
        raise unanswered_write()

    def copies(self) -> list[Write]:
        """Deletes what racing or crashed publishers left: our later comments, and exact copies."""
        holders = self.holders()
        return [
            Write("delete_comment", self._issue, comment=copy.id)
            for copy in holders[1:]
            if not is_record(copy.body)
            and (copy.author == self._engine.account or copy.body == holders[0].body)
        ]
