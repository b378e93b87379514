"""The open-vocabulary tagger: compares an image's embedding with the embeddings of words."""

import math
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.files import ModelFile
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import (
    Annotation,
    Picture,
    Progress,
    ScoredTag,
    TaggerInfo,
    ignore_progress,
)
from tagbridge_models.taggers.common import version_of
from tagbridge_models.taggers.siglip import own_words, scenes
from tagbridge_models.taggers.siglip.plainness import Plainness
from tagbridge_models.taggers.siglip.scoring import (
    WordFeatures,
    WordScores,
    ZeroShot,
)
from tagbridge_models.taggers.siglip.selection import Selector
from tagbridge_models.taggers.siglip.vocabulary import (
    TextEmbedder,
    default_vocabulary,
    embed_terms,
    prompt,
)
from tagbridge_models.terms import Term

__all__ = [
    "SiglipTagger",
    "ZeroShot",
    "build",
    "default_vocabulary",
    "embed_terms",
    "load",
    "prompt",
]

NAME = "siglip"


@dataclass(frozen=True, eq=False)
class SiglipTagger:
    info: TaggerInfo
    terms: Sequence[Term]
    vectors: Floats
    """One unit vector per term."""
    zero_shot: ZeroShot
    words: WordFeatures
    selector: Selector
    prior: Floats | Plainness
    """Log-odds for each own term, from `own_words.prior`, or the default words' correction."""
    describes_whole: Callable[[int], bool]
    """By a term's index: whether it gets no box."""

    def scores(self, picture: Picture) -> Floats:
        """Each term's log-odds."""
        return self.word_scores(picture).logits

    def annotate(
        self, picture: Picture, *, limit: int | None = None, blocked: Container[str] = ()
    ) -> Annotation:
        scores = self.word_scores(picture)
        tags = []
        for index in self.selector.choose(scores.logits, limit=limit, blocked=blocked):
            term, confidence = self.terms[index], _chance(scores.logits[index])
            explained = {name: float(values[index]) for name, values in scores.parts.items()}
            tags.append(ScoredTag(term.tag, confidence, term.synset, explained, scores.box(index)))
        return Annotation(tuple(tags))

    def word_scores(self, picture: Picture) -> WordScores:
        """The log-odds of all terms, with their parts and boxes."""
        scores = self.zero_shot.score(picture, self.vectors, self.words)
        if isinstance(self.prior, Plainness):
            prior = {"plainness": self.prior.part(scores)}
        else:
            prior = {"prior": self.prior}
        return replace(
            scores, parts={**scores.parts, **prior}, describes_whole=self.describes_whole
        )

    def to_file(self) -> ModelFile:
        return _file(self.terms, self.vectors, self.zero_shot)


def build(
    embedder: TextEmbedder,
    lexicon: Lexicon,
    terms: Sequence[Term] = (),
    *,
    progress: Progress = ignore_progress,
    zero_shot: ZeroShot | None = None,
    vectors: Floats | None = None,
) -> SiglipTagger:
    """A tagger for `terms`, or for the default vocabulary if there are none.

    For a model other than the default, the `zero_shot` of an earlier tagger saves embedding the
    default vocabulary again. `vectors` are the terms' from an earlier `own_words.embed`.
    """
    zero_shot = zero_shot or ZeroShot.for_model(embedder, progress)
    if not terms:
        return _assemble(default_vocabulary(), zero_shot.field, zero_shot, lexicon)
    if vectors is None:
        # Rounded as in a file, so that a restart changes no score.
        vectors = own_words.embed(embedder, terms, progress).astype(np.float16).astype(np.float32)
    return _assemble(_with_senses(terms, lexicon), vectors, zero_shot, lexicon)


def load(file: ModelFile, lexicon: Lexicon) -> SiglipTagger:
    if file.manifest.get("name") != NAME:
        raise ModelUnavailableError(f"The file is not a `{NAME}` model. Build the tagger again.")
    zero_shot = ZeroShot.from_arrays(file.manifest["embedding_model"], file.arrays)
    if "vectors" not in file.arrays:
        return _assemble(default_vocabulary(), zero_shot.field, zero_shot, lexicon)
    terms = tuple(Term(**entry) for entry in file.manifest["terms"])
    return _assemble(terms, file.arrays["vectors"].astype(np.float32), zero_shot, lexicon)


def _chance(logit: float) -> float:
    """SciPy's `expit` takes longer to import than a picture takes to tag."""
    return float(np.float32(1 / (1 + math.exp(min(-logit, 700)))))


def _with_senses(terms: Sequence[Term], lexicon: Lexicon) -> tuple[Term, ...]:
    known = {lexicon.key(term.tag): term.synset for term in default_vocabulary()}
    return tuple(replace(term, synset=_sense(term, known, lexicon)) for term in terms)


def _sense(term: Term, known: Mapping[str, str | None], lexicon: Lexicon) -> str | None:
    """A term outside WordNet, as in another language, takes the sense of a synonym inside it."""
    names = (term.tag, *term.synonyms)
    senses = (known.get(lexicon.key(name)) or lexicon.default_sense(name) for name in names)
    return term.synset or next(filter(None, senses), None)


def _file(terms: Sequence[Term], vectors: Floats, zero_shot: ZeroShot) -> ModelFile:
    manifest = {"name": NAME, "embedding_model": zero_shot.embedding_model}
    if vectors is zero_shot.field:
        return ModelFile(manifest, zero_shot.to_arrays())
    return ModelFile(
        {**manifest, "terms": [term.to_dict() for term in terms]},
        {**zero_shot.to_arrays(), "vectors": vectors.astype(np.float16)},
    )


def _assemble(
    terms: Sequence[Term], vectors: Floats, zero_shot: ZeroShot, lexicon: Lexicon
) -> SiglipTagger:
    # The vectors are left out: they follow from the rest, and differ slightly between processors.
    identity = {
        "terms": [list(term.to_dict().values()) for term in terms],
        "embedding_model": zero_shot.embedding_model,
        "constants": zero_shot.constants,
    }
    info = TaggerInfo(
        NAME,
        version_of(ModelFile(identity, {})),
        zero_shot.constants["training_data"],
        uses_embedding=True,
        params={"embedding_model": zero_shot.embedding_model},
    )
    selector = Selector.build(terms, vectors, lexicon, zero_shot.centre)
    words = zero_shot.word_features(vectors)
    prior: Floats | Plainness
    if vectors is zero_shot.field:
        prior = Plainness.of(zero_shot, words)
    else:
        prior = own_words.prior(terms, vectors, zero_shot, lexicon)
    whole = cache(lambda index: scenes.describes_whole(terms[index], lexicon))
    return SiglipTagger(info, terms, vectors, zero_shot, words, selector, prior, whole)
