"""A collection's own words."""

from collections.abc import Sequence
from dataclasses import asdict

from tagbridge.db import collections
from tagbridge.db.collections import Collection
from tagbridge.errors import InvalidInputError, TooLargeError
from tagbridge.formats.vocabulary import read_vocabulary
from tagbridge.schemas.jobs import Job
from tagbridge.schemas.vocabulary import Vocabulary, VocabularyTerm
from tagbridge.services.library import checks
from tagbridge.services.runtime import jobs
from tagbridge.services.runtime.context import Context
from tagbridge.services.tagging import training
from tagbridge_models.terms import Term

_LONGEST_NOTE = 2_000


def get(context: Context, collection: Collection) -> Vocabulary:
    with context.database.read() as connection:
        return Vocabulary.model_validate(asdict(collections.vocabulary(connection, collection.pk)))


def from_table(data: bytes) -> Vocabulary:
    terms, blocked = read_vocabulary(data)
    return Vocabulary.model_validate({"terms": [asdict(t) for t in terms], "blocked": blocked})


def put(context: Context, collection: Collection, given: Vocabulary) -> Job:
    """Replace the vocabulary, and return the job after which the tags follow it."""
    new = _checked(context, given)
    with context.database.write() as connection:
        collections.lock(connection, collection.pk)
        old = collections.vocabulary(connection, collection.pk)
        locked = collections.set_vocabulary(connection, collection.pk, new)
        # Beside a training too, so that blocked words go even if that fails or is cancelled.
        job_id = jobs.enqueue(context, connection, locked, "retag")
        if locked.tagger == "learned" and new.terms != old.terms:
            job_id = training.enqueue_again(connection, locked)
    return jobs.submit(context, job_id)


def _checked(context: Context, given: Vocabulary) -> collections.Vocabulary:
    limit = context.settings.max_vocabulary_terms
    if (count := max(len(given.terms), len(given.blocked))) > limit:
        raise TooLargeError(
            f"The vocabulary has {count:,} words. The limit is {limit:,} "
            "(TAGBRIDGE_MAX_VOCABULARY_TERMS)."
        )
    terms: dict[str, Term] = {}
    for entry in given.terms:
        term = _checked_term(context, entry)
        earlier = terms.setdefault(context.models.lexicon.key(term.tag), term)
        if vars(earlier) | {"tag": ""} != vars(term) | {"tag": ""}:
            raise InvalidInputError(
                f"{earlier.tag!r} and {term.tag!r} are the same tag, with different details. "
                "Keep one, or tell them apart, as in 'crane (bird)'."
            )
    _check_parents(context, list(terms.values()))
    blocked = (checks.check_tag(word, context.settings) for word in given.blocked)
    return collections.Vocabulary(
        tuple(terms.values()), tuple(dict.fromkeys(filter(None, blocked)))
    )


def _checked_term(context: Context, entry: VocabularyTerm) -> Term:
    settings, lexicon = context.settings, context.models.lexicon
    if not (tag := checks.check_tag(entry.tag, settings)):
        raise InvalidInputError("A term has an empty tag. Fill it in or remove the term.")
    if entry.synset and not lexicon.has_sense(entry.synset):
        raise InvalidInputError(
            f"The synset {entry.synset[:80]!r} of {tag!r} is no WordNet noun sense. "
            f"Senses of that word: {', '.join(lexicon.senses(tag)) or 'none'}."
        )
    for name, note in (("description", entry.description), ("uri", entry.uri)):
        if len(checks.check_text(note or "", f"The {name} of {tag!r}")) > _LONGEST_NOTE:
            raise InvalidInputError(f"The {name} of {tag!r} is over {_LONGEST_NOTE:,} characters.")
    return Term(
        tag=tag,
        synset=entry.synset or None,
        synonyms=checks.check_tags(entry.synonyms, settings),
        parent=checks.check_tag(entry.parent or "", settings, "parent") or None,
        description=entry.description or None,
        uri=entry.uri or None,
    )


def _check_parents(context: Context, terms: Sequence[Term]) -> None:
    key = context.models.lexicon.key
    unchecked = {key(term.tag): key(term.parent) for term in terms if term.parent}
    for term in terms:
        path, word = set(), key(term.tag)
        while word in unchecked:
            path.add(word)
            word = unchecked.pop(word)
        if word in path:
            raise InvalidInputError(f"The term {word!r} is its own ancestor. Fix its parent.")
