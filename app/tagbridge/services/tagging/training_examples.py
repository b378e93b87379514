"""A collection's images and decisions, in the form that taggers train on."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TypeAlias, TypeVar

from tagbridge.db import audits, collections, features, items, tags, vocabulary
from tagbridge.db.collections import Collection
from tagbridge.db.database import chunks
from tagbridge.errors import ConflictError, TagbridgeError
from tagbridge.jobs.run import PASSING_TROUBLE, Run
from tagbridge.services.library import files
from tagbridge.services.runtime.context import Context
from tagbridge.services.tagging import analysis
from tagbridge_models.embedding import Embedder
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Example, Picture
from tagbridge_models.terms import Term

T = TypeVar("T")

Unreadable: TypeAlias = dict[int, tuple[str, str]]
"""By the key of an image: its id, and why it cannot be read."""

_READ_BATCH = 8
_SAMPLE = 500
_ID_CHARS = 16


class ExampleDeletedError(ConflictError):
    pass


def read(context: Context, collection: Collection, embedder: Embedder | None) -> dict[int, Example]:
    """By the key of their image. They load embeddings if there is an `embedder`, else pixels."""
    load = partial(picture, context, embedder)
    with context.database.read() as connection:
        labelled = items.by_pk(
            connection, [pk for pk, _ in tags.labelled_images(connection, collection.pk)]
        )
        decisions = tags.decisions(connection, [item.pk for item in labelled])
        terms = vocabulary.get(connection, collection.pk).terms
    lexicon = context.models.lexicon
    term_of = _terms_by_name(terms, lexicon)

    def example(item: items.Item) -> Example:
        found = [(term_of.get(d.key, d.tag), d) for d in decisions.get(item.pk, [])]
        return Example(
            partial(load, item.pk),
            tuple(word for word, d in found if not d.rejected),
            item.category,
            tuple(word for word, d in found if d.rejected),
            tuple(word for word, d in found if not (d.rejected or d.listed)),
            # By content, so that a renamed or copied file still counts as seen in training.
            (item.sha256 or "")[:_ID_CHARS],
        )

    examples = _with_one_spelling(list(map(example, labelled)), lexicon)
    return dict(zip((item.pk for item in labelled), examples, strict=True))


def sample(context: Context, collection: Collection, embedder: Embedder) -> list[Picture]:
    """Random images, judged or not."""
    with context.database.read() as connection:
        pks = audits.sample_images(connection, collection.pk, _SAMPLE)
        found = features.embeddings(connection, pks, embedder.identity)
    return [Picture(None, found[pk].vector, found[pk].cells) for pk in pks if pk in found]


def unreadable(context: Context, run: Run, pks: Sequence[int]) -> Unreadable:
    """The images whose pixels cannot be loaded."""
    causes = {}
    load = partial(_or_cause, partial(files.load_pixels, context))
    with ThreadPoolExecutor(context.settings.threads, "read") as pool:
        for chunk in chunks(pks, _READ_BATCH):
            run.check()
            with context.database.read() as connection:
                batch = items.by_pk(connection, chunk)
            for item, pixels in zip(batch, pool.map(load, batch), strict=True):
                if isinstance(pixels, str):
                    causes[item.pk] = item.id, pixels
    return causes


def embed_missing(context: Context, run: Run, embedder: Embedder, pks: Sequence[int]) -> Unreadable:
    """Returns the images that have no embedding and cannot be given one."""
    causes = {}
    embed = partial(_or_cause, partial(analysis.embed_item, context, embedder))
    with context.database.read() as connection:
        embedded = features.embedded(connection, run.job.collection_pk, embedder.identity)
    missing = [pk for pk in pks if pk not in embedded]
    run.progress(0, len(missing))
    pace = context.capacity.pace(embedder)
    with ThreadPoolExecutor(pace.threads, "embed") as pool:
        for chunk in chunks(missing, pace.step):
            with context.database.read() as connection:
                batch = items.by_pk(connection, chunk)
            found = list(pool.map(embed, batch))
            with context.database.write() as connection:
                locked = collections.lock(connection, run.job.collection_pk)
                current = {item.pk: item.sha256 for item in items.by_pk(connection, chunk)}
                for item, embedding in zip(batch, found, strict=True):
                    if isinstance(embedding, str):
                        causes[item.pk] = item.id, embedding
                    elif current.get(item.pk) == item.sha256:
                        features.set_embedding(connection, locked.pk, item.pk, embedding)
                        items.change(connection, locked, item.pk)
            run.advance(len(chunk))
    return causes


def _or_cause(load: Callable[[items.Item], T], item: items.Item) -> T | str:
    try:
        return load(item)
    except PASSING_TROUBLE:
        raise
    except TagbridgeError as error:
        return str(error)


def _item(context: Context, pk: int) -> items.Item:
    with context.database.read() as connection:
        found = items.by_pk(connection, [pk])
    if not found:
        raise ExampleDeletedError("Tagged images were deleted during training. Train again.")
    return found[0]


def picture(context: Context, embedder: Embedder | None, pk: int) -> Picture:
    """An image's embedding if there is an `embedder`, else its pixels."""
    if embedder is None:
        return Picture(files.load_pixels(context, _item(context, pk)))
    with context.database.read() as connection:
        stored = features.embeddings(connection, [pk], embedder.identity).get(pk)
    return (stored or analysis.embed_item(context, embedder, _item(context, pk))).picture()


def _terms_by_name(terms: Sequence[Term], lexicon: Lexicon) -> dict[str, str]:
    """A synonym or a label teaches its term, unless several terms share it."""
    named = {(lexicon.key(name), term.tag) for term in terms for name in term.other_names}
    uses = Counter(key for key, _ in named)
    unique = {key: tag for key, tag in named if uses[key] == 1}
    return unique | {lexicon.key(term.tag): term.tag for term in terms}


def _with_one_spelling(examples: Sequence[Example], lexicon: Lexicon) -> list[Example]:
    """Spell equal tags alike: as most people did."""
    used = Counter(tag for example in examples for tag in (*example.tags, *example.rejected))
    spelling: dict[str, str] = {}
    for tag, _ in used.most_common():
        spelling.setdefault(lexicon.key(tag), tag)
    respelled = {tag: spelling[lexicon.key(tag)] for tag in used}

    def unify(words: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(respelled[word] for word in words))

    return [
        replace(e, tags=unify(e.tags), rejected=unify(e.rejected), answered=unify(e.answered))
        for e in examples
    ]
