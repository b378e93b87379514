"""Running a search: from a request to the ranking of its matches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeAlias

import numpy as np
from sqlalchemy import Connection

from tagbridge.db.collections import Collection
from tagbridge.errors import ConflictError, InvalidInputError
from tagbridge.fields import conditions
from tagbridge.schemas.search import SearchRequest
from tagbridge.search.fields.access import Fields
from tagbridge.search.fields.field import Field
from tagbridge.search.fields.grouping import Groups
from tagbridge.search.fields.matching import unread_warning
from tagbridge.search.fields.selection import Selection, unknown_keys
from tagbridge.search.index.admission import Admission
from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.index.confident import confident
from tagbridge.search.index.snapshot import DOCUMENT, IMAGE, Index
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
from tagbridge.services.search import examples, groups, query_texts, reading
from tagbridge.services.search.groups import Grouping
from tagbridge.services.search.ranker_choice import choose_ranker
from tagbridge.services.search.restrictions import Restrictions
from tagbridge_models.embedding import Embedder
from tagbridge_models.embedding.record import default_record

Passing: TypeAlias = Callable[[Rows | None], Mask]
"""Tells for each of some rows, or of all, whether it passes the filters and has the tags."""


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
    admission: Admission
    fields: Fields
    selection: Selection
    grouping: Grouping | None
    ranked_with: Callable[[Selection], Ranking]
    """What the same search finds under other conditions on metadata."""

    @property
    def index(self) -> Index:
        return self.matchers.candidates.index

    @property
    def groups(self) -> Groups | None:
        return self.grouping.groups if self.grouping else None

    @property
    def total(self) -> int:
        return self.ranking.size if self.groups is None else len(self.groups)

    def without_filters_on(self, field: Field) -> tuple[Ranking, Groups | None]:
        """The matches if `filter` said nothing about the field."""
        kept = [
            text
            for text, condition in zip(self.request.filter, self.selection.required, strict=True)
            if condition not in self.selection.on(field)
        ]
        wider = self.request.model_copy(update={"filter": kept})
        ranking = self.ranked_with(Selection.of(self.fields, wider))
        grouping = _grouping(self.connection, self.fields, wider, ranking)
        return ranking, grouping.groups if grouping else None

    def page(self) -> Rows:
        """The places in `ranking` of the results that `sort`, `offset` and `limit` choose."""
        sort, start = _sort(self.request), self.request.offset
        end = start + self.request.limit
        return ordering.first(self.fields, self.ranking, self.groups, sort, end)[start:]

    def pks(self, places: Rows) -> list[int]:
        pks: list[int] = self.index.pks[self.ranking.rows[places]].tolist()
        return pks


def check(context: Context, request: SearchRequest) -> None:
    """Refuse a bad request before any work is done for it."""
    limit = context.settings.max_query_chars
    filters, keys = (*request.filter, *request.any), (*request.has, *request.lacks, *request.facets)
    single = request.q, request.sort, request.group_by or ""
    for text in (*single, *request.tag, *request.folder, *filters, *keys):
        if len(checks.check_text(text, "The query")) > limit:
            raise InvalidInputError(
                f"The query has {len(text):,} characters. The limit is {limit:,} "
                "(TAGBRIDGE_MAX_QUERY_CHARS). Shorten it."
            )
    for text in filters:
        conditions.parse(text)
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
        if _sort(request) == "relevance" and not (request.group_by or words.excluded):
            query = replace(query, depth=request.offset + request.limit)
        candidates = _candidates(index, request, stored)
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
        fields, admission = Fields(connection, index, candidates.kind), restrictions.admission
        selection = Selection.of(fields, request)
        carrying = _carrying(matchers.tags, admission, request.tag)
        passing = _passing(selection, carrying)
        matchers = filtering.without_named(matchers, words.excluded)
        ranked = _ranking(query, ranker, restrictions, matchers)
        matchers, ranking = ranked(passing)
        warnings = [
            *ranking.warnings,
            *selection.warnings,
            *_field_warnings(fields, request),
            *_warnings(query, ranker, matchers.embeddings, embedder, passing),
        ]
        yield Outcome(
            connection,
            request,
            name,
            query,
            matchers,
            ranking,
            warnings,
            read.corrected,
            admission,
            fields,
            selection,
            _grouping(connection, fields, request, ranking),
            lambda other: ranked(_passing(other, carrying))[1],
        )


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


def _candidates(index: Index, request: SearchRequest, liked: Mapping[int, Example]) -> Candidates:
    """The items in the scope, without the stored examples."""
    allowed = filtering.in_scope(index, request.scope)
    if liked:
        allowed &= ~index.mask(index.rows_of(np.array(list(liked))))
    return Candidates(index, DOCUMENT if request.scope == "documents" else IMAGE, allowed)


def _carrying(tags: TagMatcher, admission: Admission, required: Sequence[str]) -> Mask | None:
    required = [tag for tag in required if tag.strip()]
    return filtering.carrying(tags, admission, required) if required else None


def _passing(selection: Selection, carrying: Mask | None) -> Passing | None:
    """None if all rows pass."""
    if carrying is None:
        return selection.passing if selection.clauses else None
    return lambda rows: selection.passing(rows) & (carrying if rows is None else carrying[rows])


def _grouping(
    connection: Connection, fields: Fields, request: SearchRequest, ranking: Ranking
) -> Grouping | None:
    key = (request.group_by or "").strip()
    return groups.by(connection, fields, key, ranking.rows) if key else None


def _ranking(
    query: Query, ranker: Ranker, restrictions: Restrictions, matchers: Matchers
) -> Callable[[Passing | None], tuple[Matchers, Ranking]]:
    """Filters only take results away, so that a facet's count is what choosing it gives.

    They come before the ranking where that cannot change what matches, and where the collection
    is too large to be looked at whole.
    """

    def rank(among: Matchers) -> tuple[Matchers, Ranking]:
        among, refusals = restrictions.apply(query, among, ranker.rank)
        if query.words.phrases or query.examples:
            ranking = ranker.rank(query, among)
        else:
            rows = np.flatnonzero(among.candidates.allowed)
            ranking = Ranking(rows, np.zeros(len(rows), np.float32))
        ranking = filtering.without_visible(among, query.words.excluded, ranking)
        return among, ranking.with_warnings(refusals)

    whole = cache(partial(rank, matchers))

    def ranked(passing: Passing | None) -> tuple[Matchers, Ranking]:
        if passing is None:
            return whole()
        if query.cutoff or query.words.excluded:
            among, ranking = whole()
            if ranking.is_complete:
                keep = passing(ranking.rows)
                return among, ranking if keep.all() else ranking.where(keep)
        allowed = matchers.candidates.allowed
        kept = allowed & passing(None)
        return whole() if np.array_equal(kept, allowed) else rank(matchers.among(kept))

    return ranked


def _sort(request: SearchRequest) -> str:
    return request.sort.strip() or "relevance"


def _field_warnings(fields: Fields, request: SearchRequest) -> Iterator[str]:
    """For the keys that sort, group and are counted."""
    sorted_by = ordering.metadata_key(_sort(request))
    counted = [key for key in request.facets if key.strip()]
    named = [*counted, *([] if sorted_by is None else [sorted_by])]
    if (grouped_by := (request.group_by or "").strip()) not in ("", groups.DUPLICATES):
        named.append(grouped_by)
    yield from unknown_keys(fields, named)
    for key in counted:
        if (field := fields.get(key)).kind == "date":
            yield from unread_warning(key, field.unreadable, "date", "No range counts it.")
    if sorted_by is not None:
        field = fields.get(sorted_by)
        yield from unread_warning(sorted_by, field.unreadable, field.kind, "It is sorted last.")


def _warnings(
    query: Query,
    ranker: Ranker,
    embeddings: EmbeddingMatcher,
    embedder: Embedder | None,
    passing: Passing | None,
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
    lacking = candidates.allowed > candidates.embedded
    if lacking.any() and passing:
        lacking = passing(np.flatnonzero(lacking))
    if missing := np.count_nonzero(lacking):
        yield (
            f"{missing:,} of the items have not been embedded by the model that this search uses, "
            "so only their tags and text can match."
        )
