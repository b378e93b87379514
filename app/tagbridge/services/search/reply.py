"""Turning the outcome of a search into its reply: results with their reasons, and facets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from tagbridge.db import items
from tagbridge.schemas.search import (
    DocumentResult,
    DocumentResultWithoutText,
    Facets,
    Group,
    ImageResult,
    Match,
    Result,
    SearchReply,
    SearchRequest,
    TagCount,
    ValueCount,
)
from tagbridge.search.fields import facets
from tagbridge.search.index.columns import Rows
from tagbridge.search.query.model import Example
from tagbridge.search.scoring import boxes, explanations, tag_facets
from tagbridge.services.library.presenter import Presenter
from tagbridge.services.search import text_matches
from tagbridge.services.search.execution import Outcome
from tagbridge_models.embedding import Box


class _Alternatives(NamedTuple):
    values: list[ValueCount]
    complete: bool


def build(presenter: Presenter, outcome: Outcome) -> SearchReply:
    presenter = replace(presenter, language=outcome.request.lang)
    alternatives = _alternatives(outcome)
    return SearchReply(
        scenario=_scenario(outcome.request, outcome.query.examples),
        ranker=outcome.ranker,
        query_tags=[word.text for word in outcome.query.all_words],
        corrected=outcome.corrected,
        total=outcome.total,
        complete=outcome.ranking.is_complete and all(one.complete for one in alternatives.values()),
        results=_results(presenter, outcome),
        facets=_facets(outcome, {key: one.values for key, one in alternatives.items()}),
        warnings=list(dict.fromkeys(outcome.warnings)),
    )


def _scenario(request: SearchRequest, examples: Sequence[Example]) -> Literal[1, 2, 3]:
    if all(example.tagged for example in examples):
        return 1
    return 2 if request.scope in ("tagged", "documents") else 3


def _facets(outcome: Outcome, alternatives: dict[str, list[ValueCount]]) -> Facets:
    request, tags, rows = outcome.request, outcome.matchers.tags, outcome.ranking.every_row
    label = tags.expansion.thesaurus.label
    return Facets(
        tags=[
            TagCount(tag=tag, label=label(tag, request.lang), count=count)
            for tag, count in tag_facets.count(tags, outcome.admission, rows, outcome.groups)
        ],
        metadata={key: _values(outcome, key) for key in request.facets if key.strip()},
        alternatives=alternatives,
    )


def _values(outcome: Outcome, key: str) -> list[ValueCount]:
    field = outcome.fields.get(key)
    tally, chosen = facets.Tally.of(field, outcome.ranking.every_row), outcome.selection.on(field)
    return _listed(facets.count(tally, outcome.groups, chosen, outcome.request.facet_limit))


def _alternatives(outcome: Outcome) -> dict[str, _Alternatives]:
    request, found = outcome.request, {}
    for key in dict.fromkeys(request.facets if request.alternatives else ()):
        if key.strip() and outcome.selection.on(field := outcome.fields.get(key)):
            ranking, groups = outcome.without_filters_on(field)
            counted = facets.count(
                facets.Tally.of(field, ranking.every_row), groups, (), request.facet_limit
            )
            found[key] = _Alternatives(_listed(counted), ranking.is_complete)
    return found


def _listed(counted: Sequence[facets.Counted]) -> list[ValueCount]:
    return [ValueCount(value=value, count=count, label=label) for value, count, label in counted]


def _groups(outcome: Outcome, page: Rows) -> list[Group | None]:
    if outcome.grouping is None:
        return [None] * len(page)
    shared = outcome.grouping.values_of(outcome.ranking.rows[page])
    sizes = outcome.grouping.groups.sizes(page).tolist()
    return [Group(value=value, count=size) for value, size in zip(shared, sizes, strict=True)]


def _results(presenter: Presenter, outcome: Outcome) -> list[Result]:
    connection, page = outcome.connection, outcome.page()
    pks = outcome.pks(page)
    found = items.by_pk(connection, pks)
    reasons = dict(zip(pks, _reasons(outcome, page), strict=True))
    for pk, in_text in text_matches.of_results(outcome, found).items():
        reasons[pk]["matches"] += in_text
    if outcome.matchers.candidates.are_documents:
        documents = zip(found, presenter.documents(connection, found), strict=True)
        shape = DocumentResult if outcome.request.full_text else DocumentResultWithoutText
        return [shape(**dict(view), **reasons[item.pk]) for item, view in documents]
    images = zip(found, presenter.images(connection, found), strict=True)
    located = dict(zip(pks, _boxes(outcome, page), strict=True))
    return [
        ImageResult(**vars(view), **reasons[item.pk], box=located[item.pk]) for item, view in images
    ]


def _boxes(outcome: Outcome, page: Rows) -> list[Box | None]:
    matchers, ranking = outcome.matchers, outcome.ranking
    rows, found = ranking.rows[page], {}
    if ranking.phrases_by_look:
        texts = [phrase.text for phrase in outcome.query.words.embedded_phrases]
        by_text = dict(zip(texts, ranking.phrases_by_look, strict=True))
        thesaurus = matchers.tags.expansion.thesaurus
        found = boxes.of_phrases(matchers.embeddings, thesaurus, by_text, rows)
    elif ranking.by_look is not None:
        found = boxes.of_example(matchers.embeddings, rows[ranking.by_look[rows]])
    return [found.get(row) for row in rows.tolist()]


def _reasons(outcome: Outcome, page: Rows) -> Iterator[dict[str, Any]]:
    ranking = outcome.ranking
    rows = ranking.rows[page]
    every = explanations.matches(outcome.matchers.tags, outcome.query.all_words, rows)
    for place, row, nearest, group in zip(page, rows, every, _groups(outcome, page), strict=True):
        matching = [match for match in nearest if match.is_match]
        masks = {"text": ranking.by_text, "look": ranking.by_look}
        matched_by = ["tags"] * bool(matching)
        matched_by += [name for name, mask in masks.items() if mask is not None and mask[row]]
        distance = None if ranking.distances is None else float(ranking.distances[place])
        # With nothing that matches, the nearest tags are what explains a distance.
        shown = nearest if distance is not None and not matched_by else matching
        yield {
            "score": float(ranking.scores[place]),
            "distance": distance,
            "matches": [Match(query=m.query, tag=m.tag, distance=m.distance) for m in shown],
            "matched_by": matched_by,
            "group": group,
        }
