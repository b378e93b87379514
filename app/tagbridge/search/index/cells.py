"""Reading the cells of a few rows of an index. Cells stay in the database, never in memory."""

import numpy as np
from sqlalchemy import Connection

from tagbridge.db import features
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.snapshot import Index
from tagbridge_models.embedding import CellStack


def read_cells(connection: Connection, index: Index, rows: Rows) -> tuple[Rows, CellStack | None]:
    """The places in `rows` of the pictures that have cells, and those cells."""
    pks = index.pks[rows].tolist()
    stored = features.cells(connection, sorted(pks), index.model)
    places = [place for place, pk in enumerate(pks) if pk in stored]
    stack = CellStack([stored[pks[place]] for place in places]) if places else None
    return np.array(places, np.intp), stack
