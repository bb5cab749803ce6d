"""Removals from a text, and the limit on the work of finding them."""

# A step is one line, token or piece of markup. Counting steps, not seconds, gives every machine
# the same result.
STEPS = 30_000


class TooIntricate(Exception):
    """The text cannot be checked within the limit."""


class Meter:
    def __init__(self) -> None:
        self.left = STEPS

    def spend(self, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            raise TooIntricate


class Edits:
    """Spans may overlap, and all that any of them covers is removed."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._spans: list[tuple[int, int, str]] = []

    def remove(self, start: int, end: int, instead: str = "") -> None:
        if self.source[start:end] != instead:
            self._spans.append((start, end, instead))

    def apply(self) -> tuple[str, list[str]]:
        """The text that is left, and the fragments that were removed."""
        kept, removed, done = [], [], 0
        for start, end, instead in sorted(self._spans, key=lambda span: span[0]):
            if start >= done:
                kept += [self.source[done:start], instead]
            removed.append(self.source[max(start, done) : end])
            done = max(done, end)
        kept.append(self.source[done:])
        return "".join(kept), [fragment for fragment in removed if fragment.strip()]
