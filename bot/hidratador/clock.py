"""This machine's time, for whatever waits. The time of a board's records comes from the board."""

import time


class Clock:
    """Tests put another in `clock.current`."""

    def now(self) -> float:
        """In seconds that never run backwards."""
        return time.monotonic()

    def end_of_pause(self, seconds: float) -> float:
        """When a pause that begins now is over. Unlike a time limit, a test may cut it short."""
        return self.now() + seconds


current = Clock()


def now() -> float:
    return current.now()


def end_of_pause(seconds: float) -> float:
    return current.end_of_pause(seconds)
