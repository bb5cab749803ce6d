"""Whose access could change what a thread means."""

from hidratador.core.records import OURS, is_record
from hidratador.core.thread import Thread
from hidratador.core.trust import is_bot


def voices(thread: Thread) -> tuple[set[str], set[str]]:
    """The people whose word matters, and the bystanders, who only commented; in lower case."""
    reviews = thread.pull.comments()
    matter = {thread.author, *(event.actor for event in thread.events)}
    matter.update(login for said in reviews for login in (said.author, said.editor))
    bystanders, answering = set[str](), False
    for comment in thread.comments:
        if is_record(comment.body):
            answering = all(word in comment.body for word in ('"BLOCKED"', '"question"'))
        counts = answering or comment.body.startswith(OURS) or "/task" in comment.body.lower()
        (matter if counts else bystanders).update((comment.author, comment.editor))
    return _people(matter), _people(bystanders - matter)


def _people(logins: set[str]) -> set[str]:
    return {login.lower() for login in logins if login and not is_bot(login)}
