"""Records a release for tests/releases: its interface, and an installation that it wrote.

    uv run python scripts/record_release.py RELEASE/.venv/bin/python tests/releases/NAME

The first argument is the Python of an environment in which the release is installed. The release is
used as its users would use it, through the command line and the HTTP API. All pictures are
generated. It takes about two minutes, and needs the embedding model.

The output folder gets `interface.json` and `installation.tar.xz`, which holds:

    data/          the data folder
    photos/        a folder that was imported in place, with sidecars
    catalogue.csv  its catalogue, with one row that waits for its picture
    scans.zip      a zip that was imported
    uploads/       the uploaded files
    backup/        the output of `tagbridge backup`
    bundle/        the output of `tagbridge train --data`
    exports/       the `default` collection in each export format
    probe.jpg      a picture that is in no collection
    answers.json   what the release answered about all of that
"""

import argparse
import hashlib
import io
import json
import os
import re
import subprocess
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx2
import numpy as np
from PIL import Image

ROOT = Path(__file__).parent.parent
COLOURS = {"ember": (230, 40, 20), "moss": (20, 170, 40), "lagoon": (20, 60, 230)}
PER_COLOUR = 4
# The classical models are kept small, so that the archive is.
TRAININGS = {
    "default": {"tagger": "sc-ct", "params": {"palette_size": 8, "max_order": 2}},
    "scans": {"tagger": "bhmmm", "params": {"blobs": 20, "components": 2}},
    "taught": {"tagger": "learned"},
}
VOCABULARY = {
    "terms": [
        {"tag": "moss", "synonyms": ["Moos"], "parent": "plant", "uri": "urn:example:moss"},
        {"tag": "plant", "synset": "plant.n.02", "description": "a living thing with leaves"},
        {"tag": "lagoon"},
        {"tag": "ember"},
    ],
    "blocked": ["sky"],
}
SEARCHES = {
    "default": [
        {"tag": "moss", "bag": "human"},
        {"q": "Moos", "bag": "human", "ranker": "words"},
        {"q": "harbour", "bag": "human", "ranker": "words"},
        {"filter": "year>=1905"},
        {"filter": "Maker=Atelier Süd"},
        {"q": "tiger", "scope": "documents", "ranker": "words"},
        {"like": "moss/0.jpg", "ranker": "irm", "limit": 3},
    ],
    "taught": [{"like": "moss/0.jpg", "ranker": "visual", "cutoff": "off", "limit": 3}],
}


class Release:
    def __init__(self, python: Path, home: Path) -> None:
        self.home = home
        self._command = [str(python), "-m", "tagbridge"]
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("TAGBRIDGE_") or name == "TAGBRIDGE_CACHE_DIR"
        }
        self._variables = {
            **kept,
            "TAGBRIDGE_DATA_DIR": str(home / "data"),
            "TAGBRIDGE_TAGGER": "sc-ct",
        }

    def run(self, *arguments: object, **variables: str) -> str:
        return subprocess.run(
            [*self._command, *map(str, arguments)],
            cwd=self.home,
            env=self._variables | variables,
            check=True,
            stdout=subprocess.PIPE,
            text=True,
        ).stdout

    @contextmanager
    def serving(self, *, crash: bool = False) -> Iterator[httpx2.Client]:
        """A client whose base is /v1. With `crash`, the server is killed instead of stopped."""
        with tempfile.NamedTemporaryFile("w") as log:
            command = [*self._command, "serve", "--port", "0"]
            server = subprocess.Popen(command, cwd=self.home, env=self._variables, stderr=log)
            try:
                while not (found := re.search(r"http://[\d.:]+", Path(log.name).read_text())):
                    assert server.poll() is None, Path(log.name).read_text()
                    time.sleep(0.1)
                hooks = {"response": [_check]}
                with httpx2.Client(
                    base_url=f"{found[0]}/v1", timeout=600, trust_env=False, event_hooks=hooks
                ) as client:
                    yield client
            finally:
                server.kill() if crash else server.terminate()
                server.wait()


def _check(reply: httpx2.Response) -> None:
    assert reply.is_success, (reply.request.url, reply.read())


def finish(client: httpx2.Client, job: dict[str, Any]) -> None:
    while job["status"] in ("queued", "running"):
        time.sleep(0.1)
        job = client.get(f"jobs/{job['id']}").json()
    assert job["status"] == "succeeded", job


