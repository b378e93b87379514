"""Training a classical tagger on a labelled folder, for TAGBRIDGE_MODEL_DIR."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tagbridge.errors import InvalidInputError
from tagbridge.evaluation.labels import pixel_examples, read_labels
from tagbridge.services.tagging.training import parse_params
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Progress
from tagbridge_models.taggers.registry import TAGGERS, tagger_names


def train_bundle(
    name: str, params: Mapping[str, Any], data: Path, output: Path, progress: Progress
) -> dict[str, Any]:
    """Uses the `train` split if the labels have one, else every image."""
    bundled = tagger_names(lambda kind: kind.built_in == "file")
    if name not in bundled:
        raise InvalidInputError(
            f"A bundle holds {' and '.join(bundled)}. "
            f"To train {name}, import the folder and drop --data."
        )
    parsed = parse_params(name, params)
    lexicon = Lexicon.load()
    everything = read_labels(data, lexicon)
    split = [entry for entry in everything if entry.split == "train"]
    chosen = split or everything
    output.mkdir(parents=True, exist_ok=True)
    source = f"{data.resolve().name}{', training split' if split else ''} ({len(chosen):,} images)"
    tagger = TAGGERS[name].module.train(
        pixel_examples(chosen), parsed, lexicon, training_data=source, progress=progress
    )
    path = output / f"{name}.npz"
    tagger.to_file().save(path)
    info = tagger.info
    return {"tagger": name, "version": info.version, "path": str(path), "quality": info.quality}
