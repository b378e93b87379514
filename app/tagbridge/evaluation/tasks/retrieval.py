"""Search as a user meets it: single words, captions, details, other languages and absent things.

Everything here runs with the default ranker.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tagbridge.errors import InvalidInputError
from tagbridge.evaluation import datasets
from tagbridge.evaluation.cut_outs import cut_out
from tagbridge.evaluation.experiment import Experiment
from tagbridge.evaluation.labelled_collection import LabelledCollection
from tagbridge.evaluation.report import Row, Table
from tagbridge.formats.tables import read_rows, to_table

_LEAST_IMAGES = 3
"""A word's precision and recall are measured if it is on this many images."""
_DEEPEST = 1000
_MOST_DETAILS = 200


def by_word(experiment: Experiment, collection: LabelledCollection) -> Table:
    """Each figure is a mean over words. Precision leaves out the words that return nothing."""

    def measure(word: str) -> tuple[float, float, float]:
        right = {id for id, entry in collection.entries.items() if word in entry.tags}
        ranked = collection.find(q=word, cutoff="off", limit=_DEEPEST)
        places = np.flatnonzero([id in right for id in ranked]) + 1
        kept = collection.find(q=word, limit=_DEEPEST)
        hits = len(right.intersection(kept))
        average_precision = np.sum(np.arange(1, len(places) + 1) / places) / len(right)
        return average_precision, hits / len(kept) if kept else np.nan, hits / len(right)

    words = [word for word, count in _uses(collection).items() if count >= _LEAST_IMAGES]
    title = f"Search by one word, for words on {_LEAST_IMAGES} images or more"
    if not words:
        return Table(title, [])
    average_precision, precision, recall = np.array(experiment.each("words", measure, words)).T
    answered = ~np.isnan(precision)
    row: Row = {
        "words": len(words),
        "mean_average_precision": float(average_precision.mean()),
        "answered": float(answered.mean()),
        "precision_of_kept": float(precision[answered].sum() / max(answered.sum(), 1)),
        "recall_of_kept": float(recall.mean()),
    }
    return Table(title, [row])


def by_caption(experiment: Experiment, collection: LabelledCollection) -> Table:
    asked = [
        (id, caption) for id, entry in collection.entries.items() for caption in entry.captions
    ]
    found = experiment.each("captions", lambda pair: collection.find(q=pair[1], limit=5), asked)
    ids = [id for id, _ in asked]
    firsts = [
        at for at, (id, text) in enumerate(asked) if text == collection.entries[id].captions[0]
    ]
    rows: list[Row] = [
        {"captions": name, **_known_item([ids[at] for at in part], [found[at] for at in part])}
        for name, part in (("all", range(len(asked))), ("each image's first", firsts))
    ]
    return Table("A caption finds its image, with default settings", rows)


def by_detail(experiment: Experiment, collection: LabelledCollection, ids: Sequence[str]) -> Row:
    """How often a cut-out of one of the images `ids` finds it in the whole collection."""
    entries = datasets.sample([collection.entries[id] for id in ids], _MOST_DETAILS)
    found = experiment.each(
        "details",
        lambda entry: collection.find(collection.example_of(cut_out(entry)), limit=5),
        entries,
    )
    return {"images": len(collection.entries), **_known_item([e.id for e in entries], found)}


def _known_item(wanted: Sequence[str], found: Sequence[list[str]]) -> Row:
    pairs = list(zip(wanted, found, strict=True))
    return {
        "queries": len(pairs),
        "image_first": float(np.mean([ids[:1] == [id] for id, ids in pairs])),
        "in_top_5": float(np.mean([id in ids for id, ids in pairs])),
    }


def read_translations(path: Path) -> dict[str, list[str]]:
    """Each language's column. The first has the words as the labels spell them."""
    table = to_table(read_rows(path.read_bytes()), ["en"])
    if len(table.header) < 2 or not table.rows:
        raise InvalidInputError(
            f"{path} needs a column of the folder's words, and one for each other language."
        )
    return {name: table.column(at) for at, name in enumerate(table.header)}


def by_language(
    experiment: Experiment, collection: LabelledCollection, translations: dict[str, list[str]]
) -> Table:
    """How many of the folder's words return a right image on the first page, in each language."""
    key = experiment.context.models.lexicon.key
    spelled = {key(word): word for word in _uses(collection)}
    originals = [spelled.get(key(word)) for word in next(iter(translations.values()))]
    rows: list[Row] = []
    for language, texts in translations.items():
        asked = [pair for pair in zip(texts, originals, strict=True) if all(pair)]
        hits = experiment.each(language, lambda pair: _has_hit(collection, *pair, 20), asked)
        share = sum(hits) / max(len(hits), 1)
        first = float(rows[0]["return_a_right_hit"]) if rows else share
        rows.append(
            {
                "language": language,
                "present_words": len(hits),
                "return_a_right_hit": share,
                "against_the_first": share / first if first else 0.0,
            }
        )
    return Table("Present words with a right hit among the first 20 results", rows)


def empty_results(
    experiment: Experiment, collection: LabelledCollection, absent: Sequence[str]
) -> Row:
    """A present word succeeds if it returns an image that people gave that word."""
    uses = _uses(collection)
    empty = experiment.each("absent queries", lambda query: not collection.find(q=query), absent)
    hits = np.array(
        experiment.each("present words", lambda w: _has_hit(collection, w, w, _DEEPEST), list(uses))
    )
    row: dict[str, str | float] = {
        "images": len(collection.entries),
        "absent_queries": len(absent),
        "return_nothing": float(np.mean(empty)),
        "present_words": len(uses),
        "return_a_right_hit": float(hits.mean()),
    }
    for least in (3, 10):
        if len(common := hits[np.array(list(uses.values())) >= least]):
            row[f"of_words_on_{least}_or_more"] = float(common.mean())
    return row


def _uses(collection: LabelledCollection) -> Counter[str]:
    return Counter(tag for entry in collection.entries.values() for tag in entry.tags)


def _has_hit(collection: LabelledCollection, query: str, word: str | None, limit: int) -> bool:
    return any(word in collection.entries[id].tags for id in collection.find(q=query, limit=limit))
