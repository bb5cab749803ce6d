"""The methods that look at the whole board."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from hidratador.api import results
from hidratador.api.arguments import text, whole, word
from hidratador.api.backend import Backend
from hidratador.api.call import Methods, command
from hidratador.core.codec import JSON
from hidratador.core.state import STATIONS
from hidratador.ledger.mirror import FAILED, Mirror

if TYPE_CHECKING:
    from hidratador.core.task import Task

MAX_FEED_ROWS = 1000
MAX_DAYS = 3650


class Reports(Methods):
    @command()
    def status(self) -> results.Status:
        """Show the whole board: tasks, sessions and failures."""
        return results.Status(**_status(self._backend.synced(), self._backend))

    @command()
    def failures(self) -> results.Failures:
        """List the failures, newest first, and how often each has been seen."""
        return results.Failures(failures=_failures(self._backend.synced().worked_tasks(FAILED)))

    @command()
    def cost(self, *, days: int = 30) -> results.Cost:
        """Show what was spent, in dollars and tokens, by task and by day."""
        from hidratador.core.spend import DAY, as_dollars
        from hidratador.engine.sync import read_closed
        from hidratador.reports.cost import bill

        days, backend = whole("days", days, 1, MAX_DAYS), self._backend
        mirror = backend.synced()
        if backend.address and not backend.offline:
            with backend.engine.reading():
                read_closed(backend.engine, mirror.now - days * DAY)
        with mirror.ledger.snapshot():
            spent = bill(mirror, days)
            titles = {task: json.loads(mirror.view(task))["title"] for task in spent.tasks}
        return results.Cost(
            total=as_dollars(spent.total.micro_dollars),
            last_24h=as_dollars(spent.last_24h.micro_dollars),
            daily_cost=as_dollars(mirror.policy.daily_cost),
            unpriced_tokens=spent.total.unpriced or 0,
            tasks=[
                results.TaskCost(
                    task_id=task, title=titles[task], cost=as_dollars(cost), tokens=n or 0
                )
                for task, (n, cost, _) in spent.tasks.items()
            ],
            days=[
                results.DayCost(date=day, cost=as_dollars(cost), tokens=n or 0)
                for day, (n, cost, _) in spent.days.items()
            ],
        )

    @command()
    def export(self) -> results.Export:
        """Give the whole board: tasks, sessions, checkpoints, context and failures."""
        from hidratador.operations.packets import all_notes

        mirror = self._backend.synced()
        with mirror.ledger.snapshot():
            notes = all_notes(self._backend.engine)
            return results.Export(
                **_status(mirror, self._backend),
                checkpoints=[results.CheckpointInfo(**each) for each in notes["checkpoints"]],
                context=[results.ContextInfo(**each) for each in notes["context"]],
            )

    @command()
    def dag(self, *, mermaid: bool = False) -> results.Waves:
        """Show the open tasks in waves that can run side by side."""
        from hidratador.reports.dag import dag

        graph = dag(self._backend.synced(*self._backend.mirror.foreign_links()))
        waves = results.Waves(
            waves=graph.waves,
            overlaps=[results.OverlapInfo(**overlap._asdict()) for overlap in graph.overlaps],
            cycles=graph.cycles,
            stuck=[results.StuckTask(id=task, reason=why) for task, why in graph.stuck.items()],
            plans=[results.SplitTask(**plan._asdict()) for plan in graph.plans.values()],
        )
        waves.graph = graph
        if mermaid:
            from hidratador.reports.mermaid import mermaid as draw

            waves.mermaid = draw(graph)
        return waves

    @command()
    def events(
        self, *, after: int | None = None, limit: int = 100, wait_ms: int = 0
    ) -> results.Events:
        """Replay what this ledger saw and did, from a cursor."""
        from hidratador.reports.events import follow

        after = None if after is None else whole("after", after, 0)
        limit, wait = whole("limit", limit, 1, 100), whole("wait_ms", wait_ms, 0, 25_000) / 1000
        # Offline, a board that is not mirrored yet is no mistake: its watcher may be starting.
        sync = (lambda: None) if self._backend.settings.offline else self._backend.synced
        page = follow(self._backend.mirror, after, limit, wait, sync)
        page["items"] = [results.EventInfo(**item) for item in page["items"]]
        return results.Events(**page)

    @command()
    def dashboard_preview(
        self,
        *,
        url: str,
        status: str | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> results.Feed:
        """Read the task feed of a dashboard on this machine."""
        from hidratador.reports.preview import read_feed

        feed = read_feed(text("url", url), feed_query(status, offset, limit))
        return results.Feed(tasks=feed["tasks"], total=feed.get("total"))


def feed_query(status: object, offset: object, limit: object) -> JSON:
    """Those of the feed's parameters that are given, checked."""
    query: JSON = {}
    if status is not None:
        query["status"] = word("status", status, STATIONS)
    if offset is not None:
        query["offset"] = whole("offset", offset, 0)
    if limit is not None:
        query["limit"] = whole("limit", limit, 1, MAX_FEED_ROWS)
    return query


def _status(mirror: Mirror, backend: Backend) -> JSON:
    from hidratador.core.views import session_views
    from hidratador.reports.waits import asks

    shell = backend.shell(comments=False)
    with mirror.ledger.snapshot():
        worked = list(mirror.worked_tasks())
        return {
            "tasks_by_status": mirror.counts(),
            "tasks": list(map(results.StoredTask, mirror.views())),
            "sessions": [results.SessionInfo(**s) for task in worked for s in session_views(task)],
            "failures": _failures(worked),
            "needs_you": [results.Ask(**ask) for ask in asks(mirror, shell)],
            "held": bool(mirror.board_holds()),
            "database": mirror.ledger.path,
        }


def _failures(tasks: "Iterable[Task]") -> list[results.FailureInfo]:
    from hidratador.core.views import failure_views

    failed = [failure for task in tasks for failure in failure_views(task)]
    seen = Counter(failure["fingerprint"] for failure in failed)
    counted = (results.FailureInfo(**f, count=seen[f["fingerprint"]]) for f in reversed(failed))
    return sorted(counted, key=lambda failure: failure.at, reverse=True)
