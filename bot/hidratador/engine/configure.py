"""Takes in a board's policy, templates and permissions."""

import json
from collections.abc import Iterable

from hidratador.core.codec import encode
from hidratador.core.errors import BadPolicy, LedgerError, ValidationError
from hidratador.core.policy import Policy
from hidratador.core.records import OURS, is_record
from hidratador.core.thread import REVIEW_PREFIX, Thread
from hidratador.core.trust import Role, is_bot
from hidratador.engine.engine import Engine
from hidratador.ledger import folding, people
from hidratador.trackers.protocol import Config, Page, PermissionsHidden

PERMISSION_SECONDS = 600


def configure(engine: Engine, config: Config) -> None:
    """Validates only what changed, and keeps nothing unless all of it is valid."""
    mirror, templates = engine.mirror, json.dumps(dict(config.templates), sort_keys=True)
    with mirror.ledger.transaction():
        mirror.policy = policy = mirror.stored_policy()
        new_templates = templates != (mirror.get("templates") or "{}")
        try:
            if config.policy != (mirror.get("policy_text") or ""):
                policy = _validated(config)
            if new_templates:
                from hidratador.packets.render import Templates

                Templates(config.templates).check()
        except LedgerError:
            raise
        except ValidationError as error:
            raise BadPolicy(error.message, error.hint, **error.details) from None
        if new_templates:
            mirror.set("templates", templates)
            folding.reconsider_all(mirror)
        mirror.set("policy_text", config.policy)
        mirror.set("account", config.account)
        mirror.set("default_branch", config.default_branch)
        folding.note_default_head(mirror, config.default_head)
        own = {} if config.role is None else {config.account.lower(): config.role}
        if people.remember(mirror, own, certain=True, by_name=own) or policy != mirror.policy:
            mirror.policy = policy
            mirror.set("policy", encode(policy))
            folding.refold(mirror)
    engine.config = config


def learn_permissions(engine: Engine, page: Page) -> None:
    """Asks about everyone on a page whose access matters and whose answer is missing or old."""
    mirror, tracker = engine.mirror, engine.tracker
    participants, bystanders = set[str](), set[str]()
    for thread in page.threads:
        if concerns_us(thread, mirror.policy):
            acted, only_commented = _participants(thread)
            participants |= acted
            bystanders |= only_commented
    # The list of collaborators may lack those who look like operators, or were so far.
    participants |= {
        *filter(engine.trust.operator, bystanders),
        *bystanders.intersection(page.insiders),
    }
    since = mirror.now - PERMISSION_SECONDS
    participants = people.not_asked_since(mirror, participants, since, by_name=True)
    bystanders = people.not_asked_since(mirror, bystanders, since, by_name=False)
    if tracker.applies:  # no write may rest on a dry run's estimate
        estimated = people.estimated(mirror)
        participants, bystanders = participants | estimated[0], bystanders | estimated[1]
    if not (asking := participants | bystanders):
        return
    try:
        answers = tracker.roles(sorted(participants), sorted(bystanders - participants))
        certain = True
    except PermissionsHidden:
        if tracker.applies:
            engine.check_account()
            raise
        answers = {who: Role.WRITE if who in page.insiders else Role.OUTSIDER for who in asking}
        certain = False
    with mirror.ledger.transaction():
        if people.remember(mirror, answers, certain, participants):
            folding.refold(mirror)


def concerns_us(thread: Thread, policy: Policy) -> bool:
    marked = any(comment.body.startswith(OURS) for comment in thread.comments)
    return marked or has_our_label(thread.labels, policy) or thread.id.startswith(REVIEW_PREFIX)


def has_our_label(labels: Iterable[str], policy: Policy) -> bool:
    return not {name.lower() for name in policy.labels}.isdisjoint(map(str.lower, labels))


def _validated(config: Config) -> Policy:
    if not config.policy:
        return Policy()
    from hidratador.core.policy_file import read_policy

    return read_policy(config.policy, config.policy_path)


def _participants(thread: Thread) -> tuple[set[str], set[str]]:
    """Those whose access could change what a thread means, and those who only commented."""
    acted = {thread.author, *(event.actor for event in thread.events)}
    for comment in thread.pull.comments():
        acted.update((comment.author, comment.editor))
    commented, question_open = set[str](), False
    for comment in thread.comments:
        if is_record(comment.body):
            asks = '"question"' in comment.body or '"plan"' in comment.body
            question_open = asks and '"BLOCKED"' in comment.body
        counts = question_open or comment.body.startswith(OURS) or "/task" in comment.body.lower()
        counts = counts or thread.is_pull  # where any comment may stop a merge
        (acted if counts else commented).update((comment.author, comment.editor))
    return _people(acted), _people(commented - acted)


def _people(logins: set[str]) -> set[str]:
    return {login.lower() for login in logins if login and not is_bot(login)}
