"""Whether a field holds dates, numbers or text, judged by its key and a sample of its values."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from tagbridge.fields.dates import is_undated, read_date
from tagbridge.fields.numbers import read_number
from tagbridge_models.lexicon.folding import fold

Kind: TypeAlias = Literal["text", "number", "date"]

_DATE_KEY = re.compile(
    r"(?<!candi)(?<!man)date[ds]?(?![a-z])|(?<![a-z])(?:date|dating|data$|datazione|fecha|"
    r"created|taken)|dat(?:um|ierung|ering|ation|o\b)|дата"
)
_YEAR_KEY = re.compile(r"year|jahr|jaar|(?<![a-z])(?:annee|anno|ano|ar|rok|год)(?![a-z])")
_NUMBER_KEY = re.compile(
    r"number|nummer|numero|accession|inventa|identifi|signatur|shelfmark|objectid|"
    r"(?<![a-z])(?:no|nr|num|id|inv|acc|ref|reference|code|sku|isbn|version)(?![a-z])"
)
_LIKELY_YEAR = re.compile(r"(?:1\d|20)\d\d(?:\.0)?")


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    has_dates: bool
    """Whether enough values are dates for a bound such as `1900-05` to mean a date."""


def judge(key: str, sample: Mapping[str, int]) -> Verdict:
    """`sample` says how often each value occurs. "n.d." and the like count for nothing."""
    name, counts = fold(key), Counter[str]()
    for text, count in sample.items():
        for trait in () if is_undated(text) and text != "0" else _traits(text):
            counts[trait] += count
    total, numbers, clear = counts["value"], counts["number"], counts["clear date"]
    says_date, says_year = _DATE_KEY.search(name), _YEAR_KEY.search(name)
    is_identifier = bool(_NUMBER_KEY.search(name)) and not (says_date or says_year)
    if says_date or (says_year and counts["date that is no number"]):
        is_date = counts["date"] > total / 4
    else:
        is_date = clear > 0 and clear + counts["year"] >= total / 2 and not is_identifier
    if is_date:
        return Verdict("date", has_dates=True)
    if numbers and numbers >= total * (0.9 if is_identifier else 0.5):
        return Verdict("number", has_dates=not is_identifier and counts["year"] > 0)
    return Verdict("text", has_dates=not is_identifier and clear > total / 10)


def _traits(text: str) -> list[str]:
    number, date = read_number(text), read_date(text)
    traits = {
        "value": True,
        "number": number,
        "year": _LIKELY_YEAR.fullmatch(text),
        "date": date and not (number and len(text) < 3),
        "date that is no number": date and not number,
        "clear date": date and date.is_clear,
    }
    return [trait for trait, holds in traits.items() if holds]
