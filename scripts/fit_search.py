"""Refits the constants of search, and writes them into an embedding model's record.

    python scripts/fit_search.py DATA [--model accurate]
    python scripts/fit_search.py DATA --hold-out coco --output FOLDER

DATA holds the coco, met and corel5k sets. The second form cross-validates: it writes a record whose
search constants have not seen coco's tags. Test it with TAGBRIDGE_EMBEDDING_MODEL=FOLDER and
`tagbridge evaluate DATA/coco --task search`. Embeddings are shared with `tagbridge evaluate`, so
only a first run is slow.
"""

import argparse
import shutil
from pathlib import Path

from tagbridge.evaluation.calibration import search
from tagbridge.evaluation.embedding_cache import CachingEmbedder
from tagbridge.settings import Settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="fast", help="a record's name or folder")
    parser.add_argument("--corel-images", type=int, default=search.COREL_IMAGES)
    parser.add_argument("--hold-out", choices=["coco", "met"], action="append", default=[])
    parser.add_argument("--output", type=Path, help="by default the record's own folder")
    arguments = parser.parse_args()
    embedder = CachingEmbedder.open(arguments.model, Settings().cache_dir)
    record = embedder.record
    if record.folder is None:
        parser.error("The model has no record yet. Make one with `tagbridge calibrate`.")
    fitted = search.fit(
        embedder, arguments.data, corel_images=arguments.corel_images, held_out=arguments.hold_out
    )
    if arguments.output:
        shutil.copytree(record.folder, arguments.output, dirs_exist_ok=True)
    print(
        "Wrote", record.with_section(search=fitted).save(arguments.output or record.folder).folder
    )


if __name__ == "__main__":
    main()
