"""Finds, loads and keeps the tagger that a collection or a request asks for."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tagbridge.db import collections
from tagbridge.db import vocabulary as vocabularies
from tagbridge.db.collections import Collection
from tagbridge.db.database import Database
from tagbridge.db.vocabulary import Vocabulary
from tagbridge.errors import TaggerUnavailableError
from tagbridge.search.index.admission import Admission
from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge.services.runtime import term_vectors
from tagbridge.services.runtime.cache import Cache
from tagbridge.services.runtime.embedder import EmbedderSource
from tagbridge.services.runtime.guards import Guards
from tagbridge.services.runtime.loaded_tagger import LoadedTagger as LoadedTagger
from tagbridge.services.runtime.loaded_tagger import text_vectors
from tagbridge.services.runtime.tagger_files import TaggerFiles, cached_model
from tagbridge.services.runtime.term_vectors import TermVectors
from tagbridge.settings import Settings, TaggerName
from tagbridge.storage.base import Storage
from tagbridge_models.arrays import Floats
from tagbridge_models.embedding import Embedder
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.people import Guard, Kind
from tagbridge_models.taggers import siglip
from tagbridge_models.taggers.base import Progress, StorableTagger, Tagger, ignore_progress
from tagbridge_models.taggers.registry import DEFAULT_TAGGER, TAGGERS
from tagbridge_models.terms import Term

REQUEST_PATIENCE = 60.0
"""Seconds that a request waits for a model that another thread is loading."""


class Models:
    def __init__(
        self, settings: Settings, database: Database, storage: Storage, embedder: EmbedderSource
    ) -> None:
        own_lexicon = settings.model_dir and settings.model_dir / "lexicon.npz"
        self.lexicon = Lexicon.load(own_lexicon if own_lexicon and own_lexicon.exists() else None)
        self.embedder = embedder
        self._settings = settings
        self._database = database
        self._storage = storage
        self._builtin: Cache[Any] = Cache(8)
        self._taggers: Cache[Any] = Cache(16, 2)
        self._files = TaggerFiles(settings, storage, self.lexicon, self._builtin, self._taggers)
        self._loaded: Cache[LoadedTagger] = Cache(16, len(TAGGERS))
        self._thesauri: Cache[Thesaurus] = Cache(2 * settings.max_loaded_collections + 2, 3)
        self._admissions: Cache[Admission] = Cache(2 * settings.max_loaded_collections + 2, 3)
        self._guards = Guards(settings, self.lexicon)

    def tagger(
        self,
        collection: Collection | None,
        tagger: TaggerName | None = None,
        *,
        timeout: float | None = REQUEST_PATIENCE,
        progress: Progress = ignore_progress,
    ) -> LoadedTagger:
        """The collection's tagger, or the named one with the collection's vocabulary.

        Raises TaggerUnavailableError with the cause. Never call it inside a transaction.
        """
        name = tagger or (collection.tagger if collection else self._settings.tagger)
        version = self._version(collection, name)
        embedder = self.embedder.get(timeout) if TAGGERS[name].uses_embedding else None

        def build() -> LoadedTagger:
            vocabulary = self._vocabulary(collection)
            if collection and version:
                model = self._files.trained(collection, name, version, embedder)
            elif embedder is None or TAGGERS[name].built_in == "file":
                model = self.shipped(name)
            elif collection and vocabulary.tagger_terms:
                terms = vocabulary.tagger_terms
                model = self._own_words(collection, name, embedder, terms, progress)
            else:
                model = self._default_words(name, embedder, progress)
            if embedder and vocabulary.terms:
                # New terms now have vectors, by which the rule must judge them too.
                self._admissions.discard(self.thesaurus(collection))
            guard = self.guard(embedder) if embedder else None
            admission = replace(self.admission(collection), embeds=embedder is not None)
            return LoadedTagger.of(model, admission, embedder, guard)

        try:
            key = name, version, _wording(collection)
            return self._loaded.get(key, build, timeout, _owner(collection))
        except TimeoutError:
            raise TaggerUnavailableError(
                f"The tagger {name} is still preparing its vocabulary. Try again shortly."
            ) from None

    def must_embed(
        self, collection: Collection | None, name: TaggerName, embedder: Embedder
    ) -> bool:
        """Whether loading the tagger would first embed words, which can take minutes."""
        version = self._version(collection, name)
        if self._loaded.peek((name, version, _wording(collection))):
            return False
        has_defaults = embedder.record.vocabulary or self._builtin.peek(
            (siglip.ZeroShot, embedder.identity)
        )
        if not (has_defaults and self._guards.has(embedder)):
            return True
        if version or not (collection and (terms := self._vocabulary(collection).tagger_terms)):
            return False
        known, _ = term_vectors.stored(self._storage, collection.pk, embedder.identity)
        return any((term.tag, term.description) not in known for term in terms)

    def thesaurus(self, collection: Collection | None) -> Thesaurus:
        """Needs no embedding model. Never call it inside a transaction."""
        name = collection.tagger if collection else self._settings.tagger
        version = collection.model_version if collection else None

        def build() -> Thesaurus:
            terms: Sequence[Term] = ()
            try:
                if collection and version:
                    terms = self._files.trained(collection, name, version, None).terms
                elif TAGGERS[name].built_in == "file":
                    terms = self.shipped(name).terms
            except TaggerUnavailableError:
                pass  # What is stored stays readable when its model is lost.
            own, common = self._vocabulary(collection), siglip.default_vocabulary()
            return Thesaurus(
                self.lexicon, own.terms, terms, common, strict=own.strict, uris=own.uris
            )

        return self._thesauri.get(
            (name, version, _wording(collection)), build, owner=_owner(collection)
        )

    def admission(self, collection: Collection | None) -> Admission:
        """Needs no embedding model. Never call it inside a transaction."""
        thesaurus, guards = self.thesaurus(collection), self._guards
        embeds = TAGGERS[collection.tagger if collection else self._settings.tagger].uses_embedding

        def build() -> Admission:
            blocked = self._vocabulary(collection).blocked
            rule = Admission(thesaurus, blocked, guards.wording, guards.at_hand, embeds)
            return self.with_term_vectors(collection, rule) if collection else rule

        return self._admissions.get(thesaurus, build, owner=_owner(collection))

    def with_term_vectors(self, collection: Collection, admission: Admission) -> Admission:
        """The rule that also judges words by the vectors stored so far. It needs no embedder."""
        kinds: dict[str, Kind] = {}
        for guard in admission.guards() if admission.embeds else ():
            model = guard.embedding_model
            vectors = self._trained_vectors(collection, model)
            if terms := admission.thesaurus.own:
                known, _ = term_vectors.stored(self._storage, collection.pk, model)
                texts = ((term.tag, term.description) for term in terms)
                vectors |= {text[0]: known[text] for text in texts if text in known}
            for tag, vector in vectors.items():
                kind = guard.kind(tag, vector.astype(np.float32), admission.wording)
                kinds[tag] = max(kind, kinds.get(tag, kind))
        return admission.with_kinds(kinds)

    def _trained_vectors(self, collection: Collection, embedding_model: str) -> dict[str, Floats]:
        """Of the words of the collection's trained model, if that embedding model made them."""
        if (version := collection.model_version) is None:
            return {}
        with self._database.read() as connection:
            trained = collections.trained(connection, collection.pk)
        if any((m.version, m.embedding_model) == (version, embedding_model) for m in trained):
            with suppress(TaggerUnavailableError):
                return text_vectors(
                    self._files.trained(collection, collection.tagger, version, None)
                )
        return {}

    def guard(self, embedder: Embedder) -> Guard:
        return self._guards.of(embedder, self.zero_shot(embedder).field)

    def untrained(
        self, collection: Collection, embedder: Embedder, terms: Sequence[Term], progress: Progress
    ) -> Tagger:
        """The zero-shot tagger for these terms, or for the default vocabulary without any."""
        if terms:
            return self._own_words(collection, DEFAULT_TAGGER, embedder, terms, progress)
        return self._default_words(DEFAULT_TAGGER, embedder, progress)

    def term_vectors(self, collection: Collection, embedder: Embedder) -> TermVectors:
        return TermVectors(self._storage, collection.pk, embedder)

    def field(self, embedder: Embedder) -> Floats:
        """The default vocabulary's text vectors. The search cut-off compares a query with them."""
        return self.zero_shot(embedder).field

    def zero_shot(
        self, embedder: Embedder, progress: Progress = ignore_progress
    ) -> siglip.ZeroShot:
        zero_shot: siglip.ZeroShot = cached_model(
            self._builtin,
            (siglip.ZeroShot, embedder.identity),
            lambda: siglip.ZeroShot.for_model(embedder, progress),
        )
        return zero_shot

    def shipped(self, name: TaggerName) -> Tagger:
        return self._files.shipped(name)

    def _version(self, collection: Collection | None, name: TaggerName) -> str | None:
        """The model version to load, or None for the built-in model.

        That is the collection's active version, or the newest for a tagger with no built-in model.
        """
        if collection and name == collection.tagger:
            return collection.model_version
        if TAGGERS[name].built_in:
            return None
        if collection:
            with self._database.read() as connection:
                for model in collections.trained(connection, collection.pk):
                    if model.tagger == name:
                        return model.version
        raise TaggerUnavailableError(
            f"The tagger {name} exists only in a collection that has been trained. "
            "Add human tags, POST to the collection's /train, and name it with `collection`."
        )

    def _vocabulary(self, collection: Collection | None) -> Vocabulary:
        if collection is None:
            return Vocabulary()
        with self._database.read() as connection:
            return vocabularies.get(connection, collection.pk)

    def _build(
        self,
        name: TaggerName,
        embedder: Embedder,
        terms: Sequence[Term],
        progress: Progress,
        **options: Any,
    ) -> StorableTagger:
        zero_shot = self.zero_shot(embedder, progress)
        module = TAGGERS[name].module
        return module.build(
            embedder, self.lexicon, terms, progress=progress, zero_shot=zero_shot, **options
        )

    def _default_words(self, name: TaggerName, embedder: Embedder, progress: Progress) -> Tagger:
        tagger: Tagger = cached_model(
            self._builtin, name, lambda: self._build(name, embedder, (), progress)
        )
        return tagger

    def _own_words(
        self,
        collection: Collection,
        name: TaggerName,
        embedder: Embedder,
        terms: Sequence[Term],
        progress: Progress,
    ) -> Tagger:
        def build() -> Tagger:
            vectors = self.term_vectors(collection, embedder).of(terms, progress)
            return self._build(name, embedder, terms, progress, vectors=vectors)

        key = collection.pk, name, tuple(terms)
        tagger: Tagger = cached_model(self._taggers, key, build, collection.pk)
        return tagger


def _owner(collection: Collection | None) -> int | None:
    return collection.pk if collection else None


def _wording(collection: Collection | None) -> Hashable:
    """A cache key that changes whenever the collection's vocabulary does."""
    return (collection.pk, collection.vocabulary_version) if collection else None
