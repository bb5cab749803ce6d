import pytest

from hidratador import clock
from support.clock import Hurried


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(clock, "current", Hurried())
    return clock.current
