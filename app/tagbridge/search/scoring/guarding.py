"""Applies the admission rule to a search, whatever its ranker and its cut-off.

A phrase that machines may not judge finds only the images about which a person wrote it. A phrase
or an example that stands for an ape also finds the images that really show one.
"""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from tagbridge.db import features
from tagbridge.search.index.admission import Admission, Verdict
from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.query.model import Query, Ranking, Shortfall
from tagbridge.search.query.parsing import Phrase, Term
from tagbridge.search.scoring.embedding_match import EmbeddingMatcher, EmbeddingScores
from tagbridge.search.scoring.matchers import Matchers
from tagbridge_models.people import Guard

MOST_CHECKED = 2_000
"""How many of the closest images are checked for a real ape. The others are not found by look."""
_MOST_DOUBTED = 500
"""How many of the best matches of a word such as "pig" are checked. The others stay."""

_REASONS = {
    Verdict.SENSITIVE: "may name a person or judge people by their appearance",
    Verdict.REVIEW: "has a term whose `assign` is review",
    Verdict.NEVER: "has a term that only people may give",
    Verdict.BLOCKED: "has a blocked word",
}


@dataclass(frozen=True, eq=False)
class _Restricted(EmbeddingMatcher):
    """Gives all the images that a text may not find by look one score, the lowest."""

    permitted: Mapping[str, Mask] = field(default_factory=dict)
    belittling: Container[str] = ()
    """Texts such as "pig". They match a picture of people only if it shows the thing itself."""
    guard: Guard | None = None

    def of_text(self, text: str, *args: Any, **options: Any) -> EmbeddingScores:
        scores = super().of_text(text, *args, **options)
        if (permitted := self.permitted.get(text)) is not None:
            scores.log_odds[~permitted] = scores.log_odds.min(initial=0)
            scores.matches[~permitted] = False
        elif self.guard and text in self.belittling:
            scores.matches[self._mistaken(self.guard, text, scores)] = False
        return scores

    def _mistaken(self, guard: Guard, text: str, scores: EmbeddingScores) -> Rows:
        index, vector = self.candidates.index, self.texts[text].vector
        rows = np.flatnonzero(scores.matches)
        pks = index.pks[rows[np.argsort(-scores.log_odds[rows])[:_MOST_DOUBTED]]].tolist()
        found = features.embeddings(self.connection, pks, index.model)
        mistaken = [
            pk
            for pk, one in found.items()
            if guard.mistakes_people_for(vector, one.vector, one.cells)
        ]
        return index.rows_of(np.array(mistaken, np.int64))


def _restricted(matchers: Matchers, **limits: Any) -> Matchers:
    embeddings = matchers.embeddings
    state = {part.name: getattr(embeddings, part.name) for part in fields(embeddings)}
    return replace(matchers, embeddings=_Restricted(**state | limits))


def by_belittling_words(guard: Guard, matchers: Matchers, texts: Container[str]) -> Matchers:
    return _restricted(matchers, guard=guard, belittling=texts)


