"""Shows, replaces and edits a collection's vocabulary."""

import hashlib
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from tagbridge.db import collections
from tagbridge.db import vocabulary as stored
from tagbridge.db.collections import Collection
from tagbridge.errors import InvalidInputError, StaleEditError, UnsupportedFormatError
from tagbridge.formats.text import decode_text, fold
from tagbridge.formats.vocabulary import VocabularyFile, kind_of, read_table
from tagbridge.formats.vocabulary.kinds import ACCEPTED
from tagbridge.schemas.vocabulary import (
    Vocabulary,
    VocabularyChange,
    VocabularyJob,
    VocabularyPage,
)
from tagbridge.search.index.blocking import blocking_names
from tagbridge.services.library.access import model_words
from tagbridge.services.runtime import jobs, retraining
from tagbridge.services.runtime.context import Context
from tagbridge.services.tagging import vocabulary_loading
from tagbridge.services.tagging.vocabulary_checks import (
    by_key,
    check_hierarchy,
    check_note,
    check_size,
    check_term,
    check_words,
)
from tagbridge.services.tagging.vocabulary_defaults import Defaults
from tagbridge_models.taggers.registry import TAGGERS
from tagbridge_models.terms import Term

_BLOCKED_ON_A_PAGE = 1000

Versions = Container[str] | None
"""The versions that an edit may be applied to. None means any."""


@dataclass(frozen=True)
class Saved:
    job: VocabularyJob
    version: str


def get(context: Context, collection: Collection) -> tuple[Vocabulary, str]:
    """The vocabulary and its version."""
    found = _read(context, collection)
    defaults = Defaults(context.models.lexicon, found)
    # Terms may have been embedded since the rule was made.
    admission = context.models.with_term_vectors(collection, context.models.admission(collection))
    shown = Vocabulary(
        terms=[defaults.shown(term, admission) for term in found.terms],
        blocked=list(found.blocked),
        strict=found.strict,
        uris=dict(found.uris),
        loading=found.interim_terms is not None,
    )
    return shown, _version(found)


def page(
    context: Context, collection: Collection, contains: str, limit: int, offset: int
) -> tuple[VocabularyPage, str]:
    """The terms with `contains` in a name, those that are just that first. Also the version."""
    found, wanted = _read(context, collection), fold(contains.strip())

    def matches(term: Term) -> bool:
        names = chain([term.tag], term.synonyms, *term.labels.values())
        return wanted in fold("\n".join(names))

    terms = list(found.terms)
    if wanted:
        terms = sorted(filter(matches, terms), key=lambda term: fold(term.tag) != wanted)
    defaults = Defaults(context.models.lexicon, found)
    admission = context.models.with_term_vectors(collection, context.models.admission(collection))
    shown = VocabularyPage(
        terms=[defaults.shown(term, admission) for term in terms[offset : offset + limit]],
        found=len(terms),
        total=len(found.terms),
        blocked=[word for word in found.blocked if wanted in fold(word)][:_BLOCKED_ON_A_PAGE],
        blocked_total=len(found.blocked),
        strict=found.strict,
        loading=found.interim_terms is not None,
    )
    return shown, _version(found)


def as_skos(context: Context, collection: Collection, language: str | None) -> tuple[bytes, str]:
    """The vocabulary as Turtle, and its version."""
    from tagbridge.formats.vocabulary.skos import write_skos  # rdflib is slow to import.

    found = _read(context, collection)
    defaults = Defaults(context.models.lexicon, found)
    terms = [replace(term, uri=defaults.uri(term)) for term in found.terms]
    file = VocabularyFile(terms, list(found.blocked), found.strict)
    return write_skos(file, collection.name, context.models.lexicon.key, language), _version(found)


