"""What the tests share: the fake GitHub, machines, scripted agents and a mock model."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
