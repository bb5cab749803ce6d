"""One line of a Budget: tokens, dollars, or both."""

import re

from hidratador.core.briefs.amounts import plain_line, token_line
from hidratador.core.briefs.decoration import Reading, excerpt
from hidratador.core.errors import ValidationError
from hidratador.core.spend import MAX_SPEND, MICRO, Spend

_NUMBER = r"\.?[0-9]++(?:[.,][0-9]++)*+k?"
_DOLLARS = (
    r"(?:(?:about|around|roughly|max(?:imum)?|up to|at most|under|cost)[.:]? ?"
    r"|[~\u2248\u2264<=] ?)*+"
    rf"(?<![\w.$\u2212-])(?:(?:usd ?\$?|us ?\$|\$) ?(?P<after>{_NUMBER})(?: ?usd| dollars?)?"
    rf"|(?P<before>{_NUMBER}) ?(?:\$|usd|(?:us )?dollars?))(?![\w$]|[-\u2013][0-9$])"
    r"(?: (?:max(?:imum)?|total|in total|at most|or so|or less)\b)?"
)
_MONEY = r"\$|\b(?:usd|dollars?)\b|[0-9]usd\b"
_FOREIGN = (
    r"[\u20ac\u00a3\u00a5\u20b9\u20bd\u20a9\u00a2]|(?<![a-z])(?!us\$)[a-z]{1,3}\$"
    r"|(?<![a-z])(?:eur|gbp|cad|aud|nzd|sgd|hkd|mxn|brl|jpy|cny|inr|chf|euros?|pounds?|cents?)\b"
)
_RATE = (
    r"\b(?:per|each|an? (?:hour|day|attempt|run))\b"
    r"|/ ?(?:h|day|attempt|run|month|week)|\b(?:hour|dai|week|month)ly\b"
)
_CONNECTOR = r"(?:[\s,;/+&|.!]|\(\s*\)|\b(?:and|or|whichever (?:is |comes )?first)\b)"


def budget_line(line: str) -> Reading[Spend]:
    def refusal(cause: str) -> ValidationError:
        hint = (
            "Write one amount of US dollars, such as $5, or of tokens, such as 50k; or one of each."
        )
        return ValidationError(f"cannot read the budget {excerpt(line)}: {cause}", hint)

    text = plain_line(line)
    if re.search(_FOREIGN, text):
        raise refusal("it is not in US dollars")
    if not re.search(_MONEY, text):
        (tokens,), plain = token_line(line)
        return Reading([Spend(tokens)], plain)
    amount = re.search(_DOLLARS, text)
    rest = f"{text[: amount.start()]} {text[amount.end() :]}" if amount else text
    if amount is None or re.search(_MONEY, rest) or re.search(_RATE, rest.partition("(")[0]):
        raise refusal("it is not one amount of dollars above 0")
    if not (cost := _micro_dollars(amount["after"] or amount["before"])):
        raise refusal(
            "its amount is 0, too large, or has a mark that could be thousands or decimals"
        )
    rest = re.sub(rf"^{_CONNECTOR}++|{_CONNECTOR}++$", "", rest)
    if re.search(r"(?<![#\w])[0-9]", rest):
        if not re.search(r"tok|[0-9] ?[km]\b|[0-9][0-9,]{3}", rest):  # as in "$5 to 10"
            raise refusal("it holds more than one number")
        (tokens,), plain = token_line(rest[1:-1] if re.fullmatch(r"\(.*\)", rest) else rest)
        return Reading([Spend(tokens, cost)], plain)
    if rest and (amount.start() or text[amount.end() :].strip()[0] not in "(,;:-\u2013\u2014"):
        raise refusal("it is not one amount of dollars above 0")
    return Reading([Spend(None, cost)], not rest)


def budget_text(budget: Spend) -> str:
    """What reads back as the same budget."""
    if budget.micro_dollars is None:
        return str(budget.tokens)
    whole, fraction = divmod(budget.micro_dollars, MICRO)
    cost = f"${whole}.{fraction:06}" if fraction % 10_000 else f"${whole}.{fraction // 10_000:02}"
    return cost if budget.tokens is None else f"{budget.tokens} tokens, {cost}"


def _micro_dollars(number: str) -> int:
    """0 if it cannot be read for certain."""
    scale, number = MICRO * (1000 if number.endswith("k") else 1), number.removesuffix("k")
    match = re.fullmatch(
        r"([0-9]{0,9}|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.([0-9]{1,6}))?|([0-9]{1,9}),([0-9]{2})",
        number,
    )
    if match is None or re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", number):
        return 0
    whole, fraction = match[1] or match[3] or "", match[2] or match[4] or ""
    amount: int = int(whole.replace(",", "") + fraction) * scale // 10 ** len(fraction)
    return amount if amount <= MAX_SPEND else 0
