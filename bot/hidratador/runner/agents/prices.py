"""What one request to a model costs, by the prices that come with genai-prices."""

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


def price(usage: Usage, model: str, cached_for_an_hour: int = 0) -> Spend:
    """Its tokens only if they have a price. Caching for an hour costs more."""
    if not model or not any(usage):
        return Spend()
    import genai_prices  # takes a fifth of a second, and fetches nothing unless it is told to

    fresh, written, read, output = (count or 0 for count in usage)
    longer = (
        {"cache_write_1h_tokens": min(cached_for_an_hour, written)} if cached_for_an_hour else {}
    )
    counts = {"cache_write_tokens": written, "cache_read_tokens": read, "output_tokens": output}
    try:
        listed = genai_prices.Usage(input_tokens=fresh + written + read, **counts, **longer)
        return Spend(
            usage.tokens, round(genai_prices.calc_price(listed, model).total_price * MICRO)
        )
    except (LookupError, ValueError):
        return Spend()
