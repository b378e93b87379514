"""The guard for people of each embedding model."""

from contextlib import suppress

from tagbridge.services.runtime.cache import Cache
from tagbridge.settings import Settings
from tagbridge_models.arrays import Floats
from tagbridge_models.embedding import Embedder
from tagbridge_models.embedding.record import default_record, named_record, shipped_records
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.people import Guard, Wording, guard_of
from tagbridge_models.people.fitting import fit_texts
from tagbridge_models.people.guard import PictureBars
from tagbridge_models.taggers import siglip


class Guards:
    def __init__(self, settings: Settings, lexicon: Lexicon) -> None:
        self.wording = Wording(lexicon, siglip.default_vocabulary())
        self._records = list(shipped_records().values())
        with suppress(ModelUnavailableError):  # Loading the model reports a damaged record.
            own = named_record(settings.embedding_model)
            self._records += [own] if own and own not in self._records else []
        self._fitted: Cache[Guard] = Cache(4)
        self._all_fitted: list[Guard] = []

    def of(self, embedder: Embedder, vocabulary_vectors: Floats) -> Guard:
        """For a model whose record has no guard, this embeds about 2,000 texts, once."""

        def fit() -> Guard:
            common = siglip.default_vocabulary()
            guard = fit_texts(embedder, self.wording, common, vocabulary_vectors, _borrowed_bars())
            self._all_fitted = [*self._all_fitted, guard]
            return guard

        return guard_of(embedder.record) or self._fitted.get(embedder.identity, fit)

    def has(self, embedder: Embedder) -> bool:
        return bool(guard_of(embedder.record) or self._fitted.peek(embedder.identity))

    def at_hand(self) -> list[Guard]:
        """Those that need no embedding model, so that stored tags can be read without one."""
        found = filter(None, (*map(guard_of, self._records), *self._all_fitted))
        return list({guard.embedding_model: guard for guard in found}.values())


def _borrowed_bars() -> PictureBars:
    guard = guard_of(default_record())
    assert guard is not None
    return guard.pictures
