"""Which rows pass a search's conditions on metadata and folders."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tagbridge.fields import conditions, values
from tagbridge.fields.conditions import Condition
from tagbridge.search.fields import kernels, matching
from tagbridge.search.fields.access import Fields
from tagbridge.search.fields.field import Field
from tagbridge.search.index.columns import Mask, Rows


class Filters(Protocol):
    """The parameters of a search that choose by metadata."""

    filter: list[str]
    any: list[str]
    has: list[str]
    lacks: list[str]
    folder: list[str]


@dataclass(frozen=True, eq=False)
class Selection:
    clauses: list[list[tuple[Field, Mask]]]
    """All must hold. A clause holds for a row that has one of the cells of one of its fields."""
    required: list[Condition]
    """What `filter` says."""
    warnings: list[str]
    size: int
    """The number of rows in the index."""

    @classmethod
    def of(cls, fields: Fields, asked: Filters) -> "Selection":
        required, optional = (
            [conditions.parse(text, fields.exists) for text in texts]
            for texts in (asked.filter, asked.any)
        )
        has, lacks = ([key for key in keys if key.strip()] for keys in (asked.has, asked.lacks))
        warnings = unknown_keys(fields, [*(c.key for c in (*required, *optional)), *has, *lacks])

        def test(condition: Condition) -> tuple[Field, Mask]:
            field = fields.get(condition.key)
            return field, matching.cells(field, condition, warnings)

        groups = conditions.clauses(required, lambda c: matching.is_range(fields.get(c.key), c))
        clauses = [[test(one) for one in group] for group in (*groups, optional) if group]
        clauses += [[(field, field.filled)] for field in map(fields.get, has)]
        clauses += [[(field, ~field.filled)] for field in map(fields.get, lacks)]
        paths = [folder_path(text) for text in asked.folder if text.strip()]
        if paths and all(paths):
            folders = fields.folders()
            clauses.append([(folders, _in_folder(folders, path, warnings)) for path in paths])
        return cls(clauses, required, warnings, len(fields.index.pks))

    def passing(self, rows: Rows | None) -> Mask:
        """For each of the rows, or for each row of the index, whether it passes."""
        passing = np.ones(self.size if rows is None else len(rows), np.bool_)
        for clause in self.clauses:
            marks = np.zeros(len(passing), np.bool_)
            for field, cells in clause:
                codes = field.codes if rows is None else field.codes.take(rows)
                kernels.mark_rows(codes, cells, marks)
            passing &= marks
        return passing

    def on(self, field: Field) -> list[Condition]:
        return [one for one in self.required if values.field_key(one.key) == field.key]


def unknown_keys(fields: Fields, keys: Sequence[str]) -> list[str]:
    """A warning for each metadata key that no item has."""
    return [
        f"No item has the metadata key {key[:80]!r}."
        for key in dict.fromkeys(keys)
        if not fields.exists(key)
    ]


def folder_path(text: str) -> str:
    """Empty for the top, which holds everything."""
    return "/".join(name for name in text.strip().split("/") if name not in ("", "."))


def _in_folder(folders: Field, path: str, warnings: list[str]) -> Mask:
    """Another case or other accents count only if no folder is named as asked."""
    known = folders.dictionary
    alike = known.written_as(path) | known.folding_to(path)
    cells = folders.cells_with(alike) & (folders.cell_counts > 0)
    found = np.flatnonzero(cells).tolist()
    if exact := [cell for cell in found if f"{known.cells[cell]}/".startswith(f"{path}/")]:
        cells[:] = False
        cells[exact] = True
    if not found:
        warnings.append(f"No item lies in the folder {path[:80]!r}.")
    return cells
