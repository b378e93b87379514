"""Times a large SKOS thesaurus through the service: load, edit, search, export and cancel.

    python benchmarks/thesaurus.py [--terms 50000] [--tagger siglip]

The concepts are WordNet's nouns, with made-up labels in two more languages and two parents each.
Under `siglip` the job is cancelled after its first 100 terms, and the rest is estimated.
"""

import argparse
import io
import random
import resource
import tempfile
import time
from contextlib import contextmanager

from fastapi.testclient import TestClient
from PIL import Image

from tagbridge.api import create_app
from tagbridge.settings import Settings
from tagbridge_models.files import SHIPPED, ModelFile
from tagbridge_models.lexicon.tables import WordTable

C = "/v1/collections/default"


def thesaurus(count):
    draw = random.Random(0)
    words = WordTable(ModelFile.load(SHIPPED / "lexicon.npz").arrays["words"])
    lines = ["@prefix skos: <http://www.w3.org/2004/02/skos/core#> ."]
    for n, number in enumerate(draw.sample(range(len(words)), count)):
        word = words[number]
        parents = ", ".join(f"<urn:x:{p}>" for p in {n // 10, n // 7})
        broader = f"; skos:broader {parents}" if n else ""
        lines.append(
            f'<urn:x:{n}> a skos:Concept ; skos:prefLabel "{word}"@en, "{word}ung"@de, '
            f'"{word}ette"@fr ; skos:altLabel "other {word}"@en {broader} .'
        )
    return "\n".join(lines).encode()


@contextmanager
def timed(step):
    start, cpu = time.perf_counter(), time.process_time()
    yield
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    print(f"{step:32} {seconds:7.2f} s {cpu:7.2f} s of CPU", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terms", type=int, default=50_000)
    parser.add_argument("--tagger", default="siglip")
    options = parser.parse_args()
    data, picture = thesaurus(options.terms), io.BytesIO()
    Image.new("RGB", (64, 64), "green").save(picture, "JPEG")
    with (
        tempfile.TemporaryDirectory() as folder,
        TestClient(
            create_app(Settings(data_dir=folder, tagger=options.tagger)), "http://localhost"
        ) as client,
    ):

        def call(method, path, **options):
            return client.request(method, path, **options).raise_for_status()

        def upload(id):
            form = {"id": id, "tags": ["Kranich", "harbour"]}
            call("POST", f"{C}/images", files={"file": picture.getvalue()}, data=form)

        upload("before")
        with timed(f"PUT {len(data) / 1e6:.1f} MB of Turtle"):
            job = call("PUT", f"{C}/vocabulary", content=data).json()
        url, start = f"/v1/jobs/{job['id']}", time.perf_counter()
        while job["status"] in ("queued", "running") and job["done"] < 100:
            time.sleep(0.1)
            job = call("GET", url).json()
        if job["status"] == "running":
            minutes = (time.perf_counter() - start) * job["total"] / job["done"] / 60
            print(f"{job['done']} of {job['total']} embedded; about {minutes:.0f} minutes in all")
        with timed("cancel"):
            call("DELETE", url)
        for step in ("first upload", "second upload"):
            with timed(step):
                upload(step)
        with timed("search"):
            call("GET", f"{C}/search", params={"q": "harbour", "ranker": "words"})
        with timed("GET as JSON"):
            call("GET", f"{C}/vocabulary")
        with timed("GET as SKOS"):
            call("GET", f"{C}/vocabulary", params={"format": "skos"})
        with timed("PATCH"):
            job = call("PATCH", f"{C}/vocabulary", json={"block": ["weapon"]}).json()
        call("DELETE", f"/v1/jobs/{job['id']}")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    main()
