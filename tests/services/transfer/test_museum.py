"""A museum's round trip, on Met paintings with the real embedding model."""

import csv
import json

from service import C, finished, running
from support import dataset
from tagbridge.formats.archives import write_archive
from tagbridge.services.tagging import analysis

WORDS = ("Landscapes", "Portraits", "Horses")
PER_WORD = 12
COPY = "/v1/collections/copy"


def imported(client, collection, content):
    reply = client.post(f"{collection}/imports", files={"file": ("upload", content)})
    job = finished(client, reply.json())
    assert job["errors"] == []
    return job["result"]


def facts(export, ignoring):
    """Without senses, which are each collection's own reading of a tag."""
    items = [json.loads(line) for line in export.splitlines()]
    for item in items:
        kept = [tag for tag in item["tags"] if not (tag["model"] or "").startswith(ignoring)]
        item["tags"] = [{**tag, "synset": None} for tag in kept]
    return items


def test_hidden_tags_are_learned_found_and_exported(sqlite_settings, monkeypatch):
    met = dataset("met")
    with (met / "labels.csv").open(encoding="utf-8") as file:
        labels = {row["image"]: row["tags"].split("|") for row in csv.DictReader(file)}
    groups = {
        word: [name for name, tags in labels.items() if set(tags) & set(WORDS) == {word}][:PER_WORD]
        for word in WORDS
    }
    files = {name: (met / "images" / name).read_bytes() for g in groups.values() for name in g}
    first = min(files)
    pictures = b"".join(write_archive([*files.items(), (f"{first} copy", files[first])]))

    embedded = []
    embed = analysis.embed_pixels
    monkeypatch.setattr(analysis, "embed_pixels", lambda *a: embedded.append(1) or embed(*a))

    with running(sqlite_settings, tagger="siglip") as client:
        assert imported(client, C, pictures)["images"]["added"] == len(files) + 1
        rows = imported(client, C, (met / "catalogue.csv").read_bytes())["rows"]
        assert rows == {"matched": len(files), "waiting": 478 - len(files)}
        title = client.get(f"{C}/images/{first}").json()["metadata"]["Title"]
        found = client.get(f"{C}/search", params={"q": title, "limit": 3}).json()["results"]
        assert first in [result["id"] for result in found]

        hidden = {word: names[::3] for word, names in groups.items()}
        for name in (name for names in hidden.values() for name in names):
            client.patch(f"{C}/images/{name}", json={"remove_tags": labels[name]})
        finished(client, client.post(f"{C}/train", json={"tagger": "learned"}).json())
        # `scope=untagged` would miss those whose files hold a keyword, such as "Front".
        candidates = {name for names in hidden.values() for name in names}
        # `words` needs the machine tag. The Met's horses are details of crowded scenes, and four
        # examples do not teach that tag, so they are found by their look.
        searches = [("Landscapes", "words"), ("Portraits", "words")]
        for word, ranker in [*searches, *((word, "hybrid") for word in WORDS)]:
            names = hidden[word]
            query = {"q": word, "bag": "machine", "ranker": ranker, "cutoff": "off", "limit": 100}
            results = client.get(f"{C}/search", params=query).json()["results"]
            best = [result["id"] for result in results if result["id"] in candidates][: len(names)]
            assert len(set(best) & set(names)) >= len(names) - 1, (word, ranker)

        export = client.get(f"{C}/export?format=jsonl").content
        client.put(COPY, json={})
        # The tags' URIs travel with the vocabulary.
        client.put(f"{COPY}/vocabulary", json=client.get(f"{C}/vocabulary").json())
        imported(client, COPY, pictures)
        imported(client, COPY, export)
        again = client.get(f"{COPY}/export?format=jsonl").content

    # An image that was exported without machine tags keeps those of its new collection.
    assert facts(again, ignoring="siglip@") == facts(export, ignoring="siglip@")
    assert b'"learned@' in again and b"vocab.getty.edu" in again
    assert len(embedded) == len(files)
