"""What a comment's words amount to: praise, a word to somebody else, or something to act on."""

import re

_LONGEST_PRAISE = 200
_LOGIN = r"@([a-z0-9][\w-]*+(?:/[\w-]++)?)(?:\[bot\])?"
_APPROVING = (
    r"lgtm|looks? (?:(?:very|really|all) )?(?:good|great|fine|right)|ship ?it|\+1|approved?"
    r"|all good|good to (?:go|merge)|fine by me|thumbs ?up|white check mark|rocket"
    r"|[\U0001f44d\U0001f44c\U0001f680\U0001f6a2\u2705\u2714]"
)
_THANKING = (
    r"thanks|thank you|thx|ty|cheers|(?:nice|great|good|excellent|awesome)(?: (?:work|job|one))?"
    r"|good catch|well done|nicely done|perfect|cool|love it|tada|heart|pray|clap"
    r"|[\U0001f389\U0001f64f\U0001f44f\U0001f4af\U0001f525\U0001f64c\U0001f642\U0001f60a"
    r"\U0001f604\u2764\u2728]"
)
_FILLING = (
    r"this|that|it|now|and|very|really|many|again|to me|a lot|(?:so|very) much"
    r"|for (?:this|that|(?:the (?:quick )?(?:fix|change|update))|fixing (?:this|that|it))"
)
_PRAISE = rf"(?:(?:{_APPROVING}|{_THANKING}|{_FILLING}) )++"


def is_praise(text: str) -> bool:
    """Whether it is stock praise and nothing else. In doubt it is not, so that it gets read."""
    words = _words(text)
    praises = re.search(rf"(?<!\S)(?:{_APPROVING}|{_THANKING}) ", words)
    return bool(praises and re.fullmatch(_PRAISE, words))


def sounds_like_approval(text: str) -> bool:
    """As "LGTM" does, and "thanks" does not."""
    return is_praise(text) and bool(re.search(rf"(?<!\S)(?:{_APPROVING}) ", _words(text)))


def addressees(text: str) -> list[str]:
    """The accounts and teams that it begins by mentioning, in lower case."""
    opening = re.match(rf"(?:[\s*_,]*+{_LOGIN})++", _split_quote(text)[1].lower())
    return re.findall(_LOGIN, opening[0]) if opening else []


def _split_quote(text: str) -> tuple[str, str]:
    """What "Quote reply" put at the top, and the reply."""
    quote = re.match(r"(?:\s*+>.*+)*+", text)
    end = quote.end() if quote else 0
    return text[:end], text[end:]


def _words(text: str) -> str:
    """In lower case, each followed by one space, with no mention, emphasis or full stop."""
    quote, reply = _split_quote(text)
    if len(reply.strip()) > _LONGEST_PRAISE or "?" in quote:  # 👍 to a question is a yes
        return ""
    reply = re.sub(
        rf"{_LOGIN}|[.,!;:*_()\u2013\u2014\ufe0f\U0001f3fb-\U0001f3ff]|\s-\s", " ", reply.lower()
    )
    return "".join(f"{word} " for word in re.findall(r"[!-~]++|\S", reply))