def read(
    context: Context, data: bytes, language: str | None, name: str = ""
) -> Vocabulary | VocabularyFile:
    """A vocabulary in any format. Faulty JSON raises pydantic's ValidationError.

    `name` is the file's name, or else its media type.
    """
    kind = kind_of(data, name)
    if kind == "turtle" or kind == "xml":
        from tagbridge.formats.vocabulary.skos import read_skos

        limit = context.settings.max_vocabulary_terms
        return read_skos(data, kind, context.models.lexicon.key, language, limit)
    if kind == "table":
        return read_table(data)
    if '"@context"' in (text := decode_text(data))[:1000]:
        raise UnsupportedFormatError(f"JSON-LD is not supported. {ACCEPTED}")
    return Vocabulary.model_validate_json(text)


def put(
    context: Context,
    collection: Collection,
    given: Vocabulary | VocabularyFile,
    *,
    strict: bool | None = None,
    versions: Versions = None,
) -> Saved:
    """Replace the vocabulary. What the format of `given` has no place for stays as it is."""
    check_size(context, len(given.terms), len(given.blocked or ()))
    sent = [check_term(context, entry) for entry in given.terms]
    blocked = None if given.blocked is None else check_words(context, given.blocked)
    strict = given.strict if strict is None else strict
    uris = _checked_uris(context, given.uris) if isinstance(given, Vocabulary) else None
    key, report = context.models.lexicon.key, VocabularyFile()

    def edit(old: stored.Vocabulary) -> stored.Vocabulary:
        new = sent
        if isinstance(given, Vocabulary):
            to_store = partial(Defaults(context.models.lexicon, old).to_store, keeps_omitted=False)
            new = list(map(to_store, given.terms, sent))
        terms = by_key(context, new)
        check_hierarchy(context, terms)
        report.warnings[:] = given.warnings if isinstance(given, VocabularyFile) else []
        gone = [repr(term.tag) for term in old.terms if key(term.tag) not in terms]
        report.warn(f"This removed {len(gone):,} of the {len(old.terms):,} earlier terms", gone)
        if blocked is not None:
            freed = _outside({key(word): word for word in old.blocked}, set(map(key, blocked)))
            report.warn("These words are no longer blocked", freed)
        return stored.Vocabulary(
            tuple(terms.values()),
            old.blocked if blocked is None else blocked,
            old.strict and bool(terms) if strict is None else strict,
            old.uris if uris is None else uris,
        )

    return _save(context, collection, versions, edit, report.warnings)


def patch(
    context: Context, collection: Collection, change: VocabularyChange, versions: Versions = None
) -> Saved:
    """Remove, then add. Adding a term that exists changes only the fields that are given."""
    key = context.models.lexicon.key
    check_size(context, len(change.add), len(change.block))
    sent = [check_term(context, entry) for entry in change.add]
    remove, block, unblock = (
        {key(word): word for word in check_words(context, words)}
        for words in (change.remove, change.block, change.unblock)
    )
    if both := block.keys() & unblock.keys():
        raise InvalidInputError(f"{block[min(both)]!r} is in both `block` and `unblock`.")
    report = VocabularyFile()

    def edit(old: stored.Vocabulary) -> stored.Vocabulary:
        report.warnings.clear()
        before = {key(term.tag): term for term in old.terms}
        terms = {name: term for name, term in before.items() if name not in remove}
        defaults = Defaults(context.models.lexicon, replace(old, terms=tuple(terms.values())))
        to_store = partial(defaults.to_store, keeps_omitted=True)
        terms |= by_key(context, map(to_store, change.add, sent))
        blocked = {key(word) for word in old.blocked}
        parents = {key(parent) for term in terms.values() for parent in term.parents}
        gone = before.keys() - terms.keys()
        report.warn("These are not terms, so they were not removed", _outside(remove, before))
        report.warn("These words were not blocked", _outside(unblock, blocked))
        report.warn(
            "These removed terms are still named as parents of other terms",
            (repr(before[name].tag) for name in sorted(gone & parents)),
        )
        if terms and not before and TAGGERS[collection.tagger].built_in == "vocabulary":
            report.warnings.append(
                "These are the collection's first terms. They replace the tagger's default words."
            )
        added = (word for name, word in block.items() if name not in blocked)
        words = (*(word for word in old.blocked if key(word) not in unblock), *added)
        check_size(context, len(terms), len(words))
        check_hierarchy(context, terms)
        return stored.Vocabulary(
            tuple(terms.values()),
            words,
            old.strict if change.strict is None else change.strict,
            old.uris,
        )

    return _save(context, collection, versions, edit, report.warnings)


