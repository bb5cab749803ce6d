"""Characters that take up no room on a screen."""

import re

# Control characters, lone surrogates, and Unicode's Default_Ignorable_Code_Point.
_CONTROL = r"\x00-\x08\x0b\x0c\x0e-\x1f\x7f"
_INVISIBLE = (
    rf"[{_CONTROL}\x80-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    r"\u202a-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    r"\U00013430-\U0001343f\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_COLOUR = r"(\x1b\[[0-9;]{0,40}[mK])"  # of a pasted log; the whole sequence goes

_EMOJI = (
    r"[\xa9\xae\u203c\u2049\u2122\u2139\u2190-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
)
_RIGHT_TO_LEFT = r"\u0590-\u061b\u061d-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_JOINING = rf"[{_RIGHT_TO_LEFT}\u0900-\u0dff\u0f00-\u109f\u1780-\u17b3\u17b6-\u17ff\u1820-\u18af]"
_UNSPACED = r"[\u0e00-\u109f\u1780-\u17b3\u17b6-\u17ff]"
_IDEOGRAPH = r"[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"

# Where one such character shapes its neighbours. Each pattern ends just after that character.
_SHAPING = (
    rf"{_EMOJI}[\ufe00\ufe0e\ufe0f]",
    r"[0-9#*]\ufe0f(?=\u20e3)",
    rf"{_EMOJI}\u200d(?={_EMOJI})",
    rf"{_EMOJI}\ufe0f\u200d(?={_EMOJI})",
    rf"{_JOINING}[\u200c\u200d]",
    rf"[\u200c\u200d](?={_JOINING})",
    rf"[{_RIGHT_TO_LEFT}][\u200e\u200f\u061c]",
    rf"[\u200e\u200f\u061c](?=[{_RIGHT_TO_LEFT}])",
    rf"{_UNSPACED}\u200b",
    rf"{_IDEOGRAPH}[\ufe00-\ufe02\U000e0100-\U000e011f]",
    r"[\u1820-\u18af][\u180b-\u180f]",
)
_REMOVABLE_RUN = f"({_INVISIBLE}{''.join(f'(?<!{use})' for use in _SHAPING)}{_INVISIBLE}*)"

# Only these three flags are drawn. Any other tag sequence is a black flag and hidden letters.
_FLAGS = "|".join(
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
    for region in ("gbeng", "gbsct", "gbwls")
)


def without_invisible(text: str) -> str:
    """Any text, less the characters that neither show nor shape an emoji or a word."""
    return split_invisible(text)[0]


def split_invisible(text: str) -> tuple[str, str]:
    """The characters that stay, and those that go."""
    if not re.search(f"[{_CONTROL}]" if text.isascii() else _INVISIBLE, text):
        return text, ""
    coloured = re.split(_COLOUR, text)
    kept, removed = re.split(f"({_FLAGS})", "".join(coloured[::2])), coloured[1::2]
    removable_run = re.compile(_REMOVABLE_RUN)
    for between_flags in range(0, len(kept), 2):
        parts = removable_run.split(kept[between_flags])
        kept[between_flags] = "".join(parts[::2])
        removed += parts[1::2]
    return "".join(kept), "".join(removed)
