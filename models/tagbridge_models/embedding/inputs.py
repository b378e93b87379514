"""Pictures and texts as the towers take them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tokenizers import Tokenizer

from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.embedding.checkpoint import Checkpoint, damaged

_PAD = 0
# No token is this long, so the model never sees past `positions` times this many characters.
_LONGEST_TOKEN = 64


def image_input(checkpoint: Checkpoint, images: Sequence[Pixels]) -> Floats:
    """Squeeze each image into the model's square and cut it up: (n, patches, values)."""
    side = checkpoint.image_side
    patch = checkpoint.layout["vision_model.embeddings.patch_embedding.weight"][1][-1]
    grid = side // patch
    squares = np.stack(
        [Image.fromarray(image).resize((side, side), Image.Resampling.BILINEAR) for image in images]
    )
    cells = squares[:, : grid * patch, : grid * patch].reshape(-1, grid, patch, grid, patch * 3)
    patches = cells.transpose(0, 1, 3, 2, 4).reshape(len(images), grid * grid, -1)
    return patches.astype(np.float32) / np.float32(127.5) - np.float32(1)


class TextReader:
    """Lower case, cut to length, an end mark, then padding that the model attends to."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._positions = len(checkpoint["text_model.embeddings.position_embedding.weight"])
        try:
            self._tokenizer = Tokenizer.from_file(str(checkpoint.tokenizer_path)).compile()
        # The library raises plain exceptions.
        except Exception as error:
            raise damaged(checkpoint.folder, error) from error
        end = self._tokenizer.token_to_id("<eos>")
        if end is None:
            raise damaged(checkpoint.folder, "its tokenizer has no <eos>")
        self._end = end

    def truncates(self, text: str) -> bool:
        return len(self._tokens(text)) >= self._positions

    def token_ids(self, texts: Sequence[str]) -> NDArray[np.int64]:
        ids = np.full((len(texts), self._positions), _PAD, np.int64)
        for row, text in zip(ids, texts, strict=True):
            tokens = [*self._tokens(text)[: self._positions - 1], self._end]
            row[: len(tokens)] = tokens
        return ids

    def text_input(self, texts: Sequence[str]) -> Floats:
        """The table is half of the checkpoint, so it is mapped only while rows are gathered."""
        table = self._checkpoint["text_model.embeddings.token_embedding.weight"]
        return table[self.token_ids(texts)]

    def _tokens(self, text: str) -> list[int]:
        start = text[: self._positions * _LONGEST_TOKEN].lower()
        # Half a surrogate pair is valid in JSON but not in UTF-8. A user's "<eos>" stays text.
        encoding = self._tokenizer.encode(
            start.encode(errors="replace").decode(),
            add_special_tokens=False,
            encode_special_tokens=True,
            padding=None,
            truncation=None,
        )
        return list(encoding.ids)
