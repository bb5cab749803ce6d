"""What one request to a model uses, and what that costs by the list in genai-prices."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from hidratador.core.spend import MICRO, Spend


class Usage(NamedTuple):
    input: int | None = None  # uncached
    cache_write: int | None = None
    cache_read: int | None = None
    output: int | None = None

    @property
    def tokens(self) -> int | None:
        """What counts against a budget."""
        known = [n for n in (self.input, self.cache_write, self.output) if n is not None]
        return sum(known) if known else None

    def without_cache(self) -> "Usage":
        """For the protocols whose input includes what the cache served or took."""
        cached = (self.cache_write or 0) + (self.cache_read or 0)
        return self._replace(input=self.input and max(self.input - cached, 0))


def added(usages: Iterable[Usage]) -> Usage:
    columns = ([n for n in column if n is not None] for column in zip(*usages, strict=True))
    return Usage(*(sum(known) if known else None for known in columns))


def greatest(*usages: Usage) -> Usage:
    """Merges several accounts of the same spending, so that it counts once."""
    columns = zip(*usages, strict=True)
    return Usage(*(max((n for n in c if n is not None), default=None) for c in columns))


def growth(before: Usage, now: Usage) -> Usage:
    pairs = zip(before, now, strict=True)
    return Usage(*(None if new is None else new - (old or 0) for old, new in pairs))


def price(usage: Usage, model: str, cached_for_an_hour: int = 0) -> Spend:
    """Its tokens only if they have a price. Writing the cache for an hour is dearer."""
    if not model or not any(usage) or not (listed := _listed_as(model)):
        return Spend()
    import genai_prices

    fresh, written, read, output = (count or 0 for count in usage)
    counts = {"cache_write_tokens": written, "cache_read_tokens": read, "output_tokens": output}
    if cached_for_an_hour:
        counts["cache_write_1h_tokens"] = min(cached_for_an_hour, written)
    name, provider = listed
    try:
        tokens = genai_prices.Usage(input_tokens=fresh + written + read, **counts)
        dollars = genai_prices.calc_price(tokens, name, provider_id=provider).total_price
    except (LookupError, ValueError):
        return Spend()
    return Spend(usage.tokens, round(dollars * MICRO))


@lru_cache(maxsize=256)
def _listed_as(model: str) -> tuple[str, str | None] | None:
    """The name, and perhaps the provider, under which the price list has a model."""
    import genai_prices  # takes a fifth of a second, and fetches nothing unless it is told to

    for name, provider in _spellings(model):
        try:
            genai_prices.calc_price(genai_prices.Usage(input_tokens=1), name, provider_id=provider)
        except (LookupError, ValueError):
            continue
        return name, provider
    return None


def _spellings(model: str) -> Iterator[tuple[str, str | None]]:
    """The seller's own list comes first, since its price may differ from the maker's."""
    prefix, _, rest = model.partition("/")
    bare = model.rpartition("/")[2]
    if rest:
        yield rest, prefix  # as in groq/llama-3.3-70b-versatile
        yield model, "openrouter"
    if bedrock := re.fullmatch(r"(?:[a-z-]+\.){1,2}([a-z].*?)(?:-v[0-9]+(?::\w+)*)?", bare):
        yield bare, "aws"
        yield bedrock[1], None
    yield bare, None
