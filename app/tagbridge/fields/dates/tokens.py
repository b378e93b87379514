"""Splits a folded text into the numbers, words and signs of dates."""

import re
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from tagbridge.fields.dates import numeric, words

Kind: TypeAlias = Literal["day", "month", "masked", "decade", "ordinal", "number", "era", "word"]


class Token(NamedTuple):
    kind: Kind
    text: str


_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
_LETTER = r"[^\W\d_]"
_ERAS = "|".join(f"(?P<{name}>{pattern})" for name, pattern in words.ERAS.items())
_TOKEN = re.compile(
    "|".join(
        (
            rf"(?P<day>(?:(?<!\S)|(?!-)){numeric.FULL})",
            rf"(?P<clock>{numeric.TIME})",
            # EDTF's months, as in 1901-05/1902-01 and 1984-06~.
            r"(?P<month>\d{4}-(?:0\d|1[0-2])(?=[~%/\]}]|\.\.|,\d)|(?<=[/.\[{,])\d{4}-(?:0\d|1[0-2])\b)",
            # Unknown digits, as in 189-?, 18-- and 19XX.
            r"(?P<masked>[12]\d\d[xu_]|[12]\d[xu_?-]{2}|[12][xu]{3}|(?<=\[)[12]\d\d[-?]|1[5-9]\d-\?)"
            rf"(?!\d|{_LETTER})",
            rf"(?P<decade>\d{{1,3}}0)(?:{words.DECADE_ENDINGS})(?!{_LETTER})",
            rf"(?P<ordinal>\d\d?)(?:{words.ORDINAL_ENDINGS})(?!{_LETTER})",
            r"(?P<number>\d{1,3}(?:,\d00)+(?!\d)|\d+(?:\.\d+)*)",
            rf"(?:{_ERAS})(?!{_LETTER})",
            rf"(?P<word>{_LETTER}+|\.\.|\S)",
        )
    )
)
_REWRITTEN: list[tuple[re.Pattern[str], Any]] = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]", r"\1-\2-\3"),
        (r"(\d{4}) ?[年년] ?(\d\d?) ?[月월]", r"\1-\2-0"),
        (r"(?<=\d)[年년]", ""),
        (r"(?<=\d{4}-\d\d)-xx\b", "-00"),
        (r"(?<=[\dx])(?:-xx)+\b", ""),
        (r"(?<=\d)[?~%](?=-\d\d\b)|(?<=\d-)[?~%](?=\d\d\b)", ""),
        (r"(^|[/\[{])y?-(\d{4,9})(?:-\d\d){0,2}", r"\1\2 bc"),
        (r"(?<=\dth)(?=c\b)", " "),
        (r"\bturn of the (\d\d)(?:th|st) century", lambda found: f"ca {int(found[1]) - 1}00"),
        (r"\btwenty.first\b", "21st"),
        (r"^c(\d\d)(?:th)?\b|(?<=[a-z] )c(\d\d)(?:th)?\b", r"\1\2th century"),
        (r"\bnot? (?:before|earlier than)\b|\bnicht vor\b", "after"),
        (r"\bnot? (?:after|later than)\b|\bnicht nach\b|\bprior to\b|\bprima del\b", "before"),
        (r"\b(\d\d?)-([a-z]{3,9})-(?=\d\d\b)", r"\1 \2 '"),
        (r"\b([a-z]{3,9})-(\d\d)-(?=\d{4})|(?<=\d{4})-([a-z]{3,9})-(?=\d)", r" \1 \2 \3 "),
    )
]


def split(text: str) -> list[Token]:
    """Without full stops and times of day, which say nothing here."""
    for pattern, replacement in _REWRITTEN:
        text = pattern.sub(replacement, text)
    tokens = []
    for found in _TOKEN.finditer(text):
        name = found.lastgroup or ""
        if name in words.ERAS:
            tokens.append(Token("era", name))
        elif name != "clock" and found[name] != ".":
            tokens.append(Token(_KINDS[name], found[name]))
    return tokens
