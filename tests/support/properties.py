"""How long property tests search: briefly, or in full with THOROUGH=1, as `.ci/run` has it."""

import os

from hypothesis import settings

THOROUGH = bool(os.environ.get("THOROUGH"))


def seeded_examples(examples):
    """Settings for a search of so many examples, of which an ordinary run tries a quarter."""
    tried = examples if THOROUGH else examples // 4
    return settings(derandomize=True, database=None, deadline=None, max_examples=tried)
