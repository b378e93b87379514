"""Reads SKOS. docs/vocabulary.md shows which property becomes which field."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import cast, get_args

from rdflib import OWL, RDF, RDFS, SKOS, BNode, Literal, Namespace, URIRef
from rdflib.term import Node

from tagbridge.errors import InvalidInputError, TooLargeError
from tagbridge.formats.text import distinct, fold, without
from tagbridge.formats.vocabulary.contents import LONGEST_NOTE, VocabularyFile, listing
from tagbridge.formats.vocabulary.skos import rdf
from tagbridge.formats.vocabulary.skos.names import MADE_UP, OWN, SCHEME, Key, language_of
from tagbridge_models.terms import Assign, Term, best_language

XL = Namespace("http://www.w3.org/2008/05/skos-xl#")
ISO = Namespace("http://purl.org/iso25964/skos-thes#")

_PREFERRED = (SKOS.prefLabel, XL.prefLabel)
_ALTERNATIVE = (SKOS.altLabel, XL.altLabel)
_HIDDEN = (SKOS.hiddenLabel, XL.hiddenLabel)
_BROADER = (SKOS.broader, ISO.broaderGeneric, ISO.broaderPartitive, ISO.broaderInstantial)
_NARROWER = (SKOS.narrower, ISO.narrowerGeneric, ISO.narrowerPartitive, ISO.narrowerInstantial)
_READ = (
    *(*_PREFERRED, *_ALTERNATIVE, *_HIDDEN, *_BROADER, *_NARROWER),
    *(RDF.type, RDFS.label, XL.literalForm, SKOS.definition, OWL.deprecated),
    *(OWN.tag, OWN.uri, OWN.synset, OWN.assign, OWN.onlyParent, OWN.strict, OWN.blocked),
    OWN.parentOrder,
)
# These say nothing that the hierarchy does not.
_IMPLIED = {SKOS.inScheme, SKOS.topConceptOf, SKOS.hasTopConcept}
_GROUPS = {SKOS.ConceptScheme, SKOS.Collection, SKOS.OrderedCollection, OWL.Ontology}
_GROUPS |= {ISO.ConceptGroup, ISO.ThesaurusArray}


def read_skos(
    data: bytes, syntax: rdf.Syntax, key: Key, language: str | None, most_terms: int
) -> VocabularyFile:
    """Each concept's tag is its preferred label in `language`, else English, else any."""
    graph = rdf.parse(data, syntax, _READ)
    found = VocabularyFile()
    preferred = _concepts(graph, found)
    if len(preferred) > most_terms:
        raise TooLargeError(
            f"The thesaurus has {len(preferred):,} concepts. The limit is {most_terms:,} "
            "(TAGBRIDGE_MAX_VOCABULARY_TERMS)."
        )
    order = _language_order(preferred.values(), language)
    terms = {
        concept: _term(graph, concept, labels, order, keeps_tag=language is None)
        for concept, labels in preferred.items()
    }
    found.warn(
        f"These concepts have no preferred label in {order[0]!r}, so their tag is in another "
        "language",
        (
            repr(terms[concept].tag)
            for concept, labels in preferred.items()
            if not (best_language(order[0], labels) or "" in labels or graph.of(concept, OWN.tag))
        ),
    )
    found.warn(
        "A term has one description, so these kept only one of their definitions",
        (repr(t.tag) for c, t in terms.items() if len(set(graph.of(c, SKOS.definition))) > 1),
    )
    wordy = [c for c, term in terms.items() if len(term.description or "") > LONGEST_NOTE]
    terms |= {concept: replace(terms[concept], description=None) for concept in wordy}
    found.warn(
        f"Definitions of over {LONGEST_NOTE:,} characters were left out",
        (repr(terms[concept].tag) for concept in wordy),
    )
    parents = _parents(graph, terms, found)
    _tell_apart(terms, parents, key, found)
    found.terms = sorted(
        (
            replace(term, parents=tuple(terms[parent].tag for parent in parents[concept]))
            for concept, term in terms.items()
            if not _is_true(graph, concept, OWN.onlyParent)
        ),
        key=lambda term: (term.tag.casefold(), term.tag),
    )
    if graph.of(SCHEME, OWN.strict):
        found.strict = _is_true(graph, SCHEME, OWN.strict)
        found.blocked = [str(word) for word in graph.of(SCHEME, OWN.blocked)]
    elif not terms:
        raise InvalidInputError(
            "The file is RDF, but has no skos:Concept with a label. Export the thesaurus as SKOS."
        )
    unused = sorted(graph.unused.items(), key=lambda pair: (-pair[1], str(pair[0])))
    found.warn(
        "These properties have no place in a vocabulary, and were not used",
        (f"{_short(name)} ({count:,})" for name, count in unused if name not in _IMPLIED),
    )
    return found


