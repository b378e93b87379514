"""What the guard for people makes of a term: by its names, and by its broader terms."""

from collections.abc import Callable

from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge_models.people import Kind, Wording
from tagbridge_models.people.wording import HUMAN, PERSON
from tagbridge_models.terms import Term


class TermKinds:
    def __init__(
        self, thesaurus: Thesaurus, wording: Wording, embedded: Callable[[str], Kind]
    ) -> None:
        self._thesaurus = thesaurus
        self._wording = wording
        self._embedded = embedded
        self._handed_down: dict[str, frozenset[Kind]] = {}

    def of(self, term: Term, word: str, synset: str | None) -> set[Kind]:
        """For a term that is called `word`, which is any of its names."""
        kinds = self._by_names(term, word, synset) | self.inherited(term)
        return kinds - {Kind.SENSITIVE} if term.assign == "auto" else kinds

    def inherited(self, term: Term) -> set[Kind]:
        """The kinds, other than ordinary, that a term has from its broader terms."""
        # No recursion, because a hierarchy may be deep, and may loop through a synonym.
        stack, entered = self._parents(term), set()
        while stack:
            top = stack[-1]
            if top.tag in self._handed_down:
                stack.pop()
            elif top.tag not in entered:
                entered.add(top.tag)
                stack += [parent for parent in self._parents(top) if parent.tag not in entered]
            else:
                kinds = self._by_names(top, top.tag, top.synset) | self._from_parents(top)
                lifted = {Kind.SENSITIVE} if top.assign == "auto" else set()
                self._handed_down[top.tag] = frozenset(kinds - lifted - {Kind.ORDINARY})
        return self._from_parents(term)

    def _from_parents(self, term: Term) -> set[Kind]:
        found = {kind for p in self._parents(term) for kind in self._handed_down.get(p.tag, ())}
        # A thesaurus may file "humans" under "primates".
        return found - {Kind.PRIMATE} if Kind.PRIMATE in found and self._is_human(term) else found

    def _parents(self, term: Term) -> list[Term]:
        return [one for name in term.parents for one in self._thesaurus.meant(name) or [Term(name)]]

    def _is_human(self, term: Term) -> bool:
        thesaurus = self._thesaurus
        sense = thesaurus.member_sense(term.tag) or thesaurus.sense(term.tag)
        line = {sense, *thesaurus.lexicon.ancestors(sense)} if sense else set()
        return not line.isdisjoint((PERSON, HUMAN))

    def _by_names(self, term: Term, word: str, synset: str | None) -> set[Kind]:
        wording = self._wording
        # The word lists read English, in which a name from another language may mean anything.
        names = term.labels.get("en") or (term.tag, *term.synonyms)
        kinds = {wording.kind(names[0], synset), *map(wording.kind, names[1:])}
        kinds.update(wording.kind(w) for w in {word, term.tag} if not self._is_misread(term, w))
        embedded = self._embedded(term.tag)
        if embedded and (not term.labels.get("en") or wording.is_english(term.tag)):
            kinds.add(embedded)
        return kinds

    def _is_misread(self, term: Term, word: str) -> bool:
        """Whether a preferred label looks like English but is not, as the Swedish "slut" does."""
        key = self._thesaurus.key
        return any(
            language.partition("-")[0] != "en" and key(names[0]) == key(word)
            for language, names in term.labels.items()
        ) and self._wording.is_english(word)
