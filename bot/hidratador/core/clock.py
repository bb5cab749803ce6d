"""Times as people and programs read them. The time itself always comes from the board."""

import time


def stamp(seconds: int | None) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds)) if seconds else None
