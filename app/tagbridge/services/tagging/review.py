"""The machine tags whose confirmation or rejection would teach the most."""

from itertools import islice
from weakref import WeakKeyDictionary

import numpy as np

from tagbridge.db import audits, features, items, tags
from tagbridge.errors import TaggerUnavailableError
from tagbridge.schemas.items import Image
from tagbridge.schemas.teaching import Purpose, Question, Review
from tagbridge.search.index import bags
from tagbridge.search.index.admission import Verdict
from tagbridge.search.index.expansion import QueryExpansion
from tagbridge.search.index.snapshot import Index
from tagbridge.search.scoring.explanations import count_tags
from tagbridge.services.library.access import model_words
from tagbridge.services.library.edits import tag_key
from tagbridge.services.library.presenter import Presenter, tag_view
from tagbridge.services.runtime import indexes
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.loaded_tagger import LoadedTagger, Tags
from tagbridge.services.tagging import audit
from tagbridge_models.taggers.base import Picture, ScoredTag
from tagbridge_models.taggers.registry import TAGGERS

_MOST_IMAGES = 20_000
_MOST_CANDIDATES = 20_000
_REPEATED_WORD, _REPEATED_IMAGE = 0.25, 0.02
"""What is left of a question's worth for each earlier one about the same word or image."""
_SAMPLE = 500
"""The number of images that questions are chosen from by their embeddings."""

_Candidates = dict[tuple[int, str | None], dict[str, ScoredTag]]
_candidates: WeakKeyDictionary[LoadedTagger, _Candidates] = WeakKeyDictionary()
"""Each sampled image's best words by their keys, kept for as long as the tagger is loaded."""


def review(
    context: Context, presenter: Presenter, limit: int, purpose: Purpose = "teach"
) -> Review:
    if purpose == "audit":
        return audit.questions(context, presenter, limit)
    found = _by_embeddings(context, presenter, limit) or _by_tags(context, presenter, limit)
    admission = context.models.with_term_vectors(presenter.collection, presenter.admission)
    for question in found:
        verdict = admission.of_tag(question.tag.tag, question.tag.synset)
        question.sensitive = verdict is Verdict.SENSITIVE
    return Review(items=found)


def _by_embeddings(context: Context, presenter: Presenter, limit: int) -> list[Question]:
    """Also asks about words that narrowly missed being tags, since only those can add recall."""
    collection = presenter.collection
    if not TAGGERS[collection.tagger].uses_embedding:
        return []
    try:
        loaded = context.models.tagger(collection)
    except TaggerUnavailableError:
        return []
    assert loaded.embedder
    with context.database.read() as connection:
        pks = audits.sample_images(connection, collection.pk, _SAMPLE)
        embedded = features.embeddings(connection, pks, loaded.embedder.identity)
        sample = items.by_pk(connection, [pk for pk in pks if pk in embedded])
        decisions = tags.decisions(connection, pks)
    if not sample:
        return []
    known, best = _candidates.get(loaded, {}), _Candidates()
    for item in sample:
        if (words := known.get((item.pk, item.sha256))) is None:
            found = _best_words(loaded, embedded[item.pk].picture())
            words = {tag_key(context, tag.tag): tag for tag in found}
        best[item.pk, item.sha256] = words
    _candidates[loaded] = best
    is_shown, bar = model_words.shown(context, collection), context.database.view.min_confidence
    candidates = [
        {key: tag for key, tag in words.items() if tag.confidence >= bar and is_shown(tag.tag)}
        for words in best.values()
    ]
    from tagbridge_models.taggers.learned import questions  # It imports much of SciPy.

    order = questions.best_first(
        np.stack([embedded[item.pk].vector for item in sample]),
        [{key: tag.confidence for key, tag in words.items()} for words in candidates],
        [{decision.key for decision in decisions.get(item.pk, ())} for item in sample],
    )
    chosen = [(sample[row].pk, candidates[row][key]) for row, key in islice(order, limit)]
    images = _images(context, presenter, {pk for pk, _ in chosen})
    return [
        Question(
            image=images[pk],
            tag=tag_view(
                presenter.thesaurus,
                tag.tag,
                tag.confidence,
                tag.synset,
                loaded.label,
                tag.box,
                presenter.language,
            ),
        )
        for pk, tag in chosen
        if pk in images
    ]


def _best_words(loaded: LoadedTagger, picture: Picture) -> tuple[ScoredTag, ...]:
    """A word that may only be offered for review is included where it would have been a tag."""
    withheld = loaded.withheld(picture)
    unasked = Tags(lambda tag: tag in withheld and not loaded.verdict(tag).is_for_review)
    from tagbridge_models.taggers.learned import questions

    found = loaded.tagger.annotate(picture, limit=questions.CANDIDATES, blocked=unasked).tags
    return loaded.as_terms(tag for tag in found if tag.confidence >= 0.5 or tag.tag not in withheld)


def _by_tags(context: Context, presenter: Presenter, limit: int) -> list[Question]:
    """For a tagger without embeddings, and when the sample has no question left."""
    index, expansion = indexes.current(context, presenter.collection)
    chosen = _choose(index, expansion, limit)
    images = _images(context, presenter, {pk for pk, _ in chosen})
    return [
        Question(image=images[pk], tag=tag)
        for pk, word in chosen
        for tag in (images[pk].tags if pk in images else ())
        if tag.source == "machine" and tag.tag == word
    ]


def _images(context: Context, presenter: Presenter, pks: set[int]) -> dict[int, Image]:
    with context.database.read() as connection:
        found = items.by_pk(connection, list(pks))
        views = presenter.images(connection, found)
    return dict(zip((item.pk for item in found), views, strict=True))


def _choose(index: Index, expansion: QueryExpansion, limit: int) -> list[tuple[int, str]]:
    """Uncertain tags of words that the tagger uses often and people have seldom judged."""
    rows = np.flatnonzero(index.images)
    machine = bags.confidences("machine")
    uses = count_tags(index, expansion, rows, machine).by_key
    judged = count_tags(index, expansion, rows, bags.only(bags.HUMAN) + bags.only(bags.REJECTED))
    need = np.log1p(uses) / np.sqrt(1 + judged.by_key)

    rows = rows[:: len(rows) // _MOST_IMAGES + 1]
    owners, words, strengths = index.bags.unpack(rows)
    keys, confidence = expansion.key_numbers[words], machine[strengths]
    worth = need[keys] * (confidence > 0) * (0.01 + confidence * (1 - confidence))
    best = np.argsort(-worth, kind="stable")[: min(_MOST_CANDIDATES, np.count_nonzero(worth))]
    owners, words, keys, worth = owners[best], words[best], keys[best], np.log(worth[best])
    chosen = []
    for _ in range(min(limit, len(best))):
        at = int(worth.argmax())
        chosen.append((int(index.pks[rows[owners[at]]]), index.bags.words[words[at]].tag))
        worth[keys == keys[at]] += np.log(_REPEATED_WORD)
        worth[owners == owners[at]] += np.log(_REPEATED_IMAGE)
        worth[at] = -np.inf
    return chosen
