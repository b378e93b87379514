"""The text of a filter, such as `year>=1880`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Literal, TypeAlias, cast

from tagbridge.errors import InvalidInputError
from tagbridge.fields.values import field_key

Operator: TypeAlias = Literal["=", "!=", ">=", "<=", ">", "<"]

RANGE = ".."
"""Between the ends of a range, as in `date=1850..1859`."""

_OPERATOR = re.compile("(?=(!=|>=|<=|=|>|<))")
_WITH_EQUALS = re.compile(">=|<=|=")
_MOST_READINGS = 4


@dataclass(frozen=True)
class Condition:
    key: str
    operator: Operator
    value: str

    def ends(self) -> tuple["Condition", ...]:
        """The bounds that the value stands for, if it has the form of a range."""
        low, sign, high = self.value.partition(RANGE)
        bounds = Condition(self.key, ">=", low), Condition(self.key, "<=", high)
        return tuple(bound for bound in bounds if sign and bound.value.strip())


def parse(text: str, exists: Callable[[str], bool] | None = None) -> Condition:
    """The first sign is the operator, unless another one leaves a key that `exists`.

    So `a>b=c` asks for the key `a>b` if there is one. That reading, which ends the key at the first
    `=`, `>=` or `<=`, is tried before all others.
    """
    places = [(found.start(), found[1]) for found in islice(_OPERATOR.finditer(text), 20)]
    readings = [_split(text, at, sign) for at, sign in places if text[:at].strip(" !<>")]
    if not readings:
        raise InvalidInputError(
            f"The filter {text[:80]!r} is not key=value. It may also have !=, >, >=, < or <=."
        )
    if exists is None:
        return readings[0]
    likeliest = readings[:_MOST_READINGS]
    if (found := _WITH_EQUALS.search(text)) and text[: found.start()].strip():
        likeliest.insert(0, _split(text, found.start(), found[0]))
    return next((one for one in likeliest if exists(one.key)), readings[0])


def clauses(
    conditions: Iterable[Condition], is_range: Callable[[Condition], bool]
) -> list[list[Condition]]:
    """Lists of alternatives. Equalities on one key form one, and all else stands alone."""
    equalities, others = defaultdict(list), []
    for condition in dict.fromkeys(conditions):
        if condition.operator == "=" and not is_range(condition):
            equalities[field_key(condition.key)].append(condition)
        else:
            others.append([condition])
    return [*equalities.values(), *others]


def _split(text: str, at: int, operator: str) -> Condition:
    return Condition(text[:at], cast(Operator, operator), text[at + len(operator) :])
