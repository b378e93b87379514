"""Numbers, the text of filters, and the filters of a public view."""

import pytest

from tagbridge.errors import InvalidInputError
from tagbridge.fields import conditions, strict
from tagbridge.fields.conditions import Condition
from tagbridge.fields.numbers import read_number
from tagbridge.fields.readings import Style


@pytest.mark.parametrize(
    ("text", "with_point", "with_comma"),
    [
        ("1e3", 1000, 1000),
        ("145,5", 145.5, 145.5),
        ("0,123", 0.123, 0.123),
        ("1,234", 1234, 1.234),
        ("1.234", 1.234, 1234),
        ("-1,234.5", -1234.5, -1234.5),
        ("1.234.567,5", 1234567.5, 1234567.5),
        ("1 234,5", 1234.5, 1234.5),
    ],
)
def test_numbers(text, with_point, with_comma):
    reading = read_number(text)
    assert reading.settled({Style.DECIMAL_POINT}).start == with_point
    assert reading.settled({Style.DECIMAL_COMMA}).start == with_comma


@pytest.mark.parametrize("text", ["", "12 cm", "1,2,3", "29.100.12", "1e999", "nan", "1_000"])
def test_what_is_no_number(text):
    assert read_number(text) is None


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        ("a!=b", {"a"}, ("a", "!=", "b")),
        ("a!=b", {"a", "a!"}, ("a!", "=", "b")),
        ("a>b=c", {"a"}, ("a", ">", "b=c")),
        ("a>b=c", {"a", "a>b"}, ("a>b", "=", "c")),
        ("a=b>c", {"a", "a=b"}, ("a", "=", "b>c")),
        ("size <cm>>5", {"size <cm>"}, ("size <cm>", ">", "5")),
        ("<id>=5", set(), ("<id", ">=", "5")),
        ("a>=b", set(), ("a", ">=", "b")),
    ],
)
def test_a_key_may_hold_the_signs_of_operators(text, keys, expected):
    assert conditions.parse(text, keys.__contains__) == Condition(*expected)


@pytest.mark.parametrize("text", ["year", "=5", " >=5", "!=5"])
def test_a_filter_needs_a_key_and_an_operator(text):
    with pytest.raises(InvalidInputError, match="key=value"):
        conditions.parse(text)


@pytest.mark.parametrize(
    ("filters", "shown", "hidden"),
    [
        (["a=Yes", "a=ok"], ["yes", "no|OK", ["x", "yes"]], ["yés", "", None]),
        (["a!=Privé"], ["public", None], ["prive", "x; PRIVÉ"]),
        (["a!=1"], [0, "10"], [1, "1.0"]),
        (["a<=2020"], [2020, "2020-12-31", "ca. 1890"], ["2021-01-01", "soon", "", None]),
        (["a<=2020-03-10"], ["01/02/2020", 2019], ["03/04/2020", "in 2019, maybe not", 5]),
        (["a>100"], ["145,5"], [100, "1,234", "tall"]),
        (["a=1900..1950"], [1900, "1949–55"], [1951, "n.d."]),
        (["a!=1900..1950"], [1951, None], [1900, "n.d."]),
    ],
)
def test_a_view_hides_whatever_is_in_doubt(filters, shown, hidden):
    assert [v for v in shown + hidden if strict.passes({"A": v}, tuple(filters))] == shown
