"""Puts the pull requests of one base in order: who is merged next, and whose conflict waits."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from hidratador.core.pull_request import Position


class Place(NamedTuple):
    """All that the order depends on. It follows from one task alone."""

    base: str
    number: int  # of the pull request, so the oldest has the lowest
    files: tuple[str, ...] = ()
    approved: int = 0  # when, if an approval counts
    goes_on: bool = False  # nothing but its turn keeps it from its next step
    one_by_one: bool = False  # it may be merged only with the newest commit of its base


def positions(places: Mapping[str, Place], merges: bool) -> dict[str, Position]:
    """Each task's position among these, which are all on one base."""
    one_by_one = any(place.one_by_one for place in places.values())
    changed_by = Counter(path for place in places.values() for path in place.files)
    order = sorted(places, key=lambda task: _rank(places[task]))
    found: dict[str, Position] = {}
    last_in_queue = ""
    last_to_change: dict[str, int] = {}  # for each file, an index into `order`
    for index, task in enumerate(order):
        place = places[task]
        rivals = [last_to_change[path] for path in place.files if path in last_to_change]
        found[task] = Position(
            ahead=last_in_queue if place.approved and one_by_one else "",
            rival=order[max(rivals)] if rivals else "",
            shares_a_file=any(changed_by[path] > 1 for path in place.files),
        )
        if place.goes_on and place.approved:
            last_in_queue = task
        if place.goes_on and (place.approved or not merges):
            last_to_change |= dict.fromkeys(place.files, index)
    return found


def _rank(place: Place) -> tuple[bool, int, int]:
    return not place.approved, place.approved, place.number
