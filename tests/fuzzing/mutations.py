"""Turns a valid input into one that is nearly valid."""

import re

STRETCHED_BYTES = 100_000

_TROUBLE = (
    *(b"\0", b"\xff", b"\xef\xbb\xbf", b"\r", b"\n", b"\t", b" ", b'"', b"'", b"\\", b"%", b"|"),
    *(b",", b";", b"/", b".", b"..", b"-", b"(", b"[", b"{", b"<", b"&", b"=", b"?", b"*", b"#"),
    *(
        b"0",
        b"-1",
        b"1e999",
        b"NaN",
        b"inf",
        b"1/0",
        b"9" * 20,
        b"9" * 5_000,
        b"null",
        b"[]",
        b"{}",
    ),
    *(b"\\ud800", b"\\u0000", b"&#0;", b"&#x85;", b"\xff\xff\xff\xff", b"\x7f\xff\xff\xff"),
    *(
        text.encode()
        for text in ("²", "٣", "İ", "ß", "ﬁ", "\u0301", "\u2028", "雪", "😀", "–", "ﷺ")
    ),
)
_VALUE = re.compile(rb'(?<==")[^"<>]*(?=")|(?<=>)[^<>]+(?=<)|\d+|[A-Z]+')
_TOKEN = re.compile(rb"<[^<>]*>|\w+|\W")


def mutated(data, random, others):
    """One to three changes. `others` are inputs to borrow from."""
    for _ in range(random.choice([1, 1, 2, 3])):
        start, end = _span(data, random)
        donor = random.choice(others)
        new = random.choice(
            [
                b"",
                b"%d" % random.randrange(10 ** random.randint(1, 12)),
                random.choice([b"XFD", b"ZZZ", b"1e308", b"-0.5", b"#N/A", b"0;0", b"s", b"d"]),
                random.choice(_TROUBLE),
                random.choice(_TROUBLE) + data[start:end],
                random.randbytes(end - start),
                data[start:end] * 2,
                donor[slice(*_span(donor, random))],
            ]
        )
        data = data[:start] + new + (data[end:] if random.random() > 0.02 else b"")
    return data


def stretched(data, random):
    """With one part repeated many times, which shows a parser whose time grows too fast."""
    start, end = _span(data, random)
    part = random.choice([data[start:end] or b" ", random.choice(_TROUBLE)])
    times = STRETCHED_BYTES // len(part)
    if random.random() < 0.2:  # Distinct repeats, since many parsers drop equal ones.
        middle = len(part) // 2
        repeats = b"".join(b"%s%d%s" % (part[:middle], n, part[middle:]) for n in range(times))
        return data[:start] + repeats[:STRETCHED_BYTES] + data[start:]
    return data[:start] + part * times + data[start:]


def _span(data, random):
    """A few bytes, a value between the markup, or a few whole words, signs and XML tags."""
    if random.random() < 0.4 and (values := list(_VALUE.finditer(data))):
        return random.choice(values).span()
    start = random.randint(0, len(data))
    if random.random() < 0.3:
        return start, min(start + random.choice([0, 1, 2, 4]), len(data))
    tokens = list(_TOKEN.finditer(data, start, start + 200))[1 : random.randint(2, 5)]
    return (tokens[0].start(), tokens[-1].end()) if tokens else (start, start)
