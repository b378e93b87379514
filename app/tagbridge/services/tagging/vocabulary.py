"""A collection's own words."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from graphlib import CycleError, TopologicalSorter

from tagbridge.db import collections
from tagbridge.db import vocabulary as stored
from tagbridge.db.collections import Collection
from tagbridge.errors import InvalidInputError, TooLargeError
from tagbridge.formats.vocabulary import read_vocabulary
from tagbridge.schemas.jobs import Job
from tagbridge.schemas.vocabulary import Vocabulary, VocabularyTerm
from tagbridge.services.library import checks
from tagbridge.services.runtime import jobs
from tagbridge.services.runtime.context import Context
from tagbridge.services.tagging import training
from tagbridge_models.taggers.registry import (
    TAGGERS,
)
from tagbridge_models.terms import Term

_LONGEST_NOTE = 2_000


def get(context: Context, collection: Collection) -> Vocabulary:
    with context.database.read() as connection:
        found = stored.get(connection, collection.pk)
    terms = [VocabularyTerm(**vars(term)) for term in found.terms]
    return Vocabulary(terms=terms, blocked=list(found.blocked), strict=found.strict)


def from_table(data: bytes) -> Vocabulary:
    terms, blocked = read_vocabulary(data)
    return Vocabulary.model_validate({"terms": [asdict(t) for t in terms], "blocked": blocked})


def put(context: Context, collection: Collection, given: Vocabulary) -> Job:
    """Replace the vocabulary, and return the job after which the tags follow it."""
    new = _checked(context, given)
    with context.database.write() as connection:
        collections.lock(connection, collection.pk)
        old = stored.get(connection, collection.pk)
        locked = stored.replace(connection, collection.pk, replace(new, uris=old.uris))
        # Beside a training too, so that blocked words go even if that fails or is cancelled.
        job_id = jobs.enqueue(context, connection, locked, "retag")
        if TAGGERS[locked.tagger].follows_vocabulary and (new.terms, new.strict) != (
            old.terms,
            old.strict,
        ):
            job_id = training.enqueue_again(connection, locked)
    return jobs.submit(context, job_id)


def _checked(context: Context, given: Vocabulary) -> stored.Vocabulary:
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
    return stored.Vocabulary(
        tuple(terms.values()), tuple(dict.fromkeys(filter(None, blocked))), given.strict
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
        parents=checks.check_tags(entry.parents, settings),
        labels={
            language.lower(): checks.check_tags(names, settings)
            for language, names in entry.labels.items()
        },
        assign=entry.assign,
    )


def _check_parents(context: Context, terms: Sequence[Term]) -> None:
    key = context.models.lexicon.key
    parents = {key(term.tag): [key(parent) for parent in term.parents] for term in terms}
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        word = error.args[1][0]
        raise InvalidInputError(f"The term {word!r} is its own ancestor. Fix its parent.") from None
