"""Clocks that stand in for this machine's."""

from hidratador.clock import Clock


class Hurried(Clock):
    """Every pause is short, and is noted. Time limits stay as they are."""

    def __init__(self):
        self.pauses = []

    def end_of_pause(self, seconds):
        self.pauses.append(seconds)
        return self.now() + 0.03


class Following(Clock):
    """Shows the time of the fake GitHub."""

    def __init__(self, world):
        self.now = world.github.clock.exact
