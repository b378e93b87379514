"""A report as one HTML page that needs no other file."""

import math
from collections.abc import Iterator
from html import escape

from tagbridge.evaluation.report import Confusion, Plot, Report, Table, heading, shown

_COLOURS = ("#1f6fb2", "#d1651a", "#2e8b57", "#9b4f96", "#777777", "#b8403f")
_WIDTH, _HEIGHT, _LEFT, _BOTTOM, _EDGE = 460, 320, 52, 44, 14
_CELL, _LABEL = 22, 110
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem }
h1 { font-size: 1.5rem } h2, summary, figcaption { font-size: 1rem; font-weight: 600 }
h2, details { margin: 2rem 0 .5rem }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 1.5rem } dt { color: #666 }
dd { margin: 0 } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #ddd; text-align: right }
th { color: #666; font-weight: 500 } .text { text-align: left } .wide { overflow-x: auto }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(22rem, 1fr)); gap: 2rem;
         margin-top: 2rem }
figure { margin: 0 } figure span { margin-right: 1rem; font-size: .85rem; white-space: nowrap }
svg { max-width: 100%; height: auto } svg text { font-size: 12px; fill: #555 }
"""


def render(report: Report) -> str:
    facts = "".join(
        f"<dt>{escape(heading(name))}</dt><dd>{escape(shown(value))}</dd>"
        for name, value in report.facts.items()
    )
    tables = report.tables.values()
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(report.title)}</title><style>{_STYLE}</style>",
            f"<h1>{escape(report.title)}</h1><dl>{facts}</dl>",
            *(f"<h2>{escape(t.title)}</h2>{_table(t)}" for t in tables if not t.long),
            f'<div class="plots">{"".join(map(_plot, report.plots.values()))}</div>',
            _confusion(report.confusion) if report.confusion else "",
            *(
                f"<details><summary>{escape(t.title)}</summary>{_table(t)}</details>"
                for t in tables
                if t.long
            ),
            "</html>",
        ]
    )


def _table(table: Table) -> str:
    def cell(tag: str, column: str, text: str) -> str:
        is_text = isinstance(table.rows[0].get(column), str)
        return f"<{tag}{' class=text' if is_text else ''}>{escape(text)}</{tag}>"

    columns = table.columns
    lines = [[cell("th", name, heading(name)) for name in columns]]
    lines += [
        [cell("td", name, shown(row.get(name, ""))) for name in columns] for row in table.rows
    ]
    body = "".join(f"<tr>{''.join(line)}</tr>" for line in lines)
    return f'<div class="wide"><table>{body}</table></div>'


def _plot(plot: Plot) -> str:
    legend = "".join(
        f'<span style="color:{colour}">● {escape(name)}</span>'
        for name, colour in zip(plot.series, _COLOURS, strict=False)
    )
    return (
        f"<figure><figcaption>{escape(plot.title)}</figcaption>"
        f'<svg role="img" aria-label="{escape(plot.title)}" viewBox="0 0 {_WIDTH} {_HEIGHT}">'
        f"{''.join(_drawing(plot))}</svg>"
        f"<div>{legend if len(plot.series) > 1 else ''}</div></figure>"
    )


def _drawing(plot: Plot) -> Iterator[str]:
    """The y axis always runs from 0 to 1."""
    most = max((x for series in plot.series.values() for x, _ in series), default=1) or 1
    if plot.dots:
        ticks = [0.0, *(10.0**power for power in range(math.ceil(math.log10(most + 1)) + 1))]
    else:
        unit = 10.0 ** math.floor(math.log10(most / 5))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * 5 >= most)
        ticks = [round(step * index, 6) for index in range(math.ceil(most / step - 1e-9) + 1)]
    floor, right = _HEIGHT - _BOTTOM, _WIDTH - _EDGE

    def at(x: float, y: float) -> tuple[float, float]:
        across = math.log1p(x) / math.log1p(ticks[-1]) if plot.dots else x / ticks[-1]
        return round(_LEFT + across * (right - _LEFT), 1), round(floor - y * (floor - _EDGE), 1)

    for fifth in range(6):
        y = at(0, fifth / 5)[1]
        yield f'<path d="M{_LEFT} {y}H{right}" stroke="#e4e4e4"/>'
        yield f'<text x="{_LEFT - 6}" y="{y + 4}" text-anchor="end">{fifth / 5:g}</text>'
    for tick in ticks:
        yield f'<text x="{at(tick, 0)[0]}" y="{floor + 16}" text-anchor="middle">{tick:g}</text>'
    middle = 'text-anchor="middle"'
    below = f'x="{(_LEFT + right) / 2}" y="{_HEIGHT - 6}"'
    yield f"<text {below} {middle}>{escape(plot.x_label)}</text>"
    turned = f'transform="translate(14 {floor / 2}) rotate(-90)"'
    yield f"<text {turned} {middle}>{escape(plot.y_label)}</text>"
    for series, colour in zip(plot.series.values(), _COLOURS, strict=False):
        places = [at(x, y) for x, y in series]
        if not plot.dots:
            line = " ".join(f"{x},{y}" for x, y in places)
            yield f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'
        for name, (x, y) in zip(plot.dots, places, strict=False):
            dot = f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}" opacity=".5">'
            yield f"{dot}<title>{escape(name)}</title></circle>"


def _confusion(confusion: Confusion) -> str:
    names = [escape(name) for name in confusion.categories]
    side = _LABEL + _CELL * len(names)
    parts = []
    for row, (name, counts) in enumerate(zip(confusion.categories, confusion.counts, strict=True)):
        top, label = _LABEL + _CELL * row, escape(name[:16])
        parts.append(f'<text x="{_LABEL - 6}" y="{top + 15}" text-anchor="end">{label}</text>')
        parts.append(
            f'<text transform="translate({top + 15} {_LABEL - 6}) rotate(-90)">{label}</text>'
        )
        for column, count in enumerate(counts):
            if count:
                shade = 0.08 + 0.92 * count / sum(counts)
                parts.append(
                    f'<rect x="{_LABEL + _CELL * column}" y="{top}" width="{_CELL - 1}" '
                    f'height="{_CELL - 1}" fill="{_COLOURS[0]}" opacity="{shade:.2f}">'
                    f"<title>{names[row]} as {names[column]}: {count}</title></rect>"
                )
    return (
        "<h2>Confusion matrix: true categories in rows, predicted ones in columns</h2>"
        f'<svg role="img" aria-label="Confusion matrix" width="{side}" viewBox="0 0 {side} {side}">'
        f"{''.join(parts)}</svg>"
    )