def _outside(words: Mapping[str, str], known: Container[str]) -> list[str]:
    return [repr(word) for name, word in words.items() if name not in known]


def _blocked_synonyms(
    context: Context, old: stored.Vocabulary, new: stored.Vocabulary
) -> list[str]:
    """A warning about the terms that stay although one of their names is newly blocked."""
    key, report = context.models.lexicon.key, VocabularyFile()
    blocked = set(map(key, new.blocked))
    if added := blocked - set(map(key, old.blocked)):
        report.warn(
            "These blocked words are only synonyms, so their terms are still given as tags",
            (
                f"{synonym!r} of {term.tag!r}"
                for term in new.terms
                for synonym in term.synonyms
                if key(synonym) in added
                and blocked.isdisjoint(map(key, (term.tag, *blocking_names(term))))
            ),
        )
    return report.warnings


def _save(
    context: Context,
    collection: Collection,
    versions: Versions,
    edit: Callable[[stored.Vocabulary], stored.Vocabulary],
    warnings: Sequence[str],
) -> Saved:
    """Apply `edit` to the newest vocabulary, so that concurrent edits follow one another."""

    def edited(old: stored.Vocabulary) -> stored.Vocabulary:
        if versions is not None and _version(old) not in versions:
            raise StaleEditError(
                "The vocabulary has changed since you read it, so nothing was saved. "
                "Read it again, and repeat your edit."
            )
        new = edit(old)
        if new.strict and not new.terms:
            raise InvalidInputError(
                "A strict vocabulary needs terms, or no tag could be given. "
                "Add some, or set `strict` to false."
            )
        return new

    # Checking a large vocabulary takes seconds, during which other writes should not wait.
    old = _read(context, collection)
    new = edited(old)
    with context.database.write() as connection:
        locked = collections.lock(connection, collection.pk)
        if locked.vocabulary_version != collection.vocabulary_version:
            old = stored.get(connection, collection.pk)
            new = edited(old)
        warnings = [*warnings, *_blocked_synonyms(context, old, new)]
        new = replace(new, interim_terms=vocabulary_loading.interim_terms(locked, old, new))
        locked = stored.replace(connection, collection.pk, new)
        # Retag even if a training follows, so that blocked words go if that fails or is cancelled.
        payload = {"warnings": list(warnings)} if warnings else None
        job_id = jobs.enqueue(context, connection, locked, "retag", payload)
        has_new_words = (new.terms, new.strict) != (old.terms, old.strict)
        trained = collections.trained(connection, collection.pk) if has_new_words else ()
        if any(model.vocabulary_digest is None for model in trained):
            collections.fill_in_digests(connection, collection.pk, old.words_digest)
        if TAGGERS[locked.tagger].follows_vocabulary and has_new_words:
            job_id = retraining.enqueue_again(connection, locked)
    job = VocabularyJob(
        **dict(jobs.submit(context, job_id)), terms=len(new.terms), warnings=list(warnings)
    )
    return Saved(job, _version(new))


def _read(context: Context, collection: Collection) -> stored.Vocabulary:
    with context.database.read() as connection:
        found = stored.get(connection, collection.pk)
    if not (context.database.view.filter and found.uris):
        return found
    # The URIs came with catalogue rows, so their tags may be those of hidden pictures.
    is_known = model_words.known(context, collection)
    return replace(found, uris={t: uri for t, uri in found.uris.items() if is_known(t)})


def _version(vocabulary: stored.Vocabulary) -> str:
    content = repr(replace(vocabulary, interim_terms=None))
    return hashlib.sha256(content.encode()).hexdigest()[:20]


def _checked_uris(context: Context, uris: Mapping[str, str] | None) -> dict[str, str] | None:
    if uris is None:
        return None
    return {
        tidy: check_note(uri, f"The URI of {tidy!r}")
        for tag, uri in uris.items()
        for tidy in check_words(context, [tag])
        if uri
    }
