"""A large catalogue in the shape of the Met's, and queries on it, for catalogue_search.py.

Each record starts from a real one, which gives its department, kind of object and tags. Its title,
artist, medium and donor are drawn from endless lists by a power law, so that a few are very common
and new ones keep coming, as in a real catalogue. Each list begins with the real values. Further
titles and media are real ones with words replaced, by a power law over the real words, WordNet's
and made-up names. Names are made up letter by letter in the style of the real artists' names.
"""

import csv
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache, lru_cache
from random import Random

from tagbridge_models.files import SHIPPED, ModelFile
from tagbridge_models.lexicon.english import STOP_WORDS

NUMBER, TITLE, ARTIST, DATE = "Object Number", "Title", "Artist Display Name", "Object Date"
COPIED = ("Department", "Object Name", "Culture", "Country", "Classification", "Is Highlight")
FACETS = ("Department", "Classification", "Culture")

_WORD = re.compile(r"[^\W\d_]{3,}")
# Share of records, and `_rank`'s exponent and offset, for each list.
_TITLES, _ARTISTS = (0.98, 1.17, 20), (0.7, 1.5, 150)
_MEDIA, _DONORS = (1, 1.4, 4), (1, 1.5, 30)
_WORDS, _TAGS = (1.45, 150), (2.2, 150)


def _rank(random, exponent, offset):
    """A number from 0 up, with a chance in proportion to (rank + offset) ** -exponent."""
    return int(offset * (random.paretovariate(exponent - 1) - 1))


def _commonest(values):
    return [value for value, _ in Counter(filter(None, values)).most_common()]


