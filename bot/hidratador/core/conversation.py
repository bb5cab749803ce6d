"""Reads what was written on a pull request: the remarks, and who had the last word."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hidratador.core.command import Command
from hidratador.core.digest import digest
from hidratador.core.pull_request import COMMENT, LINE, REVIEW_TEXT, PullStatus, Remark
from hidratador.core.records import OURS
from hidratador.core.rules import Verb
from hidratador.core.thread import Comment, ReviewThread, Thread
from hidratador.core.trust import Trust, is_bot
from hidratador.text.prose import addressees, is_praise, sounds_like_approval
from hidratador.text.slash import split_commands

RETRY_HINT = "stopped-"  # begins the key of the reply that says how to go on after a failure

_FRAME = 150  # bytes that a packet puts around a remark
_LONGEST_REMARK = 1500  # a longer one may be cut
_ANSWER = re.compile(rf"{OURS}-answer:([\w.-]+) -->")
_TAKES_TEXT = (Verb.REVISE, Verb.RETRY, Verb.CANCEL, Verb.CONTEXT, Verb.FAIL, Verb.FINISH)

Order = tuple[int, int]  # a time, and the id that orders what was written within its second


class Post(NamedTuple):
    """A plain comment, a review or a line comment."""

    comment: Comment
    kind: str
    verdict: str = ""  # of the review that it is, or came with
    thread: ReviewThread | None = None

    @property
    def order(self) -> Order:
        """Line comments are published with their review."""
        return self.comment.at, self.comment.review or self.comment.id


def with_conversation(
    status: PullStatus, review: Thread, typed: Sequence[Command], trust: Trust, repo: str
) -> PullStatus:
    """`typed` has the `/task` commands of the issue and of the pull request."""
    posts = [post for post in _posts(review) if _is_reviewers(post.comment, trust)]
    by_people = [post for post in posts if not is_bot(post.comment.author)]
    approvals = _approvals(by_people, typed)
    found = _remarks(posts, approvals, trust, review.pull.author, repo)
    remarks = sorted(_remark(post, approvals) for post in found)
    written = [post.order for post in by_people if _is_writing(post)]
    written += ((c.at, c.comment) for c in typed if c.label == Verb.REVISE and not is_bot(c.actor))
    last_written = max(written, default=(0, 0))
    human_reviews = [post.comment.at for post in by_people if post.kind != COMMENT]
    last_human = max([last_written[0], *human_reviews])
    answers = answers_on(review, trust)
    return status._replace(
        remarks=tuple(remarks),
        last_review_at=max([last_human, *(remark.at for remark in remarks)]),
        last_human_review_at=last_human,
        last_written_at=last_written[0],
        approved_since=tuple(who for who, order in approvals.items() if order >= last_written),
        praise=_last_praise(by_people, last_written, answers),
        retry_hint_at=max(
            (copies[0].at for key, copies in answers.items() if key.startswith(RETRY_HINT)),
            default=0,
        ),
        repeated_answers=any(len(copies) > 1 for copies in answers.values()),
    )


def is_feedback(comment: Comment, trust: Trust) -> bool:
    """Whether a reviewer wrote it. What we posted never counts, whatever account it came from."""
    has_text = comment.body.strip() and not comment.body.startswith(OURS)
    return bool(has_text) and not comment.minimized and trust.reviews(comment)


def is_for_the_agent(comment: Comment, repo: str, app: str = "") -> bool:
    """Whether it is more than praise, commands or a word to a colleague. `app` may be named."""
    text = own_words(comment.body)
    if not text or is_praise(text):
        return False
    # A team belongs to the repository's owner. Any other @a/b is likely the name of a package.
    teams = repo.lower().partition("/")[0] + "/"
    named = {name for name in addressees(text) if "/" not in name or name.startswith(teams)}
    ours = {"hidratador", app.lower().removesuffix("[bot]") if is_bot(app) else ""}
    return not named or not named.isdisjoint(ours)


def own_words(body: str) -> str:
    """What a reader sees of a comment, without its commands and the text that those take."""
    opening, commands = split_commands(body)
    parts = [opening]
    for command in commands:
        if command.verb == Verb.ACCEPT:  # as with an approval, what comes with it must be answered
            parts.append(command.text)
        elif command.verb not in _TAKES_TEXT:
            parts.append(command.later_lines)
    return "\n".join(parts).strip()


# Our own comments


def answer_line(key: str) -> str:
    return f"{OURS}-answer:{key} -->"


def hint_key(login: str) -> str:
    """Of the reply that tells a person how to approve."""
    return f"hint-{digest(login.lower(), 8)}"


def answers_on(review: Thread, trust: Trust) -> dict[str, list[Comment]]:
    """Our answers by their keys. Of several with one key, the first counts."""
    found: dict[str, list[Comment]] = {}
    for comment in review.comments:
        if (match := _ANSWER.match(comment.body)) and trust.vouches_for(comment):
            found.setdefault(match[1], []).append(comment)
    return found


# People's and review bots'


def _posts(review: Thread) -> Iterator[Post]:
    pull = review.pull
    verdicts = {each.comment.id: each.verdict for each in pull.reviews}
    for comment in review.comments:
        yield Post(comment, COMMENT)
    for each in pull.reviews:
        # GitHub wraps each reply in a review of its own, which says nothing.
        if each.verdict != "commented" or each.comment.body.strip():
            yield Post(each.comment, REVIEW_TEXT, each.verdict)
    for thread in pull.threads:
        for comment in thread.comments:
            yield Post(comment, LINE, verdicts.get(comment.review, ""), thread)


def _is_reviewers(comment: Comment, trust: Trust) -> bool:
    """By its author alone: another's edit keeps it from the agent, but does not take it back."""
    return not comment.body.startswith(OURS) and trust.reviews(comment._replace(edited=0))


