"""Answering a search."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import numpy as np

from tagbridge.db import changes, items
from tagbridge.db.collections import Collection
from tagbridge.errors import InvalidInputError, TaggerUnavailableError
from tagbridge.schemas.search import (
    DocumentResult,
    Facets,
    ImageResult,
    Match,
    SearchReply,
    TagCount,
)
from tagbridge.schemas.search import SearchRequest as SearchRequest
from tagbridge.search.index import bags
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.snapshot import DOCUMENT, EMBEDDED, IMAGE
from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge.search.query import parsing
from tagbridge.search.query.model import Example, Query, Ranker, Ranking
from tagbridge.search.query.text_vectors import TextVector, describe
from tagbridge.search.scoring import explanations, filtering, ordering, similarity
from tagbridge.services.library import checks
from tagbridge.services.library.presenter import Presenter
from tagbridge.services.runtime import indexes
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.models import REQUEST_PATIENCE
from tagbridge.services.search import examples
from tagbridge_models.embedding import Embedder
from tagbridge_models.taggers import siglip
from tagbridge_models.terms import Term

_FACETS = 30


@dataclass(frozen=True, eq=False)
class _Answer:
    ranker: str
    query: Query
    ranking: Ranking
    page: Rows
    """Places in `ranking`."""

    @property
    def pks(self) -> list[int]:
        pks: list[int] = self.query.index.pks[self.ranking.rows[self.page]].tolist()
        return pks


def search(
    context: Context, presenter: Presenter, request: SearchRequest, example: Example | None = None
) -> SearchReply:
    with _answered(context, presenter.collection, request, example) as answer:
        query, rows = answer.query, answer.ranking.rows
        counts = explanations.count_tags(
            query.index, query.expansion, rows, bags.confidences(query.bag)
        )
        facets = [
            TagCount(tag=counts.spelling(number), count=int(counts.by_key[number]))
            for number in islice(counts.falling(), _FACETS)
        ]
        return SearchReply(
            scenario=_scenario(request, query.examples),
            ranker=answer.ranker,
            query_tags=[word.text for word in query.all_words],
            total=len(rows),
            results=_results(presenter, answer),
            facets=Facets(tags=facets),
            warnings=list(dict.fromkeys(query.warnings)),
        )


def ranked_ids(
    context: Context, collection: Collection, request: SearchRequest, example: Example | None = None
) -> list[str]:
    """The ids of the results that `search` would show."""
    with _answered(context, collection, request, example) as answer:
        return changes.ids(answer.query.connection, answer.pks)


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


@contextmanager
def _answered(
    context: Context, collection: Collection, request: SearchRequest, example: Example | None
) -> Iterator[_Answer]:
    check(context, request)
    name, ranker = indexes.choose_ranker(context, collection, request.ranker)
    if ranker.uses_regions and request.scope == "documents":
        raise InvalidInputError(f"The ranker {name} compares pictures. For documents, use another.")
    asks = request.q.strip() or request.like or example
    embedder = _embedder(context) if ranker.uses_embeddings and asks else None
    index, expansion = indexes.current(context, collection, embedder)
    words = parsing.parse(request.q, expansion.thesaurus.lexicon, expansion.is_tag)
    texts = similarity.texts(words) if embedder else []
    vectors = {
        text: _embed(context, embedder, expansion.thesaurus, text) for text in texts if embedder
    }

    with context.database.read() as connection:
        model = embedder.identity if embedder else None
        stored = dict(examples.stored(connection, collection, id, model) for id in request.like)
        allowed = filtering.in_scope(index, request.scope)
        if stored:
            allowed &= ~index.mask(index.rows_of(np.array(list(stored))))
        query = Query(
            connection,
            index,
            expansion,
            context.indexes.vectors,
            words,
            vectors,
            examples=[*stored.values(), *([example] if example else [])],
            kind=DOCUMENT if request.scope == "documents" else IMAGE,
            allowed=allowed,
            bag=request.bag,
            cutoff=request.cutoff == "auto",
        )
        conditions = [filtering.parse_filter(text) for text in request.filter]
        query = filtering.narrowed(query, [tag for tag in request.tag if tag.strip()], conditions)
        _warn(query, ranker, embedder)
        ranking = filtering.without_visible(query, _rank(query, ranker))
        sort = request.sort.strip() or "relevance"
        first = ordering.first(query, ranking, sort, request.offset + request.limit)
        yield _Answer(name, query, ranking, first[request.offset :])


def _rank(query: Query, ranker: Ranker) -> Ranking:
    if query.words.phrases or query.examples:
        return ranker.rank(query)
    rows = np.flatnonzero(query.allowed)
    return Ranking(rows, np.zeros(len(rows), np.float32))


def _embedder(context: Context) -> Embedder:
    try:
        return context.models.embedder.get(REQUEST_PATIENCE)
    except TaggerUnavailableError as error:
        raise TaggerUnavailableError(f"{error} So does search with ranker=words or irm.") from error


def _embed(context: Context, embedder: Embedder, thesaurus: Thesaurus, text: str) -> TextVector:
    """A word of the collection's own vocabulary means what its description says."""
    # Captions find their pictures more often without a final full stop.
    term = thesaurus.own_term(text) or Term(text.removesuffix(".") if " " in text else text)

    def embed() -> TextVector:
        (vector,) = siglip.embed_terms(embedder, [term])
        return describe(text, vector, context.models.zero_shot(embedder))

    return context.text_vectors.get((embedder.identity, text, term.tag, term.description), embed)


