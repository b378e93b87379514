"""Shows a term's defaults to clients, without turning them into its own values on the way back."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from tagbridge.db.vocabulary import Vocabulary
from tagbridge.schemas.vocabulary import VocabularyTerm
from tagbridge.search.index.admission import Admission
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.terms import Term


class Defaults:
    """For one stored vocabulary."""

    def __init__(self, lexicon: Lexicon, vocabulary: Vocabulary) -> None:
        self._key = lexicon.key
        self._vocabulary = vocabulary
        self._uris = {self._key(tag): uri for tag, uri in vocabulary.uris.items()}

    def uri(self, term: Term) -> str | None:
        return term.uri or self._uris.get(self._key(term.tag))

    def shown(self, term: Term, admission: Admission) -> VocabularyTerm:
        """The term with the `uri` and `assign` in force."""
        assign = admission.assign(term)
        default = None if term.assign else assign
        in_force = {"uri": self.uri(term), "assign": assign, "default_assign": default}
        return VocabularyTerm.model_validate(vars(term) | in_force)

    def to_store(self, entry: VocabularyTerm, checked: Term, *, keeps_omitted: bool) -> Term:
        """The term to store for what a client sent. `checked` is the tidied `entry`.

        Clients read a term, change some fields and send all of them back. A default that comes
        back unchanged stays a default. For `assign` the term itself must say so, because it may
        come back renamed, to another collection, or after its default has changed.
        """
        if entry.assign == entry.default_assign:
            checked = replace(checked, assign=None)
        if (old := self._terms.get(self._key(checked.tag))) is None:
            return checked
        given = entry.model_fields_set
        values: dict[str, Any] = {
            name: getattr(old, name) if keeps_omitted and name not in given else value
            for name, value in vars(checked).items()
        }
        # A hand-written term, which lacks the empty lists of a reply, is taken at its word.
        if {"synonyms", "parents", "labels"} <= given and checked.uri == self.uri(old):
            values["uri"] = old.uri
        if not keeps_omitted or given & {"parent", "parents"}:
            values.update(parent=None, parents=_parents(entry, checked, old))
        return replace(old, **values)

    @cached_property
    def _terms(self) -> dict[str, Term]:
        return {self._key(term.tag): term for term in self._vocabulary.terms}


def _parents(entry: VocabularyTerm, checked: Term, old: Term) -> Sequence[str | None]:
    """A reply has both `parent` and `parents`. Whichever the client changed overrules the other."""
    if {"parent", "parents"} <= entry.model_fields_set:
        if tuple(entry.parents) == old.parents:
            return (checked.parent if entry.parent else None, *old.parents[1:])
        if entry.parent == old.parent:
            return [" ".join(parent.split()) for parent in entry.parents]
    return checked.parents
