"""Dates as catalogues write them."""

import csv
import random

import pytest

from support import dataset
from tagbridge.fields.dates import calendar, read_date
from tagbridge.fields.readings import Style

# fmt: off
YEARS = {
    "1870": (1870, 1870), "1907.0": (1907, 1907), "-500": (-500, -500), "1876 (?)": (1876, 1876),
    "1852–55": (1852, 1855), "1852-55": (1852, 1855), "1901–05": (1901, 1905),
    "1898–02": (1898, 1902), "1901-5": (1901, 1905), "1893/94": (1893, 1894),
    "1850 or 1851": (1850, 1851), "1850 or 51": (1850, 1851), "1800 - 1897": (1800, 1897),
    "ca. 1890": (1885, 1895), "c.1801–9": (1796, 1809), "c1890": (1885, 1895),
    "ca. 1901-08": (1896, 1908), "1890 ca.": (1885, 1895), "ca. 1890, printed 1920": (1885, 1920),
    "1890, printed later": (1890, 1890), "1890 or later": (1890, 1900),
    "before 1900": (1890, 1900), "by 1893": (1883, 1893), "after 1595": (1595, 1605),
    "not before 1595": (1595, 1605), "[between 1890 and 1900]": (1890, 1900),
    "1920s": (1920, 1929), "1920's": (1920, 1929), "1920s–30s": (1920, 1939),
    "late 1720s": (1726, 1729), "early or mid-1650s": (1650, 1656), "1800s": (1800, 1899),
    "189-?": (1890, 1899), "[189-]": (1890, 1899), "18--": (1800, 1899),
    "19th century": (1800, 1899), "late 19th century": (1865, 1899), "19th c.": (1800, 1899),
    "mid-19th-century": (1830, 1869), "nineteenth century": (1800, 1899), "C19": (1800, 1899),
    "first half of the 18th century": (1700, 1749), "3rd quarter 18th century": (1750, 1774),
    "first third of the 18th century": (1700, 1733), "18th–19th century": (1700, 1899),
    "late 17th–early 18th century": (1665, 1734), "mid–late 18th century": (1730, 1799),
    "last quarter of the 10th–first half of the 11th century": (975, 1049),
    "late 19th century–1910": (1865, 1910), "1790–early 19th century": (1790, 1834),
    "300 B.C.": (-300, -300), "664–30 B.C.": (-664, -30), "1479–58 BCE": (-1479, -1458),
    "30 B.C.–A.D. 14": (-30, 14), "A.D. 50–75": (50, 75), "100 BC–200 AD?": (-100, 200),
    "50–75 CE": (50, 75), "6th–5th century B.C": (-599, -400), "500–1500": (500, 1500),
    "1st century BCE–3rd century CE": (-99, 299), "early 5th century B.C.": (-499, -465),
    "2nd millennium B.C.": (-1999, -1000), "10,000–8000 B.C.": (-10000, -8000),
    "Dynasty 18, ca. 1479–1458 B.C.": (-1484, -1458), "Ming dynasty (1368–1644)": (1368, 1644),
    "Tang dynasty (618–907)": (618, 907), "Han dynasty (206 B.C.–A.D. 220)": (-206, 220),
    "18th Dynasty, 14th century B.C.": (-1399, -1300), "Dynasty 12–13, 1900 B.C.": (-1900, -1900),
    "dated A.H. 1119/A.D. 1707": (1707, 1707), "dated 950 AH/1543–44 CE": (1543, 1544),
    "A.H. 1119": (1707, 1708), "dated A.H. 950/1543–44": (1543, 1544), "3000 BP": (-1050, -1050),
    "um 1900": (1895, 1905), "2. Hälfte 19. Jh.": (1850, 1899), "1920er Jahre": (1920, 1929),
    "18./19. Jahrhundert": (1700, 1899), "500 v. Chr.": (-500, -500), "1850 bis 60": (1850, 1860),
    "vers 1650": (1645, 1655), "fin du XIXe siècle": (1865, 1899), "années 1930": (1930, 1939),
    "1ère moitié du XVIIe siècle": (1600, 1649), "IIe siècle av. J.-C.": (-199, -100),
    "siglo XVII": (1600, 1699), "s. XVI-XVII": (1500, 1699), "hacia 1600": (1595, 1605),
    "seconda metà del XVI secolo": (1550, 1599), "sec. IV a.C.": (-399, -300),
    "17de eeuw": (1600, 1699), "2 poł. XVIII w.": (1750, 1799), "1800-talet": (1800, 1899),
    "конец XIX века": (1865, 1899), "1984?": (1984, 1984), "1984~": (1979, 1989),
    "201X": (2010, 2019), "19XX": (1900, 1999), "1964/2008": (1964, 2008),
    "1985/..": (1985, 1995), "../1985": (1975, 1985), "[1667,1668,1670..1672]": (1667, 1672),
    "1985-XX-XX": (1985, 1985), "1985-21": (1985, 1985), "Y-12000": (-12000, -12000),
    "13–15th century": (1200, 1499), "19thC": (1800, 1899), "ca. 50": (45, 55),
    "turn of the 20th century": (1895, 1905),
    "-0500/-0400": (-500, -400), "Spring 1890": (1890, 1890), "1999-00-00": (1999, 1999),
}
DAYS = {
    "1999-12-24": "1999-12-24", "24.12.1999": "1999-12-24", "12/24/1999": "1999-12-24",
    "3. 4. 1999": "1999-4-3", "1999/12/24": "1999-12-24", "19991224": "1999-12-24",
    "1999:12:24 18:30:05": "1999-12-24", "1999-12-24T23:30:00+02:00": "1999-12-24",
    "12/24/1999 6:30 PM": "1999-12-24", "24/12/99": "1999-12-24", "24-Dec-99": "1999-12-24",
    "March 3, 1901": "1901-3-3", "3rd March 1901": "1901-3-3", "3. März 1901": "1901-3-3",
    "1er août 1901": "1901-8-1", "3 de marzo de 1901": "1901-3-3", "1901 March 3": "1901-3-3",
    "3 maja 1791": "1791-5-3", "Sept. 3, 1901": "1901-9-3", "1999年12月24日": "1999-12-24",
    "Tue, 03 Mar 2020 10:00:00 +0100": "2020-3-3", "03-Mar-1901": "1901-3-3",
    "June 1889": "1889-6-1 1889-6-31", "1901-05": "1901-5-1 1901-5-31",
    "05/1901": "1901-5-1 1901-5-31", "March 3–5, 1901": "1901-3-3 1901-3-5",
    "3–5 March 1901": "1901-3-3 1901-3-5", "June–July 1889": "1889-6-1 1889-7-31",
    "28 February – 3 March 1901": "1901-2-28 1901-3-3", "03/04/1999": "1999-3-4 1999-4-3",
    "December 1900–January 1901": "1900-12-1 1901-1-31", "2004-06~": "2004-6-1 2004-6-31",
    "2004-06/2006-08": "2004-6-1 2006-8-31", "2004-02-01/2005-02-08": "2004-2-1 2005-2-8",
    "24.12.1999-02.01.2000": "1999-12-24 2000-1-2", "1985-04-XX": "1985-4-1 1985-4-31",
}
# fmt: on


