"""What the board has spent."""

from collections import defaultdict
from functools import reduce
from typing import NamedTuple

from hidratador.core.clock import stamp
from hidratador.core.spend import DAY, Spend
from hidratador.core.state import IN_PROGRESS
from hidratador.ledger import live_spend
from hidratador.ledger.mirror import Mirror


class Bill(NamedTuple):
    total: Spend
    last_24h: Spend
    tasks: dict[str, Spend]  # the most expensive first
    days: dict[str, Spend]  # by date in UTC, the oldest first


def bill(mirror: Mirror, days: int) -> Bill:
    sessions = mirror.spending(mirror.now - days * DAY)
    for running in mirror.tasks(IN_PROGRESS):
        if any(more := live_spend.unrecorded(mirror, running)):
            sessions.append((running.id, mirror.now, more))
    by_task, by_day = (defaultdict[str, list[Spend]](list) for _ in range(2))
    for task, at, spend in sorted(sessions, key=lambda session: session[1]):
        by_task[task].append(spend)
        by_day[str(stamp(at))[:10]].append(spend)
    tasks = ((task, _total(spent)) for task, spent in by_task.items())
    return Bill(
        _total([spend for _, _, spend in sessions]),
        _total([spend for _, at, spend in sessions if at > mirror.now - DAY]),
        dict(
            sorted(tasks, key=lambda pair: (-(pair[1].micro_dollars or 0), -(pair[1].tokens or 0)))
        ),
        {day: _total(spent) for day, spent in by_day.items()},
    )


def cap_lifts_at(mirror: Mirror) -> int | None:
    """When enough spending is a day old for work to start again. None below the daily cap."""
    cap = mirror.policy.daily_cost
    sessions = sorted(mirror.spending(mirror.now - DAY), key=lambda session: -session[1])
    newer = 0
    for _, at, spend in sessions:
        newer += spend.micro_dollars or 0
        if cap and newer >= cap:
            return at + DAY
    return None


def _total(spent: list[Spend]) -> Spend:
    """Where no session ran, the cost is known: it is nothing."""
    return reduce(Spend.plus, spent) if spent else Spend(0, 0, 0)
