"""Labelled images in a real collection, to be searched as a user would."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tagbridge.db import collections as rows
from tagbridge.db import items, tags
from tagbridge.db.database import chunks
from tagbridge.db.tags import Decision, MachineTag
from tagbridge.errors import TagbridgeError
from tagbridge.evaluation.datasets import Labelled
from tagbridge.evaluation.experiment import Experiment
from tagbridge.search.query.model import Example
from tagbridge.services.ingest import pipeline
from tagbridge.services.library import collections
from tagbridge.services.library.edits import tag_key
from tagbridge.services.search import answer, examples

_BATCH = 100


class LabelledCollection:
    def __init__(self, experiment: Experiment) -> None:
        self.entries: dict[str, Labelled] = {}
        self.examples: dict[str, Example] = {}
        """Each image as it would arrive in a query, without human tags."""
        self.machine_tags: dict[str, Sequence[MachineTag]] = {}
        self._experiment = experiment
        self._context = experiment.context
        self._collection = collections.get(experiment.context, "default")

    def add(self, entries: Sequence[Labelled]) -> None:
        """Store images untagged: keywords inside the files are left out too."""
        new = {entry.id: entry for entry in entries if entry.id not in self.entries}
        for chunk in chunks(list(new.values()), _BATCH):
            what = f"images stored, after {len(self.entries):,}"
            batch = self._experiment.each(what, self._prepare, chunk)
            pipeline.commit(self._context, self._collection, batch)
            for entry, prepared in zip(chunk, batch, strict=True):
                content, proposed = prepared.content, prepared.content.tags or []
                self.entries[entry.id], self.machine_tags[entry.id] = entry, proposed
                self.examples[entry.id] = Example(
                    {tag.tag: tag.confidence for tag in proposed},
                    embedding=content.embedding,
                    regions=content.regions,
                    senses={tag.tag: tag.synset for tag in proposed},
                )

    def relabel(self, machine: Mapping[str, Sequence[MachineTag]], *, human: bool) -> None:
        """Set every image's machine tags, and give or take away its true tags."""
        context = self._context
        with context.database.write() as connection:
            locked = rows.lock(connection, self._collection.pk)
            for id, entry in self.entries.items():
                pk = items.get(connection, locked, "image", _stored_id(id)).pk
                true = [Decision(tag_key(context, tag), tag, False) for tag in entry.tags]
                tags.set_decisions(connection, locked, pk, true if human else [])
                tags.set_machine(connection, pk, machine[id])
                items.change(connection, locked, pk)

    def example_of(self, content: bytes) -> Example:
        """A picture as an uploaded example."""
        return examples.from_file(self._context, self._collection, content)

    def find(self, example: Example | None = None, **parameters: Any) -> list[str]:
        request = answer.SearchRequest(**parameters)
        found = answer.ranked_ids(self._context, self._collection, request, example)
        return [os.fsdecode(bytes.fromhex(id)) for id in found]

    def _prepare(self, entry: Labelled) -> pipeline.Prepared:
        image = pipeline.NewImage(entry.path, _stored_id(entry.id))
        try:
            prepared = pipeline.prepare(self._context, self._collection, image, timeout=None)
        except TagbridgeError as error:
            raise type(error)(f"{entry.path}: {error}") from error
        return replace(prepared, said=())


def _stored_id(id: str) -> str:
    """Search reads ids, and one such as "tigers/1.jpg" would give its label away.

    The order of ids, which settles ties, stays the same.
    """
    return os.fsencode(id).hex()