def _warn(query: Query, ranker: Ranker, embedder: Embedder | None) -> None:
    warn = query.warnings.append
    if query.words.dropped:
        warn(
            f"The query was truncated: only its first {parsing.MAX_TERMS} terms meet tags and text."
        )
    if query.examples and not query.all_words and not (embedder or ranker.uses_regions):
        warn("The example has no tags to search by.")
    if embedder is None:
        return
    if any(embedder.truncates(text) for text in query.text_vectors if len(text) > 16):
        warn("The query was truncated: the embedding model reads only its first 64 tokens.")
    if missing := np.count_nonzero(query.allowed & ~query.index.flagged(EMBEDDED)):
        warn(
            f"{missing:,} of the items have not been embedded by the current model, "
            "so only their tags and text can match."
        )


def _scenario(request: SearchRequest, examples: Sequence[Example]) -> Literal[1, 2, 3]:
    if all(example.tagged for example in examples):
        return 1
    return 2 if request.scope in ("tagged", "documents") else 3


def _results(presenter: Presenter, answer: _Answer) -> list[ImageResult | DocumentResult]:
    query = answer.query
    found = items.by_pk(query.connection, answer.pks)
    reasons = dict(zip(answer.pks, _reasons(answer), strict=True))
    if query.wants_documents:
        documents = zip(found, presenter.documents(query.connection, found), strict=True)
        return [DocumentResult(**dict(view), **reasons[item.pk]) for item, view in documents]
    images = zip(found, presenter.images(query.connection, found), strict=True)
    return [ImageResult(**dict(view), **reasons[item.pk]) for item, view in images]


def _reasons(answer: _Answer) -> Iterator[dict[str, Any]]:
    ranking = answer.ranking
    rows = ranking.rows[answer.page]
    every = explanations.matches(answer.query, rows)
    for place, row, nearest in zip(answer.page, rows, every, strict=True):
        met = [match for match in nearest if match.meets]
        masks = {"text": ranking.by_text, "look": ranking.by_look}
        matched_by = ["tags"] * bool(met)
        matched_by += [name for name, mask in masks.items() if mask is not None and mask[row]]
        distance = None if ranking.distances is None else float(ranking.distances[place])
        # With nothing that matches, the nearest tags are what explains a distance.
        shown = nearest if distance is not None and not matched_by else met
        yield {
            "score": float(ranking.scores[place]),
            "distance": distance,
            "matches": [Match(query=m.query, tag=m.tag, distance=m.distance) for m in shown],
            "matched_by": matched_by,
        }
