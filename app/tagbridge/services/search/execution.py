"""Running a search: from a request to the ranking of its matches."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from tagbridge.db.collections import Collection
from tagbridge.errors import ConflictError, InvalidInputError
from tagbridge.schemas.search import SearchRequest
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.confident import confident
from tagbridge.search.index.snapshot import DOCUMENT, EMBEDDED, IMAGE, Index
from tagbridge.search.query import example_vectors, parsing, region
from tagbridge.search.query.candidates import Candidates
from tagbridge.search.query.constants import constants_of
from tagbridge.search.query.example_vectors import ExampleVector
from tagbridge.search.query.model import Example, Query, Ranking
from tagbridge.search.rankers import Ranker
from tagbridge.search.scoring import filtering, ordering
from tagbridge.search.scoring.embedding_match import EmbeddingMatcher
from tagbridge.search.scoring.matchers import Matchers
from tagbridge.search.scoring.tag_match import TagMatcher
from tagbridge.search.scoring.text_match import TextMatcher
from tagbridge.services.library import checks
from tagbridge.services.runtime import indexes
from tagbridge.services.runtime.context import Context
from tagbridge.services.search import examples, query_texts, reading
from tagbridge.services.search.ranker_choice import choose_ranker
from tagbridge.services.search.restrictions import Restrictions
from tagbridge_models.embedding import Embedder
from tagbridge_models.embedding.record import default_record


@dataclass(frozen=True, eq=False)
class Outcome:
    """All the matches of a search. It is valid inside the block of `executed`."""

    connection: Connection
    request: SearchRequest
    ranker: str
    query: Query
    matchers: Matchers
    ranking: Ranking
    warnings: list[str]
    corrected: str | None

    @property
    def index(self) -> Index:
        return self.matchers.candidates.index

    def page(self) -> Rows:
        """The places in `ranking` of the results that `sort`, `offset` and `limit` choose."""
        request = self.request
        count = request.offset + request.limit
        first = ordering.first(self.connection, self.index, self.ranking, _sort(request), count)
        return first[request.offset :]

    def pks(self, places: Rows) -> list[int]:
        pks: list[int] = self.index.pks[self.ranking.rows[places]].tolist()
        return pks


def check(context: Context, request: SearchRequest) -> None:
    """Refuse a bad request before any work is done for it."""
    limit = context.settings.max_query_chars
    for text in (request.q, request.sort, *request.tag, *request.filter):
        if len(checks.check_text(text, "The query")) > limit:
            raise InvalidInputError(
                f"The query has {len(text):,} characters. The limit is {limit:,} "
                "(TAGBRIDGE_MAX_QUERY_CHARS). Shorten it."
            )
    for text in request.filter:
        filtering.parse_filter(text)
    if request.region:
        region.Region.parse(request.region)


@contextmanager
def executed(
    context: Context, collection: Collection, request: SearchRequest, example: Example | None
) -> Iterator[Outcome]:
    check(context, request)
    name, ranker = choose_ranker(context, collection, request.ranker)
    if ranker.uses_regions and request.scope == "documents":
        raise InvalidInputError(f"The ranker {name} compares pictures. For documents, use another.")
    if request.region:
        example = _region_example(context, collection, request, example)
    asks = request.q.strip() or request.like or example
    embedder = (
        query_texts.embedder(context, collection) if ranker.uses_embeddings and asks else None
    )
    if embedder and example and example.embedding and example.embedding.model != embedder.identity:
        raise ConflictError("The collection has just changed its embedding model. Try again.")
    index, expansion = indexes.current(context, collection, embedder)
    read = reading.read(context, collection, request, (index, expansion), embedder)
    words, names = read.words, read.names if ranker.uses_text else set()
    restrictions = Restrictions.of(context, collection, embedder, words)
    liked = {
        id: examples.embedding_of(context, collection, embedder, id)
        for id in request.like
        if embedder and not request.region
    }

    with context.database.read() as connection:
        index = confident(connection, index, request.min_confidence)
        stored = dict(
            examples.stored(connection, collection, restrictions.admission, id, liked.get(id))
            for id in request.like
        )
        given = [*(() if request.region else stored.values()), *([example] if example else [])]
        query = Query.build(expansion, words, given, cutoff=request.cutoff == "auto")
        candidates = _candidates(connection, index, request, stored)
        constants = constants_of(embedder.record if embedder else default_record())
        merged = _merged(context, embedder, given)
        matchers = Matchers(
            TextMatcher(connection, TagMatcher(candidates, expansion, request.bag), read.lookup),
            EmbeddingMatcher(
                candidates,
                connection,
                context.indexes.vectors,
                constants,
                read.vectors,
                merged,
                names,
            ),
        )
        required = [tag for tag in request.tag if tag.strip()]
        matchers = filtering.narrowed(matchers, required, words.excluded)
        matchers, refusals = restrictions.apply(query, required, matchers, ranker.rank)
        ranking = _ranking(query, ranker, matchers)
        warnings = [
            *refusals,
            *filtering.unknown_keys(connection, index, _metadata_keys(request)),
            *_warnings(query, ranker, matchers.embeddings, embedder),
            *ranking.warnings,
        ]
        yield Outcome(connection, request, name, query, matchers, ranking, warnings, read.corrected)


def _region_example(
    context: Context, collection: Collection, request: SearchRequest, uploaded: Example | None
) -> Example:
    """An uploaded example has been cropped already."""
    assert request.region
    if (count := len(request.like) + bool(uploaded)) != 1:
        raise region.refusal(f"`region` needs one example, and the search has {count}.")
    return uploaded or examples.part_of_stored(
        context, collection, request.like[0], request.ranker, request.region
    )


def _merged(
    context: Context, embedder: Embedder | None, given: Sequence[Example]
) -> ExampleVector | None:
    embeddings = [example.embedding for example in given if example.embedding]
    if embedder is None or not embeddings:
        return None
    return example_vectors.merge(embeddings, context.models.zero_shot(embedder))


def _candidates(
    connection: Connection, index: Index, request: SearchRequest, liked: Mapping[int, Example]
) -> Candidates:
    """The items in the scope that pass the filters, without the stored examples."""
    allowed = filtering.in_scope(index, request.scope)
    if liked:
        allowed &= ~index.mask(index.rows_of(np.array(list(liked))))
    if conditions := [filtering.parse_filter(text) for text in request.filter]:
        allowed &= filtering.satisfying(connection, index, conditions)
    return Candidates(index, DOCUMENT if request.scope == "documents" else IMAGE, allowed)


def _ranking(query: Query, ranker: Ranker, matchers: Matchers) -> Ranking:
    if query.words.phrases or query.examples:
        ranking = ranker.rank(query, matchers)
    else:
        rows = np.flatnonzero(matchers.candidates.allowed)
        ranking = Ranking(rows, np.zeros(len(rows), np.float32))
    return filtering.without_visible(matchers, query.words.excluded, ranking)


def _sort(request: SearchRequest) -> str:
    return request.sort.strip() or "relevance"


def _metadata_keys(request: SearchRequest) -> list[str]:
    keys = [filtering.parse_filter(text).key for text in request.filter]
    sorted_by = ordering.metadata_key(_sort(request))
    return keys if sorted_by is None else [*keys, sorted_by]


def _warnings(
    query: Query, ranker: Ranker, embeddings: EmbeddingMatcher, embedder: Embedder | None
) -> Iterator[str]:
    if query.words.dropped:
        yield (
            f"The query was truncated: only its first {parsing.MAX_TERMS} terms are compared "
            "with tags and text."
        )
    if query.examples and not query.all_words and not (embedder or ranker.uses_regions):
        yield "The example has no tags to search by."
    if embedder is None:
        return
    if any(embedder.truncates(text) for text in embeddings.texts if len(text) > 16):
        yield "The query was truncated: the embedding model reads only its first 64 tokens."
    candidates = embeddings.candidates
    if missing := np.count_nonzero(candidates.allowed & ~candidates.index.flagged(EMBEDDED)):
        yield (
            f"{missing:,} of the items have not been embedded by the model that this search uses, "
            "so only their tags and text can match."
        )
