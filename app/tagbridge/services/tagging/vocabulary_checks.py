"""Checks on the terms and blocked words that a user sends."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from tagbridge.errors import InvalidInputError, TooLargeError
from tagbridge.formats.text import distinct
from tagbridge.formats.vocabulary.contents import LONGEST_NOTE, listing
from tagbridge.schemas.vocabulary import VocabularyTerm
from tagbridge.services.library import checks
from tagbridge.services.runtime.context import Context
from tagbridge_models.terms import LANGUAGE_PATTERN, Term


def check_size(context: Context, *counts: int) -> None:
    if (count := max(counts)) > (limit := context.settings.max_vocabulary_terms):
        raise TooLargeError(
            f"The vocabulary has {count:,} words. The limit is {limit:,} "
            "(TAGBRIDGE_MAX_VOCABULARY_TERMS)."
        )


def check_words(context: Context, words: Iterable[str]) -> tuple[str, ...]:
    """The words that are not blank, each once."""
    tidy = (checks.check_tag(word, context.settings) for word in words)
    return tuple(dict.fromkeys(filter(None, tidy)))


def check_term(context: Context, entry: VocabularyTerm | Term) -> Term:
    """The term with its texts tidied."""
    settings, lexicon = context.settings, context.models.lexicon
    if not (tag := checks.check_tag(entry.tag, settings)):
        raise InvalidInputError("A term has an empty tag. Fill it in or remove the term.")
    if entry.synset and not lexicon.has_sense(entry.synset):
        raise InvalidInputError(
            f"The synset {entry.synset[:80]!r} of {tag!r} is no WordNet noun sense. "
            f"Senses of that word: {', '.join(lexicon.senses(tag)) or 'none'}."
        )
    for name, note in (("description", entry.description), ("uri", entry.uri)):
        check_note(note or "", f"The {name} of {tag!r}")
    labels: dict[str, tuple[str, ...]] = {}
    for language, names in entry.labels.items():
        if not re.fullmatch(LANGUAGE_PATTERN, code := language.lower().replace("_", "-")):
            raise InvalidInputError(
                f"The term {tag!r} has labels under {language[:40]!r}, which is no language "
                "tag. Use one such as de or pt-BR."
            )
        labels[code] = distinct((*labels.get(code, ()), *checks.check_tags(names, settings)))
    return Term(
        tag=tag,
        synset=entry.synset or None,
        synonyms=checks.check_tags(entry.synonyms, settings),
        parent=checks.check_tag(entry.parent or "", settings, "parent") or None,
        description=entry.description or None,
        uri=entry.uri or None,
        parents=checks.check_tags(entry.parents, settings),
        labels=labels,
        assign=entry.assign,
    )


def check_note(text: str, what: str) -> str:
    if len(checks.check_text(text, what)) > LONGEST_NOTE:
        raise InvalidInputError(f"{what} is over {LONGEST_NOTE:,} characters.")
    return text


def by_key(context: Context, terms: Iterable[Term]) -> dict[str, Term]:
    """A term may be repeated, but not with other details."""
    found: dict[str, Term] = {}
    for term in terms:
        earlier = found.setdefault(context.models.lexicon.key(term.tag), term)
        if earlier is not term and earlier != replace(term, tag=earlier.tag):
            raise InvalidInputError(
                f"{earlier.tag!r} and {term.tag!r} are the same tag, with different details. "
                "Keep one, or tell them apart, as in 'crane (bird)'."
            )
    return found


def check_hierarchy(context: Context, terms: Mapping[str, Term]) -> None:
    """Refuse a cycle of broader terms. `terms` comes from `by_key`."""
    key = context.models.lexicon.key
    parents = {name: [key(parent) for parent in term.parents] for name, term in terms.items()}
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        first, *above = (repr(terms[name].tag) for name in reversed(error.args[1]))
        raise InvalidInputError(
            f"The term {first} is its own ancestor. Going up from it, the broader terms are "
            f"{listing(above)}. Remove one of these links."
        ) from None