class Catalogue:
    """The same seed always gives the same records."""

    def __init__(self, path, seed):
        with path.open(encoding="utf-8-sig", newline="") as stream:
            self._real = list(csv.DictReader(stream))
        self._seed = seed
        self._columns = {key: _commonest(row[key] for row in self._real) for key in self._real[0]}
        self._tags = _commonest(tag for row in self._real for tag in row["Tags"].split("|"))
        self._words = _commonest(
            word.lower()
            for row in self._real
            for word in _WORD.findall(row[TITLE])
            if word.lower() not in STOP_WORDS
        )
        arrays = ModelFile.load(SHIPPED / "lexicon.npz").arrays
        nouns, others = (
            sorted(filter(_WORD.fullmatch, arrays[name].tobytes().decode().split()))
            for name in ("words", "other_words")
        )
        self._tags += [noun.title() for noun in Random(seed).sample(nouns, 2_000)]
        rare = sorted({*nouns, *others} - {*self._words})
        self._words += Random(seed).sample(rare, len(rare))
        names = [_WORD.findall(name) for name in self._columns[ARTIST]]
        self._given = [name[0] for name in names if len(name) > 1]
        self._next_letters = defaultdict(list)
        for word in {word: 0 for name in names for word in name if word.istitle()}:
            text = f"^^{word}$"
            for at in range(2, len(text)):
                self._next_letters[text[at - 2 : at]].append(text[at])
        self._title = lru_cache(100_000)(self._make_title)
        self._medium, self._name = cache(self._make_medium), cache(self._make_name)
        self._word = cache(self._make_word)

    def records(self, count):
        """Each is `id`, `tags`, `fields`, and the `years` that its date was written from."""
        random, lots = Random(self._seed), Counter()
        # A gift of many objects is numbered 17.190.1, 17.190.2 and so on.
        left = 0
        for number in range(count):
            if not left:
                year, left = random.randint(1875, 2024), min(_rank(random, 2.0, 2) + 1, 3_000)
                lots[year % 100 if year < 1970 else year] += 1
                lot = (
                    f"{year % 100:02d}.{lots[year % 100]}"
                    if year < 1970
                    else f"{year}.{lots[year]}"
                )
                size, donor = left, self._donor(_rank(random, *_DONORS[1:]))
            left -= 1
            real = random.choice(self._real)
            date, years = _date(random, int(real["Object Begin Date"]))
            height, width = (round(random.lognormvariate(3.5, 0.9), 1) for _ in "hw")
            inches = f"{height / 2.54:.0f} x {width / 2.54:.0f}"
            fields = {
                NUMBER: f"{lot}.{size - left}" if size > 1 else lot,
                TITLE: self._draw(random, self._title, *_TITLES),
                ARTIST: self._draw(random, self._artist, *_ARTISTS),
                DATE: date,
                "Medium": self._draw(random, self._medium, *_MEDIA),
                "Dimensions": f"{inches} in. ({height} x {width} cm)",
                "Credit Line": f"{donor}, {year}",
            } | {key: real[key] for key in COPIED}
            tags = [
                self._tags[_rank(random, *_TAGS) % len(self._tags)]
                if random.random() < 0.3
                else tag
                for tag in real["Tags"].split("|")
                if tag
            ]
            yield {
                "id": f"DP{100_000 + number}.jpg",
                "tags": list(dict.fromkeys(tags)),
                "fields": {key: value for key, value in fields.items() if value.strip()},
                "years": years,
            }

    @staticmethod
    def _draw(random, make, share, exponent, offset):
        return make(_rank(random, exponent, offset)) if random.random() < share else ""

    def _make_title(self, rank):
        return self._varied(TITLE, rank, 0.7)

    def _make_medium(self, rank):
        return self._varied("Medium", rank, 0.4)

    def _varied(self, key, rank, share):
        real = self._columns[key]
        if rank < len(real):
            return real[rank]
        random = Random(f"{self._seed} {key} {rank}")

        def replaced(match):
            if match[0].lower() in STOP_WORDS or random.random() > share:
                return match[0]
            word = self._word(_rank(random, *_WORDS))
            return word.title() if match[0].istitle() else word

        return _WORD.sub(replaced, random.choice(real))

    def _make_word(self, rank):
        if rank < len(self._words):
            return self._words[rank]
        return self._surname(Random(f"{self._seed} word {rank}")).lower()

    def _artist(self, rank):
        real = self._columns[ARTIST]
        return real[rank] if rank < len(real) else self._name(rank)

    def _donor(self, rank):
        real = self._columns["Credit Line"]
        if rank < len(real):
            return re.sub(r",? \d{4}.*", "", real[rank])
        return f"{('Gift', 'Bequest')[rank % 4 == 0]} of {self._name(-rank)}"

    def _make_name(self, rank):
        random = Random(f"{self._seed} name {rank}")
        given = random.sample(self._given, random.choice((1, 1, 2)))
        return " ".join([*given, self._surname(random)])

    def _surname(self, random):
        while True:
            text = "^^"
            while text[-1] != "$":
                text += random.choice(self._next_letters[text[-2:]])
            if 5 <= len(word := text.strip("^$")) <= 12:
                return word


def _date(random, near):
    """A date in one of the catalogue's common forms, and its first and last year."""
    year = min(near + random.randint(-40, 40), 2010) or 1
    if year < 0:
        return f"ca. {-year} BCE", (year - 5, year + 5)
    last, century = year + random.randint(1, 15), year // 100 + 1
    ending = "th" if 3 < century < 21 else ("st", "nd", "rd")[century % 10 - 1]
    forms = [
        (f"{year}", (year, year)),
        (f"ca. {year}", (year - 5, year + 5)),
        (f"{year}–{str(last)[-2:] if last // 100 == year // 100 > 9 else last}", (year, last)),
        (f"{century}{ending} century", (100 * century - 100, 100 * century - 1)),
        ("", None),
    ]
    return random.choices(forms, (35, 25, 20, 14, 6))[0]


def read(path):
    with path.open(encoding="utf-8") as stream:
        yield from map(json.loads, stream)


