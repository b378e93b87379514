"""Finds the new pictures of an import that are copies of others, without storing anything."""

from collections import defaultdict

from tagbridge.db import items, signatures
from tagbridge.db.collections import Collection
from tagbridge.services.ingest.content import Content
from tagbridge.services.library.reports import Line
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer.importing.planning.matching import Match, Plan
from tagbridge_models.vision import duplicates

_MOST_COMPARED = 32


class CopyFinder:
    """Looks among the stored pictures, then among those that it was shown and are not stored."""

    def __init__(self, context: Context, collection: Collection, plan: Plan) -> None:
        self._database, self._collection_pk = context.database, collection.pk
        self._new_ids = {one.stored.pk: one.id for one in plan.matches if one.stored}
        self._new_ids |= plan.displaced
        self._outdated = {
            one.stored.pk for one in plan.matches if one.stored and not one.same_bytes
        }
        """Pictures whose stored content is about to be replaced."""
        self._replaced: set[int] = set()
        self.forget_stored()

    def forget_stored(self) -> None:
        """Call it once the pictures shown so far are in the database."""
        self._outdated -= self._replaced
        self._by_hash: dict[str, str] = {}
        self._shown: list[tuple[str, bytes]] = []
        self._by_key: defaultdict[int, list[int]] = defaultdict(list)

    def lines(self, match: Match, content: Content) -> list[Line]:
        """Show it every file that was analysed, new or changed."""
        if match.stored:
            self._replaced.add(match.stored.pk)
        identical, alike = self._stored(content)
        if identical := identical or self._by_hash.get(content.sha256):
            return [Line(match.entry, "duplicate", f"It is the same file as {identical!r}.")]
        alike = alike or self._alike_among_shown(content.signature)
        self._by_hash[content.sha256] = match.id
        for key in duplicates.index_keys(content.signature):
            self._by_key[key].append(len(self._shown))
        self._shown.append((match.id, content.signature))
        detail = f"It is another file of the same picture as {alike!r}."
        return [Line(match.entry, "duplicate", detail)] if alike else []

    def _stored(self, content: Content) -> tuple[str | None, str | None]:
        """The ids of the oldest identical file, or else of the oldest picture that is alike."""
        with self._database.read() as connection:
            same = items.with_content(connection, self._collection_pk, content.sha256)
            if same := [item for item in same if item.pk not in self._outdated]:
                oldest = min(same, key=lambda item: item.pk)
                return self._new_ids.get(oldest.pk, oldest.id), None
            pks = signatures.matching(connection, self._collection_pk, content.signature)
            for item in items.by_pk(connection, sorted(set(pks) - self._outdated)[:1]):
                return None, self._new_ids.get(item.pk, item.id)
        return None, None

    def _alike_among_shown(self, signature: bytes) -> str | None:
        keys = duplicates.probe_keys(signature) if self._shown else ()
        places = sorted({place for key in keys for place in self._by_key.get(key, ())})
        shown = (self._shown[place] for place in places[:_MOST_COMPARED])
        return next((id for id, other in shown if duplicates.same_picture(signature, other)), None)
