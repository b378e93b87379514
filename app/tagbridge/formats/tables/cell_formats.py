"""Turns a workbook cell into the text that the spreadsheet shows.

openpyxl does not apply number formats. Only the parts that carry meaning are applied here: the
zeros of `00123` and `1975.10`, the fixed text of `INV-0042`, and a percent sign. Thousands
separators, currencies and units are left out, so that the value can still be filtered as a number,
and a stored digit is never rounded away.
"""

import re
from datetime import datetime, time
from decimal import Decimal

from tagbridge.formats.names import split_suffix

# One piece of a number format: "text", \c, a [colour or locale], padding, or any other character.
_PIECE = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|[_*].|.')
_DIGITS = ("0", "#")
# xlsx stores a control character, such as a carriage return, as `_x000D_`.
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005F)_")


def cell_text(value: object, number_format: str | None) -> str:
    if isinstance(value, str):
        # In a file name such as `tile_x0010_y0020.jpg` the same letters are not an escape.
        if "_x00" not in value or split_suffix(value)[1]:
            return value
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, datetime):
        return _date_text(value, _pieces(number_format))
    if isinstance(value, int | float) and not isinstance(value, bool):
        # 15 digits is Excel's own precision.
        number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
        return _number_text(number, _pieces(number_format))
    return "" if value is None else str(value)


def _pieces(number_format: str | None) -> list[str]:
    """Of the format's first section, which is the one for positive numbers."""
    pieces = _PIECE.findall(number_format or "") if number_format != "General" else []
    if ";" in pieces:
        pieces = pieces[: pieces.index(";")]
    return [piece for piece in pieces if piece[0] not in "[_*"]


def _date_text(value: datetime, pieces: list[str]) -> str:
    """ISO 8601. Typing `May 1901` stores the first of May, and the format hides that day."""
    if value.time() != time():
        return value.isoformat()
    text, shown = value.date().isoformat(), {piece.lower() for piece in pieces}
    if "y" in shown and "d" not in shown and value.day == 1:
        return text[:4] if "m" not in shown and value.month == 1 else text[:7]
    return text


def _number_text(number: Decimal, pieces: list[str]) -> str:
    if {"E", "e", "?"} & set(pieces):
        pieces = []  # Scientific notation, a fraction, or digits aligned with spaces.
    if _is_code(number, pieces):
        return _code_text(int(number), pieces)
    percent = "%" if "%" in pieces else ""
    whole, _, decimals = f"{abs(number).scaleb(2 if percent else 0):f}".partition(".")
    point = pieces.index(".") if "." in pieces else len(pieces)
    whole = whole.zfill(pieces[:point].count("0"))
    decimals = decimals.rstrip("0").ljust(pieces[point:].count("0"), "0")
    return f"{'-' * (number < 0)}{whole}{'.' * bool(decimals)}{decimals}{percent}"


def _is_code(number: Decimal, pieces: list[str]) -> bool:
    """Whether the format makes an identifier, as `000-000` and `"Box "0` do."""
    if number < 0 or number != number.to_integral_value() or {".", ",", "%"} & set(pieces):
        return False
    prefix = "".join(pieces[: pieces.index("0")]) if "0" in pieces else ""
    return pieces.count("0") > 1 or any(map(str.isalpha, prefix))


def _code_text(number: int, pieces: list[str]) -> str:
    """Fills the digit places from the right. The first one takes all the digits that are left."""
    digits, shown = list(str(number)), []
    first = next(at for at, piece in enumerate(pieces) if piece in _DIGITS)
    for at, piece in reversed(list(enumerate(pieces))):
        if piece not in _DIGITS:
            shown.append(piece[1:] if piece[0] == "\\" else piece.strip('"'))
        elif not digits:
            shown.append("0" if piece == "0" else "")
        else:
            shown.append("".join(digits) if at == first else digits.pop())
    return "".join(reversed(shown))
