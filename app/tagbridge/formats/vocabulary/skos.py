"""Reads and writes SKOS. docs/vocabulary.md shows which property becomes which field."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import cast, get_args
from urllib.parse import quote

from rdflib import OWL, RDF, RDFS, SKOS, BNode, Graph, Literal, Namespace, URIRef
from rdflib.term import Node

from tagbridge.errors import InvalidInputError, TooLargeError
from tagbridge.formats.text import distinct, without
from tagbridge.formats.vocabulary import rdf
from tagbridge.formats.vocabulary.contents import LONGEST_NOTE, VocabularyFile, listing
from tagbridge_models.terms import Assign, Term, best_language

Key = Callable[[str], str]
"""Gives equal tags the same text."""

XL = Namespace("http://www.w3.org/2008/05/skos-xl#")
ISO = Namespace("http://purl.org/iso25964/skos-thes#")
OWN = Namespace("urn:tagbridge:vocabulary:1.0/")
"""Holds what SKOS has no property for, so that an export loads back without loss."""

_SCHEME = URIRef("urn:tagbridge:scheme")
_MADE_UP = "urn:tagbridge:term:"
_URI = re.compile(r'[A-Za-z][A-Za-z0-9+.-]*:[^\s<>"{}|\\^`\x00-\x1f]+')

_PREFERRED = (SKOS.prefLabel, XL.prefLabel)
_ALTERNATIVE = (SKOS.altLabel, XL.altLabel, SKOS.hiddenLabel, XL.hiddenLabel)
_BROADER = (SKOS.broader, ISO.broaderGeneric, ISO.broaderPartitive, ISO.broaderInstantial)
_NARROWER = (SKOS.narrower, ISO.narrowerGeneric, ISO.narrowerPartitive, ISO.narrowerInstantial)
_READ = (
    *(*_PREFERRED, *_ALTERNATIVE, *_BROADER, *_NARROWER),
    *(RDF.type, RDFS.label, XL.literalForm, SKOS.definition, OWL.deprecated),
    *(OWN.tag, OWN.uri, OWN.synset, OWN.assign, OWN.onlyParent, OWN.strict, OWN.blocked),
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
    if graph.of(_SCHEME, OWN.strict):
        found.strict = _is_true(graph, _SCHEME, OWN.strict)
        found.blocked = [str(word) for word in graph.of(_SCHEME, OWN.blocked)]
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
        language = _language_of(tag, preferred) or ""
    else:
        matches = (best_language(wanted, preferred) for wanted in order)
        language = next(match for match in matches if match is not None)
        tag = preferred[language][0]
    names = {code: list(labels) for code, labels in preferred.items()}
    for code, labels in _texts(graph, concept, _ALTERNATIVE).items():
        names.setdefault(code, []).extend(labels)
    synonyms = distinct([*names.get(language, ()), *names.pop("", ())])
    if language:
        names[language] = [tag]
    definitions = _texts(graph, concept, [SKOS.definition])
    described = best_language(language, definitions) or ""
    has_uri = isinstance(concept, URIRef) and not str(concept).startswith((_MADE_UP, rdf.BASE))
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
    """Each concept's broader concepts in the order of their tags, whichever side states it."""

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
    for above in parents.values():
        above.sort(key=lambda parent: (terms[parent].tag.casefold(), str(parent)))
    found.warn("These broader concepts are not among the file's terms", sorted(outside))
    return parents


def _tell_apart(
    terms: dict[Node, Term], parents: Mapping[Node, list[Node]], key: Key, found: VocabularyFile
) -> None:
    """Qualify the tags that several concepts share: "crane (birds)" and "crane (machines)".

    The qualifier is the broader term if that tells them apart, else a number. The plain label
    stays as a synonym.
    """
    sharing = defaultdict(list)
    for concept, term in terms.items():
        sharing[key(term.tag)].append(concept)
    taken, renamed = set(sharing), {}
    for concepts in (group for group in sharing.values() if len(group) > 1):
        for concept in concepts:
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
        "Several concepts have the same label, so these tags were given a qualifier",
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


def _language_of(tag: str, labels: Mapping[str, Sequence[str]]) -> str | None:
    """The language in which the tag is the preferred label, English before others."""
    languages = [language for language, names in labels.items() if names[0] == tag]
    return best_language("en", languages) or min(languages, default=None)


def write_skos(
    vocabulary: VocabularyFile, title: str, key: Key, language: str | None = None
) -> bytes:
    """Turtle. `language` is that of the tags which are not also one of their term's labels."""
    graph = Graph(store="SimpleMemory", bind_namespaces="core")
    graph.bind("skos", SKOS)
    graph.bind("tagbridge", OWN)

    def state(subject: URIRef, name: URIRef, *values: Node | str | bool | None) -> None:
        for value in (value for value in values if value is not None):
            graph.add((subject, name, value if isinstance(value, Node) else Literal(value)))

    state(_SCHEME, RDF.type, SKOS.ConceptScheme)
    state(_SCHEME, RDFS.label, title)
    state(_SCHEME, OWN.strict, bool(vocabulary.strict))
    state(_SCHEME, OWN.blocked, *vocabulary.blocked or ())
    terms = {key(term.tag): term for term in vocabulary.terms}
    # A parent need not be a term, but SKOS can only link to a concept.
    only_parents = {key(p): Term(p) for t in terms.values() for p in t.parents}
    only_parents = {name: term for name, term in only_parents.items() if name not in terms}
    terms |= only_parents
    uses = Counter(term.uri for term in terms.values())
    concepts = {
        name: URIRef(
            term.uri
            if term.uri and uses[term.uri] == 1 and _URI.fullmatch(term.uri)
            else _MADE_UP + quote(term.tag, safe="")
        )
        for name, term in terms.items()
    }
    for name, term in terms.items():
        concept = concepts[name]
        state(concept, RDF.type, SKOS.Concept)
        state(concept, SKOS.inScheme, _SCHEME)
        for property_, text in _label_statements(term, language and language.lower()):
            state(concept, property_, text)
        for parent in term.parents:
            state(concept, SKOS.broader, concepts[key(parent)])
            state(concepts[key(parent)], SKOS.narrower, concept)
        if not term.parents:
            state(concept, SKOS.topConceptOf, _SCHEME)
        state(concept, OWN.uri, None if term.uri == str(concept) else term.uri)
        state(concept, OWN.synset, term.synset)
        state(concept, OWN.assign, term.assign)
        state(concept, OWN.onlyParent, name in only_parents or None)
    return graph.serialize(format="turtle", encoding="utf-8")


def _label_statements(term: Term, language: str | None) -> Iterable[tuple[URIRef, Literal]]:
    """SKOS allows one preferred label in each language."""
    own = _language_of(term.tag, term.labels)
    if own is None:
        own = None if language in term.labels else language
        yield SKOS.prefLabel, Literal(term.tag, own)
    for code, (first, *others) in term.labels.items():
        yield SKOS.prefLabel, Literal(first, code)
        yield from ((SKOS.altLabel, Literal(other, code)) for other in others)
    yield from ((SKOS.altLabel, Literal(synonym, own)) for synonym in term.synonyms)
    if term.description:
        yield SKOS.definition, Literal(term.description, own)
    if term.labels and own != "en":
        yield OWN.tag, Literal(term.tag)
