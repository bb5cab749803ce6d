"""Commands that advance one request at a time, so that a test decides who goes next."""

import os
import threading
from concurrent.futures import Future
from contextlib import contextmanager
from queue import SimpleQueue
from unittest.mock import patch

from hidratador.cli.context import Context
from hidratador.cli.main import execute
from hidratador.cli.output import plain
from hidratador.trackers.github.client import Client
from world import Crash


class Running(threading.Thread):
    """A command with --apply. It stands still after each reply until `step` is called."""

    def __init__(self, machine, *arguments):
        super().__init__(daemon=True)
        self.machine, self.arguments = machine, ["--apply", *map(str, arguments)]
        self._orders, self._pauses, self._ending = SimpleQueue(), SimpleQueue(), Future()
        self.start()

    @property
    def ended(self):
        return self._ending.done()

    def step(self, requests=1, killed=False):
        with patch.dict(os.environ, self.machine.env, clear=True):
            while requests and not self.ended:
                self._orders.put(killed)
                self._pauses.get(timeout=60)
                requests -= 1
        return self

    def until(self, wanted):
        """Goes on until it has made a request that `wanted` picks."""
        while not wanted(self.step().machine.world.github.log[-1]):
            assert not self.ended, self.finish()
        return self

    def kill(self):
        self.step(killed=True)

    def finish(self):
        """Its JSON, or None if it was killed."""
        self.step(1000)
        assert self.ended, f"{self.arguments} never ends"
        return self._ending.result()

    def run(self):
        try:
            self._await_order()
            self._ending.set_result(plain(execute(self.arguments, Context()).result))
        except Crash:
            self._ending.set_result(None)
        except Exception as error:
            self._ending.set_exception(error)
        self._pauses.put(None)

    def pause(self):
        self._pauses.put(None)
        self._await_order()

    def _await_order(self):
        if self._orders.get():
            raise Crash


@contextmanager
def interleaved():
    """While it is open, a `Running` command pauses."""
    exchange = Client.exchange

    def pausing(*given, **named):
        reply = exchange(*given, **named)
        if isinstance(thread := threading.current_thread(), Running):
            thread.pause()
        return reply

    with patch.object(Client, "exchange", pausing):
        yield