def _concepts(graph: rdf.Statements, found: VocabularyFile) -> dict[Node, dict[str, list[str]]]:
    """The usable concepts, each with its preferred labels by language.

    Some thesauri give their concepts a subclass of skos:Concept, or no type at all. So whatever
    has a preferred label counts, unless it is a scheme or a collection.
    """
    types = graph.by_property[RDF.type]
    candidates = {subject for subject, kinds in types.items() if SKOS.Concept in kinds}
    for name in _PREFERRED:
        candidates.update(s for s in graph.by_property[name] if _GROUPS.isdisjoint(types[s]))
    concepts, deprecated, nameless = {}, [], []
    for concept in sorted(candidates, key=str):
        labels = _texts(graph, concept, _PREFERRED) or _texts(graph, concept, [RDFS.label])
        if _is_true(graph, concept, OWL.deprecated):
            deprecated.append(_short(concept))
        elif labels:
            concepts[concept] = labels
        else:
            nameless.append(_short(concept))
    found.warn("Deprecated concepts were left out", deprecated)
    found.warn("Concepts without a preferred label were left out", nameless)
    return concepts


def _language_order(labels: Iterable[Mapping[str, object]], asked: str | None) -> list[str]:
    """The file's languages, best first for a tag. "" stands for labels without a language."""
    counts = Counter(language for by_language in labels for language in by_language)
    commonest = sorted(counts, key=lambda language: (-counts[language], language))
    if asked and not best_language(asked, counts) and "" not in counts:
        raise InvalidInputError(
            f"No concept has a preferred label in {asked!r}. "
            f"The file's languages are: {listing(commonest) or 'none'}."
        )
    english = ["en"] if best_language("en", counts) else []
    first = [asked.lower()] if asked else english
    return [*first, *([""] if "" in counts or not counts else []), *english, *commonest]


def _term(
    graph: rdf.Statements,
    concept: Node,
    preferred: Mapping[str, list[str]],
    order: Sequence[str],
    *,
    keeps_tag: bool,
) -> Term:
    """The term without its parents. With `keeps_tag`, an exported term gets its old tag back."""

    def own(name: URIRef) -> str | None:
        return next(map(str, graph.of(concept, name)), None)

    if keeps_tag and (tag := own(OWN.tag)):
        language = language_of(tag, preferred) or ""
    else:
        matches = (best_language(wanted, preferred) for wanted in order)
        language = next(match for match in matches if match is not None)
        tag = preferred[language][0]
    names = {code: list(labels) for code, labels in preferred.items()}
    for code, labels in _texts(graph, concept, _ALTERNATIVE).items():
        names.setdefault(code, []).extend(labels)
    for code, labels in _texts(graph, concept, _HIDDEN).items():
        # A language's first label is the one that is shown, which a hidden one must never be.
        names.setdefault(code if code in names else "", []).extend(labels)
    synonyms = distinct([*names.get(language, ()), *names.pop("", ())])
    if language:
        names[language] = [tag]
    definitions = _texts(graph, concept, [SKOS.definition])
    closest = (best_language(wanted, definitions) for wanted in (language, "", *order))
    described = next((code for code in closest if code is not None), min(definitions, default=""))
    has_uri = isinstance(concept, URIRef) and not str(concept).startswith((MADE_UP, rdf.BASE))
    if (assign := own(OWN.assign)) and assign not in get_args(Assign):
        raise InvalidInputError(f"The assign of {tag[:80]!r} is not auto, review or never.")
    return Term(
        tag,
        synset=own(OWN.synset),
        synonyms=without(synonyms, [tag]),
        description=next(iter(definitions.get(described, ())), None),
        uri=own(OWN.uri) or (str(concept) if has_uri else None),
        labels={code: distinct(names[code]) for code in sorted(names)},
        assign=cast(Assign | None, assign),
    )