def picture(seed: int, word: str, size: tuple[int, int] = (96, 64), **saving: Any) -> bytes:
    """Soft blobs around the word's colour."""
    cells = np.random.default_rng(seed).integers(0, 256, (4, 6, 3)) * 0.3
    pixels = (cells + np.array(COLOURS[word]) * 0.7).astype(np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(pixels).resize(size, Image.BICUBIC).save(buffer, **{"format": "JPEG", **saving})
    return buffer.getvalue()


def xmp(*keywords: str, title: str, hierarchy: str = "") -> bytes:
    def bag(values: list[str]) -> str:
        return f"<rdf:Bag>{''.join(f'<rdf:li>{value}</rdf:li>' for value in values)}</rdf:Bag>"

    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:lr="http://ns.adobe.com/lightroom/1.0/">
<dc:subject>{bag([*keywords])}</dc:subject>
<lr:hierarchicalSubject>{bag([hierarchy] if hierarchy else [])}</lr:hierarchicalSubject>
<dc:title><rdf:Alt><rdf:li xml:lang="x-default">{title}</rdf:li></rdf:Alt></dc:title>
</rdf:Description></rdf:RDF></x:xmpmeta>""".encode()


def tagged_pictures(seed: int) -> dict[str, bytes]:
    """A subfolder for each word, with a sidecar beside every picture."""
    files = {}
    for index, word in enumerate(COLOURS):
        for number in range(PER_COLOUR):
            files[f"{word}/{number}.jpg"] = picture(seed + 10 * index + number, word)
            files[f"{word}/{number}.xmp"] = xmp(word, title=f"Study {number}")
    return files


def zipped(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def write(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def write_inputs(home: Path) -> None:
    photos = tagged_pictures(100)
    photos["ember/0.xmp"] = xmp("ember", "draft", title="Study 0", hierarchy="Places|France|Paris")
    photos["Küste/été 1.jpg"] = picture(1, "lagoon", xmp=xmp("Küste", title="Old harbour"))
    photos["copy.jpg"] = photos["moss/1.jpg"]
    photos["untagged.png"] = picture(2, "moss", format="PNG")
    write(home / "photos", photos)
    catalogue = (
        "file,tags,category,year,Maker\n"
        "ember/1.jpg,fire|warmth,ember,1901,Atelier Süd\n"
        "moss/1.jpg,forest,moss,1905,Atelier Nord\n"
        "lagoon/1.jpg,,lagoon,1911,Atelier Süd\n"
        "late.jpg,latecomer,,1920,Atelier Nord\n"
    )
    scans = {**tagged_pictures(200), "list.csv": b"file,tags,box\nmoss/2.jpg,glass plate,B7\n"}
    files = {
        "catalogue.csv": catalogue.encode(),
        "scans.zip": zipped({**scans, "broken.jpg": picture(3, "moss")[:400]}),
        "uploads/large.jpg": picture(4, "ember", (1500, 1000), quality=30),
        "uploads/small.jpg": picture(4, "ember", (300, 200)),
        "uploads/nameless.png": picture(5, "lagoon", format="PNG"),
        "probe.jpg": picture(6, "moss"),
    }
    write(home, files)


def fill(release: Release, client: httpx2.Client) -> None:
    """Four collections, one for each tagger, with all that a user can give or decide."""
    home, default = release.home, "collections/default"

    def upload(collection: str, name: str, **fields: Any) -> None:
        file = {"file": (name, (home / "uploads" / name).read_bytes())}
        client.post(f"collections/{collection}/images", files=file, data=fields)

    release.run("import", home / "photos", "--catalogue", home / "catalogue.csv")
    metadata = json.dumps({"year": 1999, "rights": {"free": True}, "rooms": ["A", "B"]})
    upload("default", "large.jpg", id="gifts/large", tags=["ember", "Gift"], metadata=metadata)
    upload("default", "small.jpg", id="gifts/small", category="ember")
    upload("default", "nameless.png")
    upload("default", "small.jpg", id="deleted")
    client.delete(f"{default}/images/deleted")
    note = {"title": "Tigers", "text": "The tiger hunts alone in tall grass.", "tags": ["notes"]}
    client.put(f"{default}/documents/notes/tigers", json=note)
    edits = {
        "ember/0.jpg": {"remove_tags": ["draft"], "add_tags": ["Sonnenuntergang"]},
        "ember/1.jpg": {"metadata": {"year": "1902", "checked": True}},
        "lagoon/2.jpg": {"reject_tags": ["moss", "water"], "category": "lagoon"},
    }
    for id, edit in edits.items():
        client.patch(f"{default}/images/{id}", json=edit)

    for name, tagger in {"scans": "bhmmm", "taught": "siglip", "plain": "siglip"}.items():
        client.put(f"collections/{name}", json={"tagger": tagger})
    for name in ("scans", "taught"):
        file = {"file": ("scans.zip", (home / "scans.zip").read_bytes())}
        finish(client, client.post(f"collections/{name}/imports", files=file).json())
    client.patch("collections/taught/images/ember/2.jpg", json={"reject_tags": ["lagoon"]})
    client.put("collections/taught/documents/tigers", json=note)
    upload("plain", "nameless.png", id="one")
    upload("plain", "small.jpg", id="two", tags=["ember"])

    for name in ("default", "taught"):
        finish(client, client.put(f"collections/{name}/vocabulary", json=VOCABULARY).json())
    for name, training in TRAININGS.items():
        finish(client, client.post(f"collections/{name}/train", json=training).json())
    for job in client.get("jobs").json()["items"]:
        finish(client, job)


def ask(release: Release, client: httpx2.Client) -> dict[str, Any]:
    """The release's answers, by the path of the request."""
    replies, files, searches, annotations = {}, {}, [], {}
    probe = (release.home / "probe.jpg").read_bytes()
    paths = [f"jobs/{job['id']}" for job in client.get("jobs").json()["items"]]
    for name in (each["name"] for each in client.get("collections").json()["items"]):
        collection = f"collections/{name}"
        listing = f"{collection}/images?limit=1000"
        paths += [collection, listing, f"{collection}/vocabulary"]
        for image in client.get(listing).json()["items"]:
            for rendition in ("thumbnails", "previews", "originals"):
                path = f"{collection}/{rendition}/{quote(image['id'])}"
                files[f"/v1/{path}"] = hashlib.sha256(client.get(path).content).hexdigest()
        for document in client.get(f"{collection}/search?scope=documents").json()["results"]:
            paths.append(f"{collection}/documents/{document['id']}")
        for query in SEARCHES.get(name, ()):
            results = client.get(f"{collection}/search", params=query).json()["results"]
            assert results, query
            ids = [result["id"] for result in results]
            searches.append({"collection": name, "query": query, "ids": ids})
        if name in TRAININGS:
            reply = client.post("annotate", params={"collection": name, "limit": 3}, content=probe)
            annotations[name] = reply.json()
    for path in paths:
        replies[f"/v1/{path}"] = client.get(path).json()
    return {"replies": replies, "files": files, "searches": searches, "annotations": annotations}


def train_bundle(release: Release) -> Any:
    """Trains a bundle, and returns what it says about the probe."""
    with tempfile.TemporaryDirectory() as folder:
        pictures = {
            name.replace("/", "-"): content
            for name, content in tagged_pictures(300).items()
            if name.endswith(".jpg")
        }
        write(Path(folder) / "images", pictures)
        rows = [f"{name},{name.partition('-')[0]}\n" for name in pictures]
        (Path(folder) / "labels.csv").write_text("".join(["image,tags\n", *rows]))
        params = [f"--param={key}={value}" for key, value in TRAININGS["default"]["params"].items()]
        release.run("train", "--tagger", "sc-ct", "--data", folder, "--output", "bundle", *params)
        variables = {"TAGBRIDGE_MODEL_DIR": "bundle", "TAGBRIDGE_DATA_DIR": f"{folder}/data"}
        return json.loads(release.run("tag", "probe.jpg", "--limit=3", "--json", **variables))[0]


def leave_work_unfinished(release: Release) -> str:
    """Kills the server just after it has accepted an import. Returns the job's id."""
    with release.serving(crash=True) as client:
        client.put("collections/unfinished", json={"tagger": "sc-ct"})
        file = {"file": ("scans.zip", (release.home / "scans.zip").read_bytes())}
        job = client.post("collections/unfinished/imports", files=file).json()
    # A clean start and end moves the write-ahead log into the database file.
    release.run("migrate")
    return str(job["id"])


def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", type=Path, help="The Python that has the release installed.")
    parser.add_argument("output", type=Path, help="The folder to write.")
    arguments = parser.parse_args()
    python, output = arguments.python.absolute(), arguments.output
    output.mkdir(parents=True, exist_ok=True)

    describe = [python, ROOT / "tests" / "releases" / "interface.py"]
    (output / "interface.json").write_bytes(subprocess.check_output(describe))

    with tempfile.TemporaryDirectory(prefix="tagbridge-release-") as folder:
        home = Path(folder).resolve()
        release = Release(python, home)
        write_inputs(home)
        release.run("migrate")
        with release.serving() as client:
            fill(release, client)
            answers = ask(release, client)
        for format, name in {"csv": "tags.csv", "jsonl": "tags.jsonl", "xmp": "xmp.zip"}.items():
            release.run("export", "--format", format, "--output", home / "exports" / name)
        release.run("backup", home / "backup")
        answers["bundle"] = train_bundle(release)
        answers["unfinished_job"] = leave_work_unfinished(release)
        answers["home"] = str(home)
        (home / "answers.json").write_text(json.dumps(answers, indent=1))
        with tarfile.open(output / "installation.tar.xz", "w:xz") as archive:
            for path in sorted(home.iterdir()):
                archive.add(path, path.name, filter=anonymous)


if __name__ == "__main__":
    main()
