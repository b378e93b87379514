"""Dates in words, such as "late 17th-early 18th century" and "ca. 1890, printed 1920".

A text stands for the span that covers all the dates that it mentions.
"""

import math
from itertools import pairwise

from tagbridge.fields.dates import calendar, tokens
from tagbridge.fields.dates.mentions import Mention, Scanner
from tagbridge.fields.readings import Reading, Span, Style

CIRCA_YEARS = 5
"""How far "circa" reaches to each side."""
OPEN_YEARS = 10
"""How far "before" and "after" reach. Without a limit, "before 1900" would match antiquity."""
_LATEST_YEAR = 2_999
_RADIOCARBON_PRESENT = 1_950


def read(text: str) -> Reading | None:
    scanner = Scanner(tokens.split(text))
    mentions = scanner.mentions
    _share_eras(mentions)
    _complete_years(mentions)
    linked = [bool(one.link) for one in mentions]
    dated = [
        (one, span)
        for at, one in enumerate(mentions)
        if (span := _span(one, is_likely=scanner.is_clear or any(linked[at : at + 2])))
    ]
    if not dated:
        return None
    # A date of the Islamic calendar is usually given with its conversion, which is more exact.
    dated = [(one, span) for one, span in dated if one.era != "ah"] or dated

    def covering(*styles: Style) -> Span:
        spans = (one.day.settled(styles) if one.day else span for one, span in dated)
        return Span.covering(map(_widened, (one for one, _ in dated), spans))

    days = [one.day for one, _ in dated if one.day]
    shows = next((day.shows for day in days if day.shows is not None), None)
    styles = {style for day in days for style, _ in day.choices}
    span = covering() if shows is None else covering(shows)
    choices = () if shows in styles else tuple((style, covering(style)) for style in styles)
    is_marked = any(one.day or one.era or one.unit > 1 or len(one.digits) > 3 for one, _ in dated)
    is_marked |= any(one.circa for one, _ in dated)
    is_clear = scanner.is_clear and is_marked and all(day.is_clear for day in days)
    margin = max(min(written.start for _, written in dated) - span.start, 0)
    return Reading(span, shows, choices, margin, is_clear)


def _share_eras(mentions: list[Mention]) -> None:
    """Both ends of "A.H. 950-60" and of "664-30 B.C." have the era."""
    for first, second in pairwise(mentions):
        if first.era_leads and second.link and second.link != "/" and not second.era:
            second.era, second.era_leads = first.era, True
    for second, first in pairwise(reversed(mentions)):
        if second.link and not (first.era or second.era_leads):
            is_conversion = second.link == "/" and second.era == "ah" and len(first.digits) == 4
            first.era = "" if is_conversion else second.era


def _complete_years(mentions: list[Mention]) -> None:
    for first, second in pairwise(mentions):
        if first.is_ordinal or second.is_ordinal or not (first.digits and second.digits):
            continue
        missing = len(first.digits) - len(second.digits)
        if not second.link or missing <= 0 or len(first.digits) < 3:
            continue
        if first.era == second.era == "bc":
            # 1479-58 B.C. is short, but 664-30 B.C. is not.
            year = first.digits[:missing] + second.digits
            if len(first.digits) == 4 and missing >= 2 and int(year) < int(first.digits):
                second.digits = year
        elif first.era not in ("bc", "bp") and second.era in ("", first.era):
            second.digits = str(calendar.second_year(int(first.digits), second.digits) or "")


def _span(mention: Mention, *, is_likely: bool) -> Span | None:
    """As it is written. None for a number that is no year, such as that of "Dynasty 18"."""
    if mention.day:
        return mention.day.span
    if not mention.digits:
        return None
    number, unit, era = int(mention.digits), mention.unit, mention.era
    fewest_digits = 4 - (is_likely or mention.circa) - (is_likely and mention.circa)
    if unit == 1 and not era and len(mention.digits) < fewest_digits:
        return None
    first = (number - 1) * unit if mention.is_ordinal else number
    last = first + unit - 1
    if era == "ah":
        first, last = _from_hijri(first), _from_hijri(last + 1)
    elif era == "bp":
        first, last = _RADIOCARBON_PRESENT - last, _RADIOCARBON_PRESENT - first
    elif era == "bc":
        first, last = -last, -first
    if first > _LATEST_YEAR or first == last == 0:
        return None
    if mention.days and first == last:
        return _days(first, mention.days)
    if mention.parts and unit > 1:
        starts, ends = zip(*mention.parts, strict=True)
        last = first + math.ceil(round(unit * max(ends), 6)) - 1
        first += math.floor(round(unit * min(starts), 6))
    return calendar.years(first or 1, last or -1)


def _from_hijri(year: int) -> int:
    """The year in which a lunar year begins. The first began in July 622."""
    return math.floor(622.54 + (year - 1) * 0.970224)


def _days(year: int, days: list[list[int]]) -> Span | None:
    """In "3-5 March" and in "March 3-5", one month serves both days."""
    month = next((month for month, _ in days if month), 0)
    spans = []
    for own, day in days:
        month = own or month
        spans.append(calendar.span_of(year, month, day) or calendar.span_of(year, month))
    if len(spans) > 1 and spans[0] and spans[-1] and spans[0].start > spans[-1].start:
        spans[0] = Span(spans[0].start - calendar.YEAR, spans[0].end - calendar.YEAR)
    return Span.covering(filter(None, spans)) if any(spans) else None


def _widened(mention: Mention, span: Span) -> Span:
    is_exact = span.end - span.start < calendar.YEAR
    circa = CIRCA_YEARS * (mention.circa and not is_exact)
    earlier, later = max(circa, OPEN_YEARS * mention.before), max(circa, OPEN_YEARS * mention.after)
    return Span(span.start - earlier * calendar.YEAR, span.end + later * calendar.YEAR)
