"""The words of dates in the main European languages, folded."""

import re
from functools import cache

from tagbridge_models.lexicon.folding import fold

_MONTH_LANGUAGES = "en de fr es it pt nl ca da nb sv fi pl cs hu ro ru uk el tr"


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _numbered(*lists: str) -> dict[str, int]:
    """Each list counts from 1, and `/` joins the words for one number."""
    return {
        word: number
        for text in lists
        for number, spellings in enumerate(text.split(), 1)
        for word in spellings.split("/")
    }


CIRCA = _set(
    "c ca cca cir circ circa about around approx approximately abt um gegen etwa vers env environ "
    "hacia h aprox alrededor cerca verso intorno omstreeks rond omkring omkr noin ok okolo kolem "
    "kb около ок ~"
)
BEFORE = _set("before by until pre ante vor bis avant antes entro voor fore przed pred до <")
AFTER = _set("after post nach apres despues dopo depois apos na efter etter po после >")
EARLIER = _set("earlier fruher")
LATER = _set("later spater")
PRESENT = _set("present ongoing today heute")
RANGE = _set("- / .. to through or and & bis oder und a au al ou et o y e ate tot of en till til")
"""What joins two dates of which one may be short, as in "1852 or 53"."""

PARTS = {
    word: part
    for part, text in {
        (0.0, 0.35): "early beginning start anfang anf fruhes fruhe fruhen debut principios "
        "comienzos inicio inicios inizio inizi begin vroeg vroege poczatek pocz начало",
        (0.3, 0.7): "mid middle mitte milieu mediados meados midden середина",
        (0.65, 1.0): "late end ende spates spate spaten fin finales fines fine final finais fim "
        "eind einde laat koniec kon конец",
    }.items()
    for word in text.split()
}
FRACTIONS = {
    **dict.fromkeys(_set("half halfte h moitie mitad meta metade helft polowa pol половина"), 2),
    **dict.fromkeys(_set("third drittel tiers tercio terzo треть"), 3),
    **dict.fromkeys(_set("quarter viertel quart cuarto quarto quartel kwart cwierc четверть"), 4),
    **dict.fromkeys(_set("decade jahrzehnt decennie decada decennio"), 10),
}
LAST = -1
ORDINALS = _numbered(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
    "erste/erstes/ersten zweite/zweites/zweiten dritte/drittes/dritten viertes",
    "premier/premiere seconde/deuxieme troisieme quatrieme",
    "primer/primera/primeiro/primeira segundo/segunda tercer/terceiro",
    "primo/prima secondo/seconda terzo",
    "eerste tweede derde vierde",
    "первая вторая третья",
) | dict.fromkeys(_set("last letztes letzte dernier derniere ultimo ultima laatste"), LAST)
ORDINAL_ENDINGS = "st|nd|rd|th|d|eme|ere|er|re|me|e|ste|de|te[nrs]?|o|a|°"

UNITS = {
    **dict.fromkeys(
        _set(
            "century centuries cent cen c jahrhundert jahrhunderts jh jhd jhdt jhs siecle siecles "
            "s siglo siglos segle secolo secoli sec seculo seculos eeuw wiek wieku w stoleti stol "
            "arhundrede arh szazad век века вв в"
        ),
        100,
    ),
    **dict.fromkeys(
        _set("millennium millennia millenium mill jahrtausend jt millenaire milenio millennio"),
        1_000,
    ),
}
UNITS_BEFORE = _set("s siglo siglos segle sec secolo secoli seculo seculos milenio")
"""As in "siglo XIX"."""
DECADE_BEFORE = _set("annees anos anni jaren lata")
DECADE_ENDINGS = "'?s|ies|er|ern|-?tal(?:l?et)?|-?erne|-luku|-luvu[a-z]+|-[ех]"

ERAS = {
    "bc": r"b\.? ?c\.?(?: ?e\b)?|v(?:oor|or)?\.? ?chr(?:istus)?|v\. ?u\. ?z|"
    r"av(?:ant)?\.? ?(?:j\.?-? ?c|n\.? ?e|notre ere)|a\.? ?(?:de )?c|f\.? ?kr|ekr|"
    r"p\.? ?n\.? ?e|pr\. ?n\. ?l|до н\.? ?э",
    "ad": r"a\.? ?d|c\.? ?e|n(?:a|ach)?\.? ?chr(?:istus)?|ap(?:r|res)?\.? ?j\.?-? ?c|"
    r"d\.? ?(?:de )?c|e\. ?kr|jkr|n\. ?e|н\. ?э",
    "ah": r"a\.? ?h",
    "bp": r"b\.?p",
}

OTHERS = _set(
    "the in on at from between de du des del della di do da van der im am zwischen entre tra fra "
    "tussen von le el jahre probably possibly perhaps likely dated datable date made printed "
    "published cast designed modeled modelled painted begun completed reworked exhibited "
    "patented issued negative print n d "
    "spring summer autumn fall winter wohl datiert r г гг года ? % , . ( ) [ ] { } ; :"
)
"""They say nothing that is used, but are at home in a date."""

UNDATED = _set(
    "nd na nodate undated notdated unknown dateunknown unknowndate datenotknown none null "
    "oj od ohnejahr ohnedatum undatiert unbekannt sd sa sansdate nondate inconnue sf sinfecha "
    "senzadata semdata zj ongedateerd onbekend 0 00000000 00000000000000"
) | {""}

_ROMAN = re.compile(r"(x{0,2})(ix|iv|v?i{0,3})(?:e|eme|er|o|°)?")
_ROMAN_UNITS = _numbered("i ii iii iv v vi vii viii ix")


def roman(word: str) -> int:
    """0 unless it is a Roman numeral that could be a century."""
    found = _ROMAN.fullmatch(word)
    return 10 * len(found[1]) + _ROMAN_UNITS.get(found[2], 0) if found else 0


@cache
def months() -> dict[str, int]:
    """Full and short names from the Unicode CLDR. The earlier language has a shared one."""
    from babel.dates import get_month_names

    found = {"sept": 9, "janner": 1, "maerz": 3, "mrz": 3}
    for language in _MONTH_LANGUAGES.split():
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                for number, name in get_month_names(width, context, language).items():
                    if len(word := re.split("[ ']", fold(name))[-1].rstrip(".")) >= 3:
                        found.setdefault(word, number)
    return found
