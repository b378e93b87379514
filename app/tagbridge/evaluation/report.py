"""An evaluation's findings, in the one form that the terminal, JSON and HTML all show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

Cell: TypeAlias = str | float
Row: TypeAlias = Mapping[str, Cell]


@dataclass(frozen=True)
class Table:
    title: str
    rows: Sequence[Row]
    long: bool = False
    """Too long for a terminal."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row))


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    series: Mapping[str, Sequence[tuple[float, float]]]
    dots: Sequence[str] = ()
    """A name for each point of a scatter plot, whose x axis is logarithmic."""


@dataclass(frozen=True)
class Confusion:
    categories: Sequence[str]
    counts: Sequence[Sequence[int]]
    """True categories by predicted ones."""


@dataclass
class Report:
    title: str
    facts: dict[str, Cell] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    plots: dict[str, Plot] = field(default_factory=dict)
    confusion: Confusion | None = None


def heading(name: str) -> str:
    return name.replace("_", " ")


def shown(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}" if abs(cell) < 10 else f"{cell:,.1f}"
    return f"{cell:,}" if isinstance(cell, int) else cell


def points(
    x: Sequence[float] | np.ndarray, y: Sequence[float] | np.ndarray
) -> list[tuple[float, float]]:
    return [(round(float(a), 4), round(float(b), 4)) for a, b in zip(x, y, strict=True)]


def averaged(runs: Sequence[Sequence[Row]], spread: str) -> list[Row]:
    """Each number's mean over the splits, and the standard deviation of the column `spread`."""
    if len(runs) == 1:
        return list(runs[0])
    rows: list[Row] = []
    for same in zip(*runs, strict=True):
        row = {
            name: cell if isinstance(cell, str) else float(np.mean([r[name] for r in same]))
            for name, cell in same[0].items()
        }
        rows.append({**row, f"{spread}_sd": float(np.std([r[spread] for r in same], ddof=1))})
    return rows
