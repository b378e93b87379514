"""Paths through the hypernym graph, on numbered senses."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.lexicon.tables import RowTable

MAX_DISTANCE = 24
"""The distance of unrelated words, as in section 3 of the annotation paper."""


class Taxonomy:
    """Each sense's hypernyms, and its depth: the length of its longest path to the root."""

    def __init__(self, parents: RowTable, depths: NDArray[np.uint8]) -> None:
        self.parents = parents
        self._depths = depths

    def steps_up(self, sense: int) -> dict[int, int]:
        """The sense and each of its ancestors, nearest first, with the fewest steps to it."""
        steps = {sense: 0}
        queue = [sense]
        for child in queue:
            for parent in self.parents[child]:
                if parent not in steps:
                    steps[parent] = steps[child] + 1
                    queue.append(parent)
        return steps

    def towards(self, many: NDArray[np.intp]) -> Callable[[NDArray[np.intp]], NDArray[np.uint8]]:
        """A function of `few` senses that gives their distances to `many`, of shape (few, many).

        A distance is the number of edges on the shortest path through a shared ancestor.
        The steps up from each of `few` are marked in a table of senses, and one pass from the
        root down hands them on to all of `many` at once.
        """
        nodes = self._with_ancestors(many)
        rows = np.full(len(self._depths), len(nodes), np.int32)  # One spare row takes the rest.
        rows[nodes] = np.arange(len(nodes))
        nodes = nodes[np.argsort(self._depths[nodes], kind="stable")]
        downwards = [
            (rows[children].astype(np.intp), rows[parents].astype(np.intp))
            for level in np.split(nodes, np.flatnonzero(np.diff(self._depths[nodes])) + 1)
            for children, parents in self._edges(level)
        ]

        def distances(few: NDArray[np.intp]) -> NDArray[np.uint8]:
            table = np.full((len(nodes) + 1, len(few)), MAX_DISTANCE, np.uint8)
            for column, sense in enumerate(few.tolist()):
                steps = self.steps_up(sense)
                table[rows[list(steps)], column] = np.minimum(list(steps.values()), MAX_DISTANCE)
            for below, above in downwards:
                table[below] = np.minimum(table.take(below, 0), table.take(above, 0) + 1)
            return table.take(rows[many], 0).T

        return distances

    def _with_ancestors(self, senses: NDArray[np.intp]) -> NDArray[np.intp]:
        reached = np.zeros(len(self._depths), np.bool_)
        while len(senses):
            before = reached.copy()
            reached[senses] = True
            edges = self._edges(np.flatnonzero(reached != before))
            senses = np.concatenate([senses[:0], *(parents for _, parents in edges)])
        return np.flatnonzero(reached)

    def _edges(
        self, children: NDArray[np.intp]
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.int32]]]:
        """Yields the children with their first parents, then with their second, and so on."""
        place = 0
        while len(children := children[self.parents.lengths[children] > place]):
            yield children, self.parents.values[self.parents.starts[children] + place]
            place += 1