def years(text):
    start, end = read_date(text).span
    return calendar.year_of(start), calendar.year_of(end - 1)


def day(moment):
    year, rest = divmod(int(moment), calendar.YEAR)
    return f"{year}-{rest // calendar.MONTH + 1}-{rest % calendar.MONTH // calendar.DAY + 1}"


def test_years_decades_and_centuries():
    assert {text: read_date(text) and years(text) for text in YEARS} == YEARS


def test_months_and_days():
    def days(start, end):
        return " ".join(dict.fromkeys((day(start), day(end - 1))))

    assert {text: (found := read_date(text)) and days(*found.span) for text in DAYS} == DAYS


@pytest.mark.parametrize(
    "text",
    ["n.d.", "", "Dynasty 18", "1975.1.124", "2006.235.21", "0", "0000:00:00 00:00:00", "May"],
)
def test_what_is_no_date(text):
    assert read_date(text) is None


@pytest.mark.parametrize("text", ["1890", "Rogers Fund, 1907", "29.10.12", "100-120", "12.1999"])
def test_what_is_a_date_only_among_dates(text):
    assert not read_date(text).is_clear


def test_an_ambiguous_date_has_a_reading_for_each_style():
    reading = read_date("03/04/1999")
    assert day(reading.settled({Style.DAY_FIRST}).start) == "1999-4-3"
    assert day(reading.settled({Style.MONTH_FIRST}).start) == "1999-3-4"
    assert read_date("24/12/1999").shows is Style.DAY_FIRST
    assert day(read_date("03/04/1999 - 24/12/1999").span.start) == "1999-4-3"


def test_any_mixture_of_dates_gives_a_span_or_nothing():
    chance = random.Random(0)
    pieces = [piece for text in (*YEARS, *DAYS) for piece in (text, *text.split())]
    pieces += ["0", "00", "0th", "²", "٣", "99999999999", "0s", "last", "-", "/", "..", "B.C."]
    for _ in range(5_000):
        text = chance.choice(["", " ", "-"]).join(chance.choices(pieces, k=chance.randint(1, 4)))
        if reading := read_date(text):
            assert reading.span.start <= reading.span.start + reading.margin < reading.span.end, (
                text
            )


def test_the_met_dates_overlap_the_museums_own_years():
    with (dataset("met") / "catalogue.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["Object Date"]]

    def agrees(row):
        first, last = years(row["Object Date"])
        return first <= int(row["Object End Date"]) and last >= int(row["Object Begin Date"])

    right = sum(bool(read_date(row["Object Date"])) and agrees(row) for row in rows)
    print(f"{right} of {len(rows)}")
    assert len(rows) > 400 and right >= 0.98 * len(rows)
