"""Turn a WordNet directory into the arrays that `Lexicon` reads."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import nltk.data
import numpy as np
from nltk.corpus.reader.wordnet import WordNetCorpusReader, WordNetError
from numpy.typing import NDArray

from tagbridge_models.errors import ModelError
from tagbridge_models.files import ModelFile
from tagbridge_models.lexicon.english import FILLERS, STOP_WORDS
from tagbridge_models.lexicon.lexicon import Lexicon
from tagbridge_models.lexicon.tables import pack_rows, pack_words

_PARTS = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
_NEEDED = (
    "cntlist.rev",
    *(f"{kind}.{part}" for kind in ("index", "data") for part in _PARTS.values()),
    *(f"{part}.exc" for part in _PARTS.values()),
)
_LEXICOGRAPHER_FILES = 45
_NOUN_IN_SENSE_KEY = "1"
_MOSTLY_NOUN = 0.4
_CLEAR_SHARE = 0.7
# NLTK raises WordNetError for only some damage. A line that ends early gives a RuntimeError.
_PARSING_ERRORS = (WordNetError, OSError, ValueError, LookupError, AttributeError, RuntimeError)


class _Reader(WordNetCorpusReader):  # type: ignore[misc]
    """NLTK's reader, made to work on a plain WordNet folder such as Debian's."""

    def open(self, file: str) -> Any:
        # Debian omits `lexnames`. The files' numbers are fixed, and they are all that we keep.
        if file == "lexnames":
            return io.StringIO("".join(f"{n} {n} 0\n" for n in range(_LEXICOGRAPHER_FILES)))
        return super().open(file)

    def map_wn(self, version: str = "wordnet") -> None:
        """NLTK would load its downloaded corpus here, to map senses for other languages."""


@contextmanager
def open_wordnet(directory: Path) -> Iterator[Any]:
    """NLTK's reader on a WordNet directory. It is not thread-safe."""
    missing = [name for name in _NEEDED if not (directory / name).is_file()]
    if missing:
        raise ModelError(
            f"{directory} is not a WordNet directory: it has no {missing[0]}. "
            "Name the folder that holds index.noun and data.noun, such as /usr/share/wordnet."
        )
    root = str(directory.resolve())
    nltk.data.path.append(root)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The multilingual functions")
            reader = _Reader(root, None)
        yield reader
    finally:
        nltk.data.path.remove(root)


def compile_wordnet(directory: Path) -> ModelFile:
    """The nouns of a WordNet, their plurals, senses, counts, hypernyms and related senses."""
    try:
        with open_wordnet(directory) as reader:
            synsets = sorted(reader.all_synsets("n"), key=lambda synset: synset.name())
            if not synsets:
                raise ModelError(f"The WordNet in {directory} has no nouns.")
            words = sorted(reader.all_lemma_names("n"))
            arrays = {
                **_sense_arrays(synsets, words),
                **_word_arrays(reader, synsets, words),
                **_inflection_arrays(reader, words),
            }
            manifest = {"name": "lexicon", "wordnet": reader.get_version()}
            related = _related_arrays(synsets, Lexicon(ModelFile(manifest, arrays)))
            return ModelFile(manifest, {**arrays, **related})
    except _PARSING_ERRORS as error:
        raise ModelError(
            f"The WordNet in {directory} cannot be read ({error}). Install it again."
        ) from error


def _sense_arrays(synsets: Sequence[Any], words: Sequence[str]) -> dict[str, NDArray[Any]]:
    sense_ids = {synset: number for number, synset in enumerate(synsets)}
    word_ids = {word: number for number, word in enumerate(words)}
    parents = [sorted(sense_ids[parent] for parent in _parents(synset)) for synset in synsets]
    lemmas = [
        [word_ids[name] for name in dict.fromkeys(map(str.lower, synset.lemma_names()))]
        for synset in synsets
    ]
    descendants = Counter(
        ancestor
        for synset in synsets
        for ancestor in {step for path in synset.hypernym_paths() for step in path[:-1]}
    )
    return {
        **pack_rows("parents", parents),
        **pack_rows("lemmas", lemmas),
        "depths": np.array([synset.max_depth() for synset in synsets], np.uint8),
        "kinds": np.array([int(synset.lexname()) for synset in synsets], np.uint8),
        "descendants": np.array([descendants[synset] for synset in synsets], np.int32),
    }


def _parents(synset: Any) -> Iterable[Any]:
    return {*synset.hypernyms(), *synset.instance_hypernyms()}


