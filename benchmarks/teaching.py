"""Time training on 300 answers and retagging a collection, beside embedding 100 pictures.

    python benchmarks/teaching.py DATA/coco [--images 10000] [--default-vocabulary]

The collection repeats the folder's embeddings. The job runs as `tagbridge train` runs it, on a new
SQLite installation, and both sides get the same threads.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

from tagbridge.db import collections as rows
from tagbridge.db import features, items
from tagbridge.evaluation.labels import pixels_of, read_labels
from tagbridge.schemas.teaching import TrainingRequest
from tagbridge.schemas.vocabulary import Vocabulary
from tagbridge.services.background.tasks import tasks
from tagbridge.services.library import collections, images
from tagbridge.services.library.edits import Edit
from tagbridge.services.library.presenter import Links
from tagbridge.services.runtime import jobs
from tagbridge.services.runtime.context import open_context
from tagbridge.services.tagging import analysis, review, training, vocabulary
from tagbridge.settings import Settings

EMBEDDED = 100


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def run(context, job_id):
    job = jobs.run_here(context, tasks(context), job_id, lambda job: None)
    assert job.status == "succeeded", job.error
    return job.result


def fill(context, embeddings, count):
    pk = collections.get(context, "default").pk
    with context.database.write() as connection:
        locked = rows.lock(connection, pk)
        for number, embedding in enumerate(islice(cycle(embeddings), count)):
            columns = {"status": "ready", "generation": locked.generation, "width": 1, "height": 1}
            item = items.create(
                connection, locked, "image", str(number), sha256=f"{number:016}" * 4, **columns
            )
            features.set_embedding(connection, pk, item.pk, embedding)


def answer(context, entries, count):
    presenter = collections.presenter(context, collections.get(context, "default"), Links())
    for question in review.review(context, presenter, count).items:
        id, word = question.image.id, (question.tag.tag,)
        fits = word[0] in entries[int(id) % len(entries)].tags
        images.edit(context, presenter, id, Edit(word) if fits else Edit(reject_tags=word))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=10_000)
    parser.add_argument("--answers", type=int, default=300)
    parser.add_argument("--embedded", type=int, default=EMBEDDED)
    parser.add_argument("--default-vocabulary", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as data, open_context(Settings(data_dir=data)) as context:
        every = read_labels(args.folder, context.models.lexicon)
        entries = every[: args.embedded]
        pixels = [pixels_of(entry) for entry in entries]
        embedder = context.models.embedder.get(None)
        analysis.embed_pixels(context, embedder, pixels[0])
        with ThreadPoolExecutor(context.settings.threads) as pool:
            embeddings, embedding = timed(
                lambda: list(
                    pool.map(lambda p: analysis.embed_pixels(context, embedder, p), pixels)
                )
            )
        if not args.default_vocabulary:
            words = sorted({tag for entry in every for tag in entry.tags})
            terms = Vocabulary.model_validate({"terms": [{"tag": word} for word in words]})
            run(context, vocabulary.put(context, collections.get(context, "default"), terms).job.id)
        fill(context, embeddings, args.images)
        answer(context, entries, args.answers)
        collection = collections.get(context, "default")

        def teach(activate):
            return run(
                context, training.enqueue(context, collection, TrainingRequest(activate=activate))
            )

        _, alone = timed(lambda: teach(False))
        result, both = timed(lambda: teach(True))
    print(f"embedding {len(pixels)} pictures: {embedding:.1f} s")
    print(f"training on {args.answers} answers: {alone:.1f} s")
    print(f"training and retagging {result['retagged']:,} pictures: {both:.1f} s")
    print(f"ratio: {both / embedding:.2f}")


if __name__ == "__main__":
    main()
