"""Commands that advance one request at a time, so that a test decides who goes next."""

import os
import threading
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from unittest.mock import patch

from hidratador.cli import execute
from hidratador.trackers.github.client import Client
from support.world import Crash


class Running(threading.Thread):
    """A command with --apply. It stands still after each reply until `step` is called."""

    def __init__(self, machine, *arguments):
        super().__init__(daemon=True)
        self.machine, self.arguments = machine, ["--apply", *map(str, arguments)]
        self._orders, self._pauses, self._ending = SimpleQueue(), SimpleQueue(), Future()
        self._hesitant = False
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

    def poised(self):
        """Goes on until it has decided on a write, which is still to arrive, or has ended."""
        self._hesitant = True
        while self._hesitant and not self.ended:
            self.step()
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
            self._ending.set_result(execute(self.arguments).to_json())
        except Crash:
            self._ending.set_result(None)
        except Exception as error:
            self._ending.set_exception(error)
        self._pauses.put(None)

    def exchange(self, send, writes):
        if writes and self._hesitant:
            self._hesitant = False
            self._pause()
        reply = send()
        self._pause()
        return reply

    def _pause(self):
        self._pauses.put(None)
        self._await_order()

    def _await_order(self):
        if self._orders.get():
            raise Crash


@contextmanager
def interleaved():
    """While it is open, a `Running` command pauses."""
    exchange = Client.exchange

    def pausing(client, method, url, *given):
        send = partial(exchange, client, method, url, *given)
        if isinstance(thread := threading.current_thread(), Running):
            return thread.exchange(send, writes=method != "GET" and url != client.graphql_url)
        return send()

    with patch.object(Client, "exchange", pausing):
        yield