def _approvals(posts: list[Post], typed: Sequence[Command]) -> dict[str, Order]:
    """When each person last approved. A dismissed review may have been an approval."""
    given = [
        (post.order, post.comment.author)
        for post in posts
        if post.kind == REVIEW_TEXT and post.verdict in ("approved", "dismissed")
    ]
    given += (((c.at, c.comment), c.actor) for c in typed if c.label == Verb.ACCEPT)
    return {who: order for order, who in sorted(given)}


def _remarks(
    posts: list[Post], approvals: dict[str, Order], trust: Trust, app: str, repo: str
) -> Iterator[Post]:
    def asks(post: Post) -> bool:
        comment = post.comment
        if comment.minimized or post.verdict == "dismissed" or not trust.reviews(comment):
            return False
        if post.kind == REVIEW_TEXT and not comment.body.strip():
            return post.verdict == "changes_requested"
        return is_for_the_agent(comment, repo, app)

    commented_on_lines = set()
    for post in posts:
        if post.thread and not post.thread.resolved:
            is_reply = post.comment.id != post.thread.comments[0].id
            if not (is_reply and is_bot(post.comment.author)) and asks(post):
                commented_on_lines.add(post.comment.review)
                yield post
    for post in posts:
        author = post.comment.author
        if post.thread or post.order < approvals.get(author, (0, 0)):
            continue
        has_findings = post.kind == REVIEW_TEXT and (
            post.verdict == "changes_requested" or post.comment.id in commented_on_lines
        )
        if (has_findings or not is_bot(author)) and asks(post):
            yield post


def _remark(post: Post, approvals: dict[str, Order]) -> Remark:
    comment = post.comment
    place = comment.path + post.thread.hunk if post.thread else ""
    return Remark(
        at=comment.at,
        id=comment.id,
        author=comment.author,
        size=min(len((comment.body + place).encode()), _LONGEST_REMARK) + _FRAME,
        kind=post.kind,
        approves=post.order == approvals.get(comment.author),
    )


def _is_writing(post: Post) -> bool:
    if post.kind == REVIEW_TEXT and post.verdict == "changes_requested":
        return True
    text = own_words(post.comment.body)
    return bool(text) and not is_praise(text)


def _last_praise(
    posts: list[Post], last_written: Order, answers: dict[str, list[Comment]]
) -> Remark | None:
    """An "LGTM" that is no approval, is the last word, and whose author has not been told so."""
    for post in sorted(posts, key=lambda post: post.order, reverse=True):
        comment = post.comment
        if post.order <= last_written:
            break
        if post.thread or post.verdict not in ("", "commented") or comment.minimized:
            continue
        if hint_key(comment.author) not in answers and sounds_like_approval(comment.body):
            return Remark(comment.at, comment.id, comment.author, size=0, kind=post.kind)
    return None
