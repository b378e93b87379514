"""A real collection whose items are written straight to the database, with chosen machine tags."""

import numpy as np

from tagbridge.db import collections as rows
from tagbridge.db import features, items, tags
from tagbridge.db.provenance import statements
from tagbridge.db.tags import MachineTag
from tagbridge.search.index.baselines import RANKS
from tagbridge.services.library import collections, edits
from tagbridge.services.library.presenter import Links
from tagbridge.services.search import answer
from tagbridge_models.vision import regions


class Shelf:
    def __init__(self, context, name="default"):
        self.context = context
        self.name = name

    @property
    def collection(self):
        return collections.get(self.context, self.name)

    def put(self, id, human=(), machine=(), **rest):
        self.put_many({id: {"human": human, "machine": machine, **rest}})

    def put_many(self, images):
        """Each image is replaced whole."""
        pk = self.collection.pk
        with self.context.database.write() as connection:
            locked = rows.lock(connection, pk)
            for id, fields in images.items():
                self._write(connection, locked, id, **fields)

    def retag(self, confidences, model):
        """Replace machine tags as a retagging does, which leaves the decisions alone."""
        pk = self.collection.pk
        with self.context.database.write() as connection:
            locked = rows.lock(connection, pk)
            for id, sure in confidences.items():
                item = items.get(connection, locked, "image", id)
                new = [MachineTag(tag, tag, value, None, model) for tag, value in sure.items()]
                tags.set_machine(connection, item.pk, new)
                items.change(connection, locked, item.pk, generation=locked.generation)

    def delete(self, *ids):
        pk = self.collection.pk
        with self.context.database.write() as connection:
            locked = rows.lock(connection, pk)
            for id in ids:
                items.remove(connection, locked, items.get(connection, locked, "image", id))

    def search(self, q="", **fields):
        presenter = collections.presenter(self.context, self.collection, Links())
        return answer.search(self.context, presenter, answer.SearchRequest(q=q, **fields))

    def ids(self, q="", **fields):
        request = answer.SearchRequest(q=q, **{"limit": 1000, **fields})
        return answer.ranked_ids(self.context, self.collection, request)

    def _write(
        self,
        connection,
        locked,
        id,
        human=(),
        machine=(),
        rejected=(),
        metadata=None,
        vector=None,
        model="test",
        described=None,
    ):
        context = self.context
        columns = {"status": "ready", "generation": locked.generation, "width": 1, "height": 1}
        if old := items.find(connection, locked.pk, "image", id):
            item = items.change(connection, locked, old.pk)
        else:
            item = items.create(connection, locked, "image", id, **columns)
        sure = machine if isinstance(machine, dict) else dict.fromkeys(machine, 0.5)
        proposed = [
            MachineTag(edits.tag_key(context, tag), tag, confidence, None, "test@1")
            for tag, confidence in sure.items()
        ]
        tags.set_machine(connection, item.pk, proposed)
        tags.set_decisions(connection, locked, item.pk, [])
        statements.replace(connection, locked.pk, item.pk, [])
        if vector is not None:
            embedding = features.Embedding(model, vector, np.zeros(len(RANKS), np.float32))
            features.set_embedding(connection, locked.pk, item.pk, embedding)
        if described is not None:
            features.set_regions(connection, item.pk, described.reshape(regions.SHAPE))
        if human or rejected or metadata:
            edit = edits.Edit(tuple(human), tuple(rejected), metadata=metadata or {})
            edits.apply(context, connection, locked, item, edit)
