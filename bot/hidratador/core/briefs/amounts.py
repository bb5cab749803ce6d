"""One line that gives a number of tokens, or a priority."""

import re

from hidratador.core.briefs.decoration import Reading, excerpt
from hidratador.core.command import MAX_PRIORITY
from hidratador.core.errors import ValidationError
from hidratador.core.spend import MAX_SPEND
from hidratador.core.task import CRITICAL

LEVELS = {"critical": CRITICAL, "high": 2, "medium": 1, "low": -1}

_ZEROS = {"k": 3, "thousand": 3, "m": 6, "million": 6, "b": 9, "billion": 9}
_AMOUNT = (
    r"(?:(?:about|around|approx(?:imately)?|roughly|max(?:imum)?|up to|at most|under|tokens)[.:]? ?"
    r"|[~\u2248\u2264<=] ?)*+"
    r"(?P<number>\.?[0-9]++(?:[.,_' ][0-9]++)*+)(?:e\+?(?P<power>[0-9]{1,2}))?"
    r"(?: ?(?P<unit>thousand|million|billion|[kmb]))?(?: ?(?P<tokens>tok(?:ens?)?))?\b"
    r"(?: (?:max(?:imum)?|total|in total|at most|or so|or less)\b)?[.!]?(?P<remark>.*)"
)
_GROUPED = (
    r"[0-9]++|[1-9][0-9]{0,2}(?P<mark>[.,_' ])[0-9]{3}(?:(?P=mark)[0-9]{3})*+"
    r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # lakhs and crores
)
_TIME = r"\b(?:hours?|days?|minutes?)\b"


def token_line(line: str) -> Reading[int]:
    def refusal(cause: str) -> ValidationError:
        hint = "Write one number of tokens, such as 50000, 50k or 0.05M, or of dollars, such as $5."
        return ValidationError(f"cannot read the budget {excerpt(line)}: {cause}", hint)

    match = re.fullmatch(_AMOUNT, plain_line(line))
    if match is None or len(match["number"]) > 40:
        raise refusal("it is not a number of tokens")
    remark = match["remark"].strip()
    if re.search(r"(?<![#\w])[0-9]", remark):
        raise refusal("it holds more than one number")
    set_apart = not remark or remark[0] in "(,;:-\u2013\u2014" or match["tokens"]
    if not set_apart or re.search(_TIME, remark):
        raise refusal("it is not a number of tokens")
    zeros = _ZEROS.get(match["unit"], 0) + int(match["power"] or 0)
    if zeros <= 3 and re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", match["number"]):
        raise refusal("the dot could mark thousands or decimals")
    if not zeros and re.fullmatch(r"[0-9]++,[0-9]{1,2}", match["number"]):
        raise refusal("its digits are not in groups of three")
    whole, fraction = _split_decimals(match["number"])
    if not re.fullmatch(_GROUPED, whole):
        raise refusal("its digits are not in groups of three")
    tokens, rest = divmod(int(re.sub(r"\D", "", whole) + fraction) * 10**zeros, 10 ** len(fraction))
    if rest or not 1 <= tokens <= MAX_SPEND:
        raise refusal(f"it must be a whole number from 1 to {MAX_SPEND:,}")
    return Reading([tokens], not remark)


def priority_line(line: str) -> Reading[int]:
    text = plain_line(line).replace("\u2212", "-").lstrip("[(")
    if match := re.match(r"(critical|high|medium|low)\w*+(?: priority)?", text):
        priority = LEVELS[match[1]]
    elif match := re.match(r"p([0-3])\b", text):
        priority = list(LEVELS.values())[int(match[1])]
    elif match := re.match(r"[-+]?[0-9]{1,10}+(?=\.?$|[,:]? \D*+$)", text):
        priority = int(match[0])
    if match is None or abs(priority) > MAX_PRIORITY:
        raise ValidationError(
            f"cannot read the priority {excerpt(line)}",
            f"Write critical, high, medium, low, P0 to P3, or an integer within ±{MAX_PRIORITY:,}.",
        )
    return Reading([priority], not text[match.end() :].strip(".!])"))


def _split_decimals(number: str) -> tuple[str, str]:
    """A last dot marks decimals, and so does a last comma unless it sets off thousands."""
    match = re.fullmatch(r"([^.]*+)\.([0-9]++)|([^,]++),([0-9]{1,2})|(0),([0-9]++)", number)
    if match is None:
        return number, ""
    whole, fraction = (group for group in match.groups() if group is not None)
    return whole or "0", fraction


def plain_line(line: str) -> str:
    """Lower case, with ordinary digits and spaces, and no emphasis or quotation marks."""
    line = line[:500]  # only a remark runs longer, and normalising is not linear
    line = line.replace("\\$", "$")  # as people write it so that GitHub starts no formula
    if not line.isascii():
        from unicodedata import normalize

        line = normalize("NFKC", line).replace("\u2019", "'")
    return " ".join(re.sub(r"[*`\"\u201c\u201d]", "", line).lower().split()).strip("_' ")