def by_words(
    admission: Admission,
    query: Query,
    matchers: Matchers,
    verdicts: Mapping[str, Verdict],
    rank: Callable[[Query, Matchers], Ranking],
) -> tuple[Matchers, list[str]]:
    """The matchers over the images that the search may return, and the warnings that say why.

    `verdicts` holds one for each of the query's `embedded_texts`.
    """
    guarded = {text: v for text, v in verdicts.items() if v is not Verdict.ADMITTED}
    if not guarded:
        return matchers, []
    warnings = [
        f"{text[:80]!r} {_REASONS[verdict]}, so only people's tags and catalogue text were "
        "searched for it, and no picture was judged by look."
        for text, verdict in guarded.items()
        # Where nothing is searched by look, a sensitive word loses no results.
        if verdict.is_for_people_only
        and (verdict is not Verdict.SENSITIVE or text in matchers.embeddings.texts)
        # Nor does a name, which never matches by look.
        and (verdict is not Verdict.SENSITIVE or text not in matchers.embeddings.names)
    ]
    permitted = {}
    for text, verdict in guarded.items():
        permitted[text] = np.zeros_like(matchers.candidates.allowed)
        if verdict is Verdict.ON_PRIMATES and text in matchers.embeddings.texts:
            permitted[text], more = _primates(
                admission, matchers, matchers.embeddings.of_text(text)
            )
            warnings += more
    matchers = _restricted(matchers, permitted=permitted)

    phrases = query.words.embedded_phrases
    others = tuple(phrase for phrase in phrases if phrase.text not in guarded)
    if len(others) == len(phrases):
        return matchers, warnings
    allowed = np.zeros_like(matchers.candidates.allowed)
    for phrase in phrases:
        if phrase.text in guarded:
            allowed |= permitted[phrase.text] | _written(admission, matchers, phrase, guarded)
    if others:
        words = replace(query.words, phrases=others)
        rest = Query.build(matchers.tags.expansion, words, query.examples, cutoff=query.cutoff)
        allowed[rank(rest, matchers).rows] = True
    return matchers.among(allowed), warnings


def by_examples(
    admission: Admission, guard: Guard, query: Query, matchers: Matchers
) -> tuple[Matchers, list[str]]:
    """Examples whose subject is an ape find only images that show one."""
    examples = [example.embedding for example in query.examples if example.embedding]
    if not examples or not all(guard.shows_primate(one.vector, None) for one in examples):
        return matchers, []
    primates, warnings = _primates(admission, matchers, matchers.embeddings.of_examples())
    return matchers.among(primates), warnings


def _primates(
    admission: Admission, matchers: Matchers, scores: EmbeddingScores
) -> tuple[Mask, list[str]]:
    index = matchers.candidates.index
    rows = np.flatnonzero(matchers.candidates.allowed)
    closest = rows[np.argsort(-scores.log_odds[rows], kind="stable")[:MOST_CHECKED]]
    found = admission.showing_primates(matchers.embeddings.connection, index.pks[closest].tolist())
    warnings: list[str] = []
    if len(closest) < len(rows) and len(found) > MOST_CHECKED / 2:
        checked = f"Only the {MOST_CHECKED:,} closest images were checked for apes and monkeys"
        warnings.append(Shortfall.because(f"{checked}, so more may match."))
    return index.mask(index.rows_of(np.array(list(found), np.int64))), warnings


def _written(
    admission: Admission, matchers: Matchers, phrase: Phrase, guarded: Mapping[str, Verdict]
) -> Mask:
    """The images whose tags or text hold the words for which the phrase is guarded.

    "ugly man" needs "ugly", or it would find every man. "black man" needs both of its words.
    """
    causes = [
        term for term in phrase.terms if admission.of_query(term.text) is guarded[phrase.text]
    ]
    found = matchers.candidates.allowed.copy()
    for term in causes or phrase.terms:
        found &= _holding(admission, matchers, term)
    return found


def _holding(admission: Admission, matchers: Matchers, term: Term) -> Mask:
    tags = matchers.tags
    found = _tagged_by_people(matchers, term.text)
    found[matchers.text.holding(term).rows] = True
    if admission.of_query(term.text) is Verdict.ON_PRIMATES:
        # The index holds a machine's word for an ape only where the picture shows one.
        word = tags.expansion.query_word(term.text)
        words = tags.bags.words
        apes = [
            number
            for number in tags.expansion.matching(word).numbers
            if admission.of_tag(words[number].tag, words[number].synset) is Verdict.ON_PRIMATES
        ]
        found[
            tags.bags.holding(tags.candidates.allowed, np.array(apes, np.intp), tags.confidences)
        ] = True
    return found


def _tagged_by_people(matchers: Matchers, text: str) -> Mask:
    tags = matchers.tags
    word = tags.expansion.query_word(text)
    return tags.candidates.mask_of([tags.by_people(word, tags.tagged(word).rows).rows])