def _parents(
    graph: rdf.Statements, terms: Mapping[Node, Term], found: VocabularyFile
) -> defaultdict[Node, list[Node]]:
    """Each concept's broader concepts in their exported order, or else in that of their tags."""

    def links(names: Iterable[URIRef]) -> Iterable[tuple[Node, Node]]:
        for name in names:
            for subject, values in graph.by_property[name].items():
                yield from ((subject, value) for value in values)

    pairs = {*links(_BROADER), *((child, parent) for parent, child in links(_NARROWER))}
    parents: defaultdict[Node, list[Node]] = defaultdict(list)
    outside = set()
    for child, parent in pairs:
        if child in terms and parent in terms:
            parents[child].append(parent)
        elif child in terms:
            outside.add(_short(parent))
    for child, above in parents.items():
        exported = " ".join(map(str, graph.of(child, OWN.parentOrder))).split(" ")
        place = {uri: number for number, uri in enumerate(exported)}
        above.sort(key=lambda p: (place.get(str(p), len(place)), terms[p].tag.casefold(), str(p)))
    found.warn("These broader concepts are not among the file's terms", sorted(outside))
    return parents


def _tell_apart(
    terms: dict[Node, Term], parents: Mapping[Node, list[Node]], key: Key, found: VocabularyFile
) -> None:
    """Qualify the tags that several concepts share: "crane (birds)" and "crane (machines)".

    The qualifier is the broader term if that tells them apart, else a number. The plain label
    stays as a synonym. Of labels that only count as equal, as "antiquity" and "antiquities" do,
    one stays as it is.
    """
    sharing = defaultdict(list)
    for concept, term in terms.items():
        sharing[key(term.tag)].append(concept)
    taken, renamed = set(sharing), {}
    for concepts in (group for group in sharing.values() if len(group) > 1):
        spellings = Counter(fold(terms[concept].tag) for concept in concepts)
        unique = (concept for concept in concepts if spellings[fold(terms[concept].tag)] == 1)
        plain = min(unique, key=lambda concept: bool(parents.get(concept)), default=None)
        for concept in (concept for concept in concepts if concept != plain):
            term = terms[concept]
            qualifiers = [terms[parent].tag for parent in parents.get(concept, ())]
            tag = next((t for q in qualifiers if key(t := f"{term.tag} ({q})") not in taken), None)
            number = 0
            while tag is None or key(tag) in taken:
                number += 1
                tag = f"{term.tag} ({number})"
            taken.add(key(tag))
            renamed[concept] = replace(term, tag=tag, synonyms=(term.tag, *term.synonyms))
    terms.update(renamed)
    found.warn(
        "These tags were given a qualifier, because another concept has an equal label",
        (repr(term.tag) for term in renamed.values()),
    )


def _texts(graph: rdf.Statements, concept: Node, names: Iterable[URIRef]) -> dict[str, list[str]]:
    """The texts of these properties by language. An SKOS-XL label stands for its literal form."""
    found: dict[str, list[str]] = defaultdict(list)
    for name in names:
        values = graph.of(concept, name)
        forms = (form for value in values for form in graph.of(value, XL.literalForm) or [value])
        for form in sorted(forms, key=str):
            if isinstance(form, Literal) and (text := distinct([str(form)])):
                found[(form.language or "").lower()].extend(text)
    return dict(found)


def _is_true(graph: rdf.Statements, subject: Node, name: URIRef) -> bool:
    return any(str(value).lower() in ("true", "1") for value in graph.of(subject, name))


def _short(node: Node) -> str:
    if isinstance(node, BNode):
        return "one without a URI"
    return str(node).replace(str(SKOS), "skos:").removeprefix(rdf.BASE)
