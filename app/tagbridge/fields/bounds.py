"""How a value is compared with a bound."""

import math

from tagbridge.fields.conditions import Operator
from tagbridge.fields.readings import Span

_LAST_LETTER = "\U0010ffff"


def allowed(operator: Operator, bound: Span) -> Span:
    """What a value must overlap. `<=2020` reaches to the end of 2020, and `>2020` starts there."""
    if operator in (">=", ">"):
        return Span(bound.start if operator == ">=" else bound.end, math.inf)
    return Span(-math.inf, bound.end if operator == "<=" else bound.start)


def text_limit(operator: Operator, bound: str) -> str:
    """The first text above `<` and `<=`, or within `>` and `>=`. `<=F` includes "Fuseli"."""
    return bound + _LAST_LETTER if operator in ("<=", ">") else bound
