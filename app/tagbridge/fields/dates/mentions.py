"""Finds each year, decade, century or day that a text mentions, with the words that qualify it."""

from dataclasses import dataclass, field

from tagbridge.fields.dates import calendar, numeric, words
from tagbridge.fields.dates.tokens import Token
from tagbridge.fields.readings import Reading

_NOTHING = Token("word", "")


@dataclass
class Mention:
    digits: str = ""
    unit: int = 1
    """Its length in years."""
    is_ordinal: bool = False
    """True for the 19 of "19th century", and false for the 1800 of "1800s"."""
    day: Reading | None = None
    """A date in digits, which needs nothing else."""
    era: str = ""
    era_leads: bool = False
    parts: list[tuple[float, float]] = field(default_factory=list)
    """The shares of it that words such as "early" name."""
    days: list[list[int]] = field(default_factory=list)
    """Months and days within the year. One that is not given is 0."""
    circa: bool = False
    before: bool = False
    after: bool = False
    link: str = ""
    """The word or sign that joins it to the mention before."""


class Scanner:
    """Reads the tokens from left to right. Qualifiers gather in `coming` until a number ends it."""

    def __init__(self, tokens: list[Token]) -> None:
        self.mentions: list[Mention] = []
        self.is_clear = True
        """Whether all the words belong in a date."""
        self._tokens = tokens
        self._at = 0
        self._coming = Mention()
        self._ended_at = -2
        months = [at for at, token in enumerate(tokens) if token.text in words.months()]
        years = [at for at, t in enumerate(tokens) if t.kind == "number" and len(t.text) == 4]
        self._has_months = bool(months)
        self._year_leads = bool(
            months and years and years[-1] < months[-1] and years[0] < months[0]
        )
        while self._at < len(tokens):
            self._read(tokens[self._at])
            self._at += 1
        self._finish()

    def _peek(self, steps: int) -> Token:
        at = self._at + steps
        return self._tokens[at] if 0 <= at < len(self._tokens) else _NOTHING

    def _read(self, token: Token) -> None:
        kind, text = token
        if kind in ("day", "month"):
            self._coming.day = numeric.read(text)
            self._add(text[:4] if self._coming.day is None and kind == "month" else "")
        elif kind == "masked":
            known = text.rstrip("xu_?-")
            self._add(known.ljust(4, "0"), 10 ** (4 - len(known)))
        elif kind == "decade":
            self._add_decade(text)
        elif kind == "era":
            self._era(text)
        elif kind == "word":
            self._word(text)
        elif not text.replace(",", "").isdecimal() or len(text.replace(",", "")) > 8:
            self.is_clear = False
        elif len(text) <= 2:
            self._small_number(int(text), text if kind == "number" else "")
        elif self._peek(-1).text in words.DECADE_BEFORE and text.endswith("0"):
            self._add_decade(text)
        else:
            self._add(text.replace(",", ""))

    def _small_number(self, number: int, digits: str) -> None:
        """`digits` is empty if the number is written as an ordinal."""
        following, last = self._peek(1), self._peek(-1)
        if following.text in words.FRACTIONS:
            count = words.FRACTIONS[following.text]
            place = count if number == words.LAST else min(max(number, 1), count)
            self._coming.parts.append(((place - 1) / count, place / count))
            self._at += 1
        elif number > 0 and (unit := self._unit_ahead()):
            self._coming.is_ordinal = True
            self._at += following.text == "-" and self._peek(2).text in words.UNITS
            self._at += self._peek(1).text in words.UNITS
            self._add(str(number), unit)
        elif digits and self._has_months and last.text == "'":
            self._add(str(calendar.full_year(number)))
        elif digits and last.text in words.DECADE_BEFORE and number % 10 == 0:
            self._add_decade(digits)
        elif self._has_months and 0 < number <= 31 and self._is_beside_month():
            self._day_part(1, number)
        elif digits:
            self._add(digits)
        else:
            self.is_clear = False

    def _unit_ahead(self) -> int:
        """The unit of "siglo XIX", of "19th century", or of the 6th in "6th-early 7th century"."""
        last, coming = self._peek(-1).text, self._coming
        if last in words.UNITS_BEFORE and self._ended_at != self._at - 1:
            return words.UNITS[last]
        is_bare = self._peek(0).kind == "number"
        earlier = self.mentions[-1] if self.mentions and coming.link else None
        if is_bare and earlier and not earlier.is_ordinal and len(earlier.digits) > 2:
            return 0
        is_listed = self._peek(1).text == ","  # As in "Dynasty 18, 14th century".
        for steps in range(1, 12):
            kind, text = self._peek(steps)
            if text in words.UNITS and self._peek(steps + 1).kind != "number":
                return words.UNITS[text]
            if steps == 1 and text in words.UNITS and text != "c":
                return words.UNITS[text]
            counts = kind != "word" or text in words.ORDINALS or words.roman(text)
            qualifies = text in words.PARTS or text in words.FRACTIONS or text in words.CIRCA
            if steps == 1 and text not in words.RANGE and text != ",":
                break
            if not (counts or qualifies or text in words.RANGE or text in words.OTHERS):
                break
            if (kind == "number" and len(text) > 2) or (
                is_bare and kind == "ordinal" and is_listed
            ):
                break
        return earlier.unit if earlier and earlier.is_ordinal and not is_bare else 0

    def _is_beside_month(self) -> bool:
        """Not the 05 of "June 1901-05", which is a year."""
        continues_year = self._peek(-1).text in words.RANGE and len(self._peek(-2).text) == 4
        is_month_ahead = any(self._peek(steps).text in words.months() for steps in (1, 2))
        return is_month_ahead or not (continues_year and self._peek(-2).kind == "number")

    def _day_part(self, place: int, number: int) -> None:
        days = (self.mentions[-1] if self._year_leads and self.mentions else self._coming).days
        if not days or days[-1][place] or (self._peek(-1).text in words.RANGE and days[-1][0]):
            days.append([0, 0])
        days[-1][place] = number

    def _era(self, era: str) -> None:
        if self._ended_at == self._at - 1 and not self.mentions[-1].era:
            self.mentions[-1].era, self._ended_at = era, self._at
        else:
            self._coming.era, self._coming.era_leads = era, True

    def _word(self, word: str) -> None:
        coming, is_first = self._coming, not self.mentions
        if word in words.ORDINALS or (words.roman(word) and self._unit_ahead()):
            self._small_number(words.ORDINALS.get(word) or words.roman(word), "")
        elif word in words.months():
            self._day_part(0, words.months()[word])
        elif word in words.PARTS or word == "meta":
            coming.parts.append(words.PARTS.get(word, words.PARTS["mid"]))
        elif word in words.CIRCA:
            coming.circa = True
        elif word in words.RANGE and not is_first:
            coming.link = coming.link or word
        elif word in words.BEFORE or word in words.EARLIER or word == "..":
            coming.before = True
        elif word in words.AFTER or word in words.LATER:
            coming.after = True
        elif word in words.PRESENT and coming.link:
            self._add(str(calendar.this_year()))
        elif not any(word in known for known in _HARMLESS):
            self.is_clear = False
            self._coming = Mention(days=coming.days, circa=coming.circa)

    def _add_decade(self, digits: str) -> None:
        """The 1800s may be a decade or a century, so they cover both. The 2000s are a decade."""
        if len(digits) == 2 and not (self._coming.link and self.mentions):
            digits = f"19{digits}"
        is_century = digits.endswith("00") and len(digits) > 2 and digits != "2000"
        self._add(digits, 100 if is_century else 10)

    def _add(self, digits: str, unit: int = 1) -> None:
        self._coming.digits, self._coming.unit = digits, unit
        self.mentions.append(self._coming)
        self._coming, self._ended_at = Mention(), self._at

    def _finish(self) -> None:
        """Qualifiers at the end belong to the last mention: "1890 ca." and "1890 or later"."""
        if not self.mentions:
            return
        last, left = self.mentions[-1], self._coming
        last.circa |= left.circa
        last.era = last.era or left.era
        last.parts += left.parts
        if left.link:
            last.before |= left.before
            last.after |= left.after or self._peek(-1).text in ("-", "/", "..")


_HARMLESS = (words.OTHERS, words.RANGE, words.UNITS_BEFORE, words.DECADE_BEFORE, {"'"})