def _related_arrays(synsets: Sequence[Any], lexicon: Lexicon) -> dict[str, NDArray[Any]]:
    """For each sense: its topics, the wholes that it is part of, and its definition's nouns."""
    sense_ids = {synset.name(): number for number, synset in enumerate(synsets)}

    @cache
    def usual_sense(word: str, is_name: bool) -> str | None:
        if word in STOP_WORDS or word in FILLERS or (lexicon.noun_share(word) or 0) < _MOSTLY_NOUN:
            return None
        meanings = lexicon.meanings(word)
        meanings = tuple(meaning for meaning in meanings if meaning.proper == is_name) or meanings
        # A word with two common senses, such as "plant", would link to the wrong one too often.
        is_clear = meanings and meanings[0].uses >= _CLEAR_SHARE * sum(m.uses for m in meanings)
        return meanings[0].sense if is_clear else None

    rows = []
    for synset in synsets:
        definition = synset.definition()
        names = {word.lower() for word in re.findall(r"\b[A-Z]\w+", definition)}
        nouns = (usual_sense(p, p.split()[0] in names) for p in lexicon.phrases(definition))
        linked = (*synset.topic_domains(), *synset.part_holonyms())
        related = {*nouns, *(other.name() for other in linked)} - {synset.name()}
        rows.append(sorted(sense_ids[name] for name in related if name in sense_ids))
    has_topic = [bool(synset.topic_domains()) for synset in synsets]
    return {**pack_rows("related", rows), "has_topic": np.array(has_topic, np.bool_)}


def _word_arrays(
    reader: Any, synsets: Sequence[Any], words: Sequence[str]
) -> dict[str, NDArray[Any]]:
    sense_ids = {synset: number for number, synset in enumerate(synsets)}
    noun_counts, other_counts = _tagged_counts(reader)
    offsets = _noun_offsets(reader)
    senses, counts, proper = [], [], []
    for word in words:
        own = [reader.synset_from_pos_and_offset("n", offset) for offset in offsets[word]]
        senses.append([sense_ids[synset] for synset in own])
        for synset in own:
            spellings = [lemma for lemma in synset.lemmas() if lemma.name().lower() == word]
            counts.append(max(noun_counts[lemma.key()] for lemma in spellings))
            proper.append(all(lemma.name() != word for lemma in spellings))
    other_uses = [
        sum(other_counts[stem] for stem in {word, reader.morphy(word, "v")}) for word in words
    ]
    return {
        "words": pack_words(words),
        **pack_rows("senses", senses),
        "counts": np.array(counts, np.int32),
        "proper": np.array(proper, np.bool_),
        "other_uses": np.array(other_uses, np.int32),
    }


def _noun_offsets(reader: Any) -> dict[str, list[int]]:
    """Each noun's senses, commonest first. NLTK's `synsets` would add those of its other forms."""
    with reader.open("index.noun") as lines:
        # The licence is indented. An entry's third field counts the offsets at its end.
        entries = [line.split() for line in lines if not line.startswith(" ")]
    return {entry[0]: [int(offset) for offset in entry[-int(entry[2]) :]] for entry in entries}


def _irregular_forms(reader: Any, part_of_speech: str) -> dict[str, list[str]]:
    """Each irregular form with its base forms, such as "mice" with ["mouse"]."""
    with reader.open(f"{part_of_speech}.exc") as lines:
        return {form: bases for form, *bases in map(str.split, lines)}


def _tagged_counts(reader: Any) -> tuple[Counter[str], Counter[str]]:
    """Uses in the sense-tagged corpus: of nouns by sense key, and of other words by lemma."""
    nouns: Counter[str] = Counter()
    others: Counter[str] = Counter()
    with reader.open("cntlist.rev") as lines:
        for line in lines:
            key, _, count = line.split()
            lemma, _, place = key.partition("%")
            if place.startswith(_NOUN_IN_SENSE_KEY):
                nouns[key] = int(count)
            else:
                others[lemma] += int(count)
    return nouns, others


def _inflection_arrays(reader: Any, words: Sequence[str]) -> dict[str, NDArray[Any]]:
    word_ids = {word: number for number, word in enumerate(words)}
    exceptions = {part: _irregular_forms(reader, name) for part, name in _PARTS.items()}
    singulars = {
        plural: known
        for plural, stems in sorted(exceptions["n"].items())
        if (known := [word_ids[stem] for stem in stems if stem in word_ids])
    }
    others = {word for part in "var" for word in (*reader.all_lemma_names(part), *exceptions[part])}
    return {
        "plurals": pack_words(list(singulars)),
        **pack_rows("singulars", list(singulars.values())),
        "other_words": pack_words(sorted(word for word in others if "_" not in word)),
    }
