"""Reading numbers, with a decimal point or a decimal comma."""

import math
import re

from tagbridge.fields.readings import Reading, Span, Style

_PLAIN = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_GROUPS = r"[1-9][0-9]{{0,2}}(?:[{} '’\xa0\u202f\u2009][0-9]{{3}})+"
_WITH_POINT = re.compile(rf"[-+]?{_GROUPS.format(',')}(?:\.[0-9]+)?")
_WITH_COMMA = re.compile(rf"[-+]?(?:{_GROUPS.format('.')}|[0-9]+)(?:,[0-9]+)?")
_LONGEST = 400


def read_number(text: str) -> Reading | None:
    """`1,234` covers both of its readings. `1.234` has a decimal point, as in JSON.

    Their column may settle either.
    """
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    if len(text) > _LONGEST:
        return None
    point = comma = None
    if is_plain := bool(_PLAIN.fullmatch(text)):
        point = _span(text)
    elif _WITH_POINT.fullmatch(text):
        point = _span(re.sub(r"[^-0-9.]", "", text))
    if is_plain and "." not in text:
        comma = point
    elif _WITH_COMMA.fullmatch(text):
        comma = _span(re.sub(r"[^-0-9,]", "", text).replace(",", "."))
    if point and comma:
        if point == comma:
            return Reading(point)
        choices = (Style.DECIMAL_POINT, point), (Style.DECIMAL_COMMA, comma)
        return Reading(point if is_plain else Span.covering((point, comma)), choices=choices)
    if point:
        return Reading(point, Style.DECIMAL_POINT)
    return Reading(comma, Style.DECIMAL_COMMA) if comma else None


def _span(text: str) -> Span | None:
    span = Span.of_number(float(text))
    return span if math.isfinite(span.start) and math.isfinite(span.end) else None
