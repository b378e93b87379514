"""Writes a vocabulary as SKOS in Turtle."""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote

from rdflib import RDF, RDFS, SKOS, Graph, Literal, URIRef
from rdflib.term import Node

from tagbridge.formats.vocabulary.contents import VocabularyFile
from tagbridge.formats.vocabulary.skos.names import MADE_UP, OWN, SCHEME, Key, language_of
from tagbridge_models.terms import Term

_URI = re.compile(r'[A-Za-z][A-Za-z0-9+.-]*:[^\s<>"{}|\\^`\x00-\x1f]+')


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

    state(SCHEME, RDF.type, SKOS.ConceptScheme)
    state(SCHEME, RDFS.label, title)
    state(SCHEME, OWN.strict, bool(vocabulary.strict))
    state(SCHEME, OWN.blocked, *vocabulary.blocked or ())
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
            else MADE_UP + quote(term.tag, safe="")
        )
        for name, term in terms.items()
    }
    for name, term in terms.items():
        concept = concepts[name]
        state(concept, RDF.type, SKOS.Concept)
        state(concept, SKOS.inScheme, SCHEME)
        for property_, text in _label_statements(term, language and language.lower()):
            state(concept, property_, text)
        for parent in term.parents:
            state(concept, SKOS.broader, concepts[key(parent)])
            state(concepts[key(parent)], SKOS.narrower, concept)
        if len(term.parents) > 1:
            # RDF keeps no order, and XMP hierarchies follow the first parent.
            state(concept, OWN.parentOrder, " ".join(concepts[key(p)] for p in term.parents))
        if not term.parents:
            state(concept, SKOS.topConceptOf, SCHEME)
        state(concept, OWN.uri, None if term.uri == str(concept) else term.uri)
        state(concept, OWN.synset, term.synset)
        state(concept, OWN.assign, term.assign)
        state(concept, OWN.onlyParent, name in only_parents or None)
    return graph.serialize(format="turtle", encoding="utf-8")


def _label_statements(term: Term, language: str | None) -> Iterable[tuple[URIRef, Literal]]:
    """SKOS allows one preferred label in each language."""
    own = language_of(term.tag, term.labels)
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
