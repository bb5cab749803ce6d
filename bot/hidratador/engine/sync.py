"""Brings the mirror up to date: the whole board, or the threads that a write depends on."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from hidratador.core.approvals import is_approved
from hidratador.core.blockers import is_lagging, is_untested, late_at
from hidratador.core.spend import DAY
from hidratador.core.state import CLOSED, OPEN
from hidratador.core.thread import review_id
from hidratador.engine.configure import concerns_us, configure, has_our_label, learn_permissions
from hidratador.engine.engine import Engine, LastRead
from hidratador.ledger import folding
from hidratador.trackers.protocol import Change, Listing, Watch

FRESH_SECONDS = 30
_CHECKS_MAY_BEGIN = 3600  # seconds after a pull request last changed


def sync(
    engine: Engine,
    also: Collection[str] = (),
    full: bool = False,
    stations: Sequence[str] = OPEN,
    pulls: bool = False,
) -> bool:
    """Reads what changed, and `also`. A first sync reads the issues at these `stations`.

    With no `also`, or with `pulls`, it looks for ended checks and moved bases too.

    False if GitHub announced a comment that its thread does not show yet.
    """
    mirror, tracker = engine.mirror, engine.tracker
    cursor = mirror.get("cursor")
    # The policy rides along with any read, so its own feed matters only when there may be none.
    watched = list(_watched(engine)) if pulls or not also else None
    changes = tracker.changes(cursor, watched is not None or cursor is None, watched)
    engine.tick()
    read_now = _list(engine, full, stations)
    hints = dict.fromkeys(change._replace(comment=0) for change in changes.threads)
    changed = [c.id for c in hints if _worth_reading(engine, c, first=cursor is None)]
    changed += filter(mirror.has, map(review_id, list(changed)))
    changed += map(review_id, changes.pulls)
    if changes.merge_states and not full:
        reviews = {*map(review_id, changes.merge_states)} - {*changed, *_links(engine, also)}
        changed += _read_merge_states(engine, sorted(reviews))
    if full:
        changed += mirror.thread_ids()  # those that the listing lacked are linked, or gone
    if outdated := mirror.get("pulls_outdated"):  # an earlier release read less of them
        changed += filter(mirror.pull, mirror.open_and_linked())
    wanted = [id_ for id_ in (*changed, *also, *_links(engine, also)) if id_ not in read_now]
    unverified = tracker.applies and mirror.has_estimates()
    if wanted or ((changes.config or unverified) and not read_now):
        read_now |= read(engine, wanted)
        read_now |= _list(engine, False, stations)  # the policy may have renamed the labels
    if mirror.policy.daily_cost and set(stations) >= set(OPEN):
        read_now |= read_closed(engine, mirror.now - DAY)
    if unknown := _unknown_neighbours(engine, read_now):
        read(engine, unknown)
        parents = filter(None, map(mirror.recorded, unknown))  # their cost includes that of theirs
        if below := [
            id_ for each in parents for id_ in each.state.sub_tasks if not mirror.has(id_)
        ]:
            read(engine, below)
    complete = _shows(engine, changes.threads)
    with mirror.ledger.transaction():
        if complete:
            mirror.set("cursor", changes.cursor)
        if outdated:
            mirror.set("pulls_outdated", "")
        if mirror.repo:  # a look at the local board should not cost a write to disk
            mirror.set("synced_at", str(mirror.now))
        folding.catch_up(mirror)
    engine.synced.update(stations)
    return complete


def refresh(engine: Engine, ids: Collection[str]) -> None:
    """Makes sure that these threads, the policy, and all that they depend on were just read."""
    for _ in range(3):  # each read may show further links
        wanted = [*ids, *_links(engine, ids)]
        stale = [id_ for id_ in wanted if not is_fresh(engine, id_)]
        if not stale and engine.holds_label == engine.mirror.policy.labels.hold_all:
            break
        read(engine, stale)
    folding.catch_up(engine.mirror)


def is_fresh(engine: Engine, thread: str) -> bool:
    return thread in engine.seen and engine.mirror.now - engine.seen[thread].at < FRESH_SECONDS


def read(engine: Engine, ids: Iterable[str], listing: Listing | None = None) -> set[str]:
    """Returns the ids that were read."""
    mirror, labels = engine.mirror, engine.mirror.policy.labels
    asked, found = dict.fromkeys(ids), set[str]()
    settled_through, began = int(mirror.get("settled_through") or 0), time.time_ns()
    last_read = None
    for page in engine.tracker.read(list(asked), labels.hold_all, listing):
        engine.tick()
        if page.config:
            configure(engine, page.config)
            engine.holds_label = labels.hold_all
        learn_permissions(engine, page)
        threads = [
            thread
            for thread in page.threads
            if thread.id in asked or concerns_us(thread, mirror.policy) or mirror.has(thread.id)
        ]
        folding.store(mirror, threads, began)
        folding.drop(mirror, page.gone)
        if mirror.repo and not mirror.get("synced_at"):
            mirror.set("synced_at", str(page.at))
        last_read = LastRead(page.at, settled_through)
        engine.seen |= dict.fromkeys([*page.gone, *(thread.id for thread in threads)], last_read)
        found.update(thread.id for thread in page.threads)
        engine.progress(f"Read {len(found):,} issues")
        if listing and mirror.policy.labels != labels:
            return found
        began = time.time_ns()
    if last_read:  # the local board returns no threads: the mirror has them all
        engine.seen |= {id_: last_read for id_ in asked if id_ not in found}
    return found


def _list(engine: Engine, full: bool, stations: Sequence[str]) -> set[str]:
    """Reads, once for each ledger and each label, the issues that carry it."""
    mirror, found = engine.mirror, set[str]()
    while True:
        labels, listed = mirror.policy.labels, (mirror.get("listed") or "").splitlines()
        wanted = [*map(labels.of, stations), labels.hold_task, labels.hold_all]
        missing = tuple(label for label in wanted if label not in listed)
        if not missing and not full:
            return found
        found |= read(engine, [], Listing(() if full else missing))
        if mirror.policy.labels == labels:
            done = [label for label in labels if full or label in (*listed, *missing)]
            mirror.set("listed", "\n".join(done))
            return found


def reread_known(engine: Engine) -> None:
    """Finds what no feed shows, such as a deletion, on the open tasks and all that they rest on."""
    mirror, changed = engine.mirror, list[str]()
    known = {id_: mirror.thread_fingerprint(id_) for id_ in mirror.open_and_linked()}
    issues = [id_ for id_ in known if known[id_] and id_.isdecimal()]
    changed += (id_ for id_, now in engine.tracker.fingerprints(issues) if now != known[id_])
    changed += known.keys() - set(issues)
    if changed:
        sync(engine, also=changed)


def read_closed(engine: Engine, since: int) -> set[str]:
    """Reads, once for each ledger, the finished tasks that may have spent anything since then."""
    mirror, labels = engine.mirror, _unlisted(engine, CLOSED)
    if not labels or 0 < int(mirror.get("closed_since") or 0) <= max(since, 1):
        return set()
    found = read(engine, [], Listing(labels, since=max(since, 1)))
    mirror.set("closed_since", str(max(since, 1)))
    return found


def read_open(engine: Engine, since: int) -> None:
    """Reads the open tasks that have changed since then, if this ledger never listed them all."""
    if labels := _unlisted(engine, OPEN):
        read(engine, [], Listing(labels, since=since))


def _unlisted(engine: Engine, stations: Sequence[str]) -> tuple[str, ...]:
    mirror, listed = engine.mirror, (engine.mirror.get("listed") or "").splitlines()
    return tuple(label for label in map(mirror.policy.labels.of, stations) if label not in listed)


def _watched(engine: Engine) -> Iterator[Watch]:
    """No feed tells of a check that ends, or of a base that moves."""
    mirror = engine.mirror
    for task in mirror.in_review():
        if (pull := task.pull_status) is None:  # never read, or by an older release
            yield Watch(task.state.pull, stale=True)
            continue
        young = mirror.now < pull.updated + _CHECKS_MAY_BEGIN
        awaited = pull.missing_checks and (mirror.now < late_at(task) or is_untested(task))
        unsettled = pull.checks in ("pending", "failed") or (pull.checks == "none" and young)
        commits = [pull.head] if unsettled or awaited else []
        if pull.checks == "failed" and pull.base_head:  # whose failure it is depends on the base
            commits.append(pull.base_head)
        refused = pull.merge_state == "blocked" or (
            pull.checks_hidden and pull.merge_state == "unstable"
        )
        yield Watch(
            task.state.pull,
            commits=tuple(commits),
            base="" if pull.base == mirror.get("default_branch") else pull.base,
            checks_hidden=pull.checks_hidden,
            blocked=bool(refused and mirror.policy.merge and is_approved(task, mirror.policy)),
            stale=pull.in_flux or not pull.merge_state or is_lagging(task, mirror.now),
            undecided=pull.conflicts is None or pull.merge_state == "unknown",
        )


def _read_merge_states(engine: Engine, reviews: Iterable[str]) -> list[str]:
    """A push to the base would otherwise have every pull request read. Returns those that must."""
    mirror = engine.mirror
    known = list(filter(None, map(mirror.thread, reviews)))
    found = list(engine.tracker.merge_states(known))
    with mirror.ledger.transaction():
        return [
            before.id
            for before, (after, is_all) in zip(known, found, strict=True)
            if not (is_all and folding.amend(mirror, before, after))
        ]


def _worth_reading(engine: Engine, change: Change, first: bool) -> bool:
    if change.is_pull:
        return not first
    labelled = has_our_label(change.labels, engine.mirror.policy)
    return labelled or change.may_have_record or engine.mirror.has(change.id)


def _links(engine: Engine, ids: Collection[str]) -> list[str]:
    """What deciding on these tasks rests on: dependencies, pull requests, holds and rivals."""
    mirror = engine.mirror
    found = mirror.board_holds() if ids else []
    for task in filter(None, map(mirror.recorded, ids)):
        found += mirror.links(task.id)
        if len(ids) == 1 or task.intents:  # a rival that was deleted shows in no feed
            rivals = mirror.reservations(task.scope, task.id)
            found += (rival.task for rival in rivals if rival.until is None)
    return found


def _unknown_neighbours(engine: Engine, ids: Collection[str]) -> list[str]:
    """Links that the mirror lacks, and tasks that a pull request began or ceased to close."""
    mirror = engine.mirror
    found = [link for id_ in ids for link in mirror.links(id_) if not mirror.has(link)]
    for pull in mirror.pulls(ids):
        for task in filter(
            None, map(mirror.recorded, {*pull.closes, *mirror.linked_from(pull.id)})
        ):
            closes = not pull.closed and task.id in pull.closes
            if task.is_task and closes != (pull.id in task.open_pulls):
                found.append(task.id)
    return [id_ for id_ in found if id_ not in ids]


def _shows(engine: Engine, changes: Sequence[Change]) -> bool:
    """Whether every thread shows the comments that were announced on it."""
    announced = defaultdict[str, set[int]](set)
    for change in (change for change in changes if change.comment):
        announced[change.id].add(change.comment)
    for id_, comments in announced.items():
        thread = engine.mirror.thread(id_)
        if thread and thread.is_pull:  # its comments are read with its reviews
            thread = engine.mirror.thread(review_id(id_))
        if thread and not comments <= {comment.id for comment in thread.comments}:
            return False
    return True
