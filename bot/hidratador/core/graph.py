"""Cycles among tasks that wait for one another."""

from collections.abc import Mapping, Sequence

Edges = Mapping[str, Sequence[str]]


def cycles(edges: Edges) -> list[list[str]]:
    """Groups of which each member leads to all the others (Kosaraju's algorithm)."""
    seen: set[str] = set()
    order = [done for task in edges for done in _walk(task, edges, seen)]
    seen.clear()
    backwards = reversed_edges(edges)
    groups = (_walk(task, backwards, seen) for task in reversed(order))
    looped = (g for g in groups if g and (len(g) > 1 or g[0] in edges[g[0]]))
    return sorted(sorted(group, key=lambda task: (len(task), task)) for group in looped)


def reversed_edges(edges: Edges) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {task: [] for task in edges}
    for task, needs in edges.items():
        for other in filter(found.__contains__, needs):
            found[other].append(task)
    return found


def _walk(start: str, edges: Edges, seen: set[str]) -> list[str]:
    """What is newly reached from `start`, each after all that it leads to. Chains can be long."""
    if start in seen:
        return []
    seen.add(start)
    finished, path = [], [(start, iter(edges[start]))]
    while path:
        onward = next((n for n in path[-1][1] if n in edges and n not in seen), None)
        if onward is None:
            finished.append(path.pop()[0])
        else:
            seen.add(onward)
            path.append((onward, iter(edges[onward])))
    return finished
