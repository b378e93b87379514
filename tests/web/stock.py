"""What the tests put into collections."""

import io
import json
import zipfile

from service import finished, picture, upload

COLOURS = {"tiger": (230, 130, 20), "ocean": (20, 60, 210)}
EACH = 8


def stock(server, collection):
    """Orange tigers and blue oceans, titled `tiger 0` and so on. The later ones are older."""
    for tag, colour in COLOURS.items():
        for seed in range(EACH):
            fields = {"Title": f"{tag} {seed}", "Artist": f"painter {seed % 2}"}
            fields["Date"] = f"ca. {1900 - 20 * seed - 10 * (tag == 'ocean')}"
            content, id = picture(seed, colour=colour), f"{tag}/{seed} #?.jpg"
            upload(
                server, content, id, collection=collection, tags=[tag], metadata=json.dumps(fields)
            )


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def fill(server, collection, files):
    """Imports files, by name, as one zip."""
    sent = server.post(f"{collection}/imports", files={"file": ("stock.zip", zipped(files))})
    return finished(server, sent.json())


def new_key(server, name, role):
    """A key of that role for the collection `name`."""
    wanted = {"name": f"{role}-{name[-30:]}", "role": role, "collections": [name]}
    return server.post("/v1/keys", json=wanted).json()["key"]


def tags_of(server, path, source):
    return [tag["tag"] for tag in server.get(path).json()["tags"] if tag["source"] == source]