def write(path, records):
    """Returns how many distinct titles, artists and words the records have."""
    titles, artists, words = set(), set(), set()
    with path.open("w", encoding="utf-8") as stream:
        for record in records:
            stream.write(json.dumps(record, ensure_ascii=False) + "\n")
            for key, seen in ((TITLE, titles), (ARTIST, artists)):
                if (value := record["fields"].get(key, "")) not in seen:
                    seen.add(value)
                    words.update(_WORD.findall(value.lower()))
    return {"titles": len(titles), "artists": len(artists), "words in them": len(words)}


@dataclass(frozen=True)
class Query:
    """A first hit is right if its field `key` has `value`. Many records may share a title."""

    text: str
    key: str | None = None
    value: str | None = None
    department: str | None = None
    from_year: int | None = None
    facets: tuple[str, ...] = ()

    def is_answered_by(self, value):
        """Queries are in lower case, so they cannot tell "Self-portrait" from "Self-Portrait"."""
        return self.key is not None and self.value.lower() in (value or "").lower().split("|")


def queries(path, count, each, seed):
    """Lists of `each` queries by their kind, made from records that are drawn at random."""
    random = Random(f"queries {seed}")
    chosen = set(random.sample(range(count), min(count, 12 * each)))
    with path.open(encoding="utf-8") as stream:
        records = [json.loads(line) for at, line in enumerate(stream) if at in chosen]
    random.shuffle(records)
    kinds = defaultdict(list)
    for record in records:
        fields = record["fields"]
        words = _WORD.findall(" ".join([fields.get(TITLE, ""), *record["tags"]]).lower())
        if (words := sorted(set(words) - STOP_WORDS)) and record["years"]:
            text = " ".join(random.sample(words, min(len(words), random.choice((1, 2)))))
            year = record["years"][0] - random.randint(0, 100)
            narrowed = {"department": fields["Department"], "from_year": year}
            # The three that are compared come second, so that any cache helps them alike.
            kinds["words, for the first time"].append(Query(text))
            kinds["words"].append(Query(text))
            kinds["words, 3 facets"].append(Query(text, facets=FACETS))
            kinds["words, 2 filters, 3 facets"].append(Query(text, facets=FACETS, **narrowed))
    # No record is asked for twice, so that no engine answers from what it has just worked out.
    for kind, key, retyped in (
        ("title", TITLE, str.lower),
        ("title, misspelt", TITLE, lambda text: _misspelt(text.lower(), random)),
        ("artist", ARTIST, str.lower),
        ("artist, misspelt", ARTIST, lambda text: _misspelt(text.lower(), random)),
        ("number", NUMBER, str),
        ("number, other signs", NUMBER, lambda text: text.replace(".", random.choice("- /"))),
        ("number, misspelt", NUMBER, lambda text: _wrong_digit(text, random)),
    ):
        while len(kinds[kind]) < each and records:
            value = records.pop()["fields"].get(key, "").split("|")[0]
            # Quotation marks and a leading minus are operators, which nobody copies by intent.
            if value and (text := retyped(re.sub(r'["“”]|(?<!\w)-', "", value))):
                kinds[kind].append(Query(text, key, value))
    return {kind: some[:each] for kind, some in kinds.items()}


def _misspelt(text, random):
    """With one slip in one word of five letters or more; None if there is no such word."""
    if not (words := [word for word in _WORD.finditer(text) if len(word[0]) >= 5]):
        return None
    word, letter = random.choice(words), random.choice("abcdefghijklmnopqrstuvwxyz")
    at = random.randrange(word.start(), word.end() - 1)
    head, (a, b), tail = text[:at], text[at : at + 2], text[at + 2 :]
    slip = random.choice([a, b + a, a + letter, a + letter + b])
    return head + slip + tail if slip != a + b else None


def _wrong_digit(text, random):
    at = random.choice([at for at, sign in enumerate(text) if sign.isdigit()])
    return f"{text[:at]}{(int(text[at]) + random.randint(1, 9)) % 10}{text[at + 1 :]}"
