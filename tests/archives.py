"""A folder of pictures and a running service, handled as an archive would from week to week."""

import csv
import io
from urllib.parse import quote

from PIL import Image

from service import C, finished, picture
from tagbridge.formats.archives import write_archive
from tagbridge.services.library import collections
from tagbridge.services.transfer import importing
from tagbridge.services.transfer.importing.outcomes import IMAGE_COUNTS


def counts(**given):
    return dict.fromkeys(IMAGE_COUNTS, 0) | given


def xmp(*tags, paths=(), **fields):
    """As a photo tool writes it."""

    def bag(name, values):
        listed = "".join(f"<rdf:li>{value}</rdf:li>" for value in values)
        return f"<{name}><rdf:Bag>{listed}</rdf:Bag></{name}>"

    rest = "".join(
        f"<{name.replace('_', ':')}>{value}</{name.replace('_', ':')}>"
        for name, value in fields.items()
    )
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:exif="http://ns.adobe.com/exif/1.0/">
{bag("dc:subject", tags)}{bag("lr:hierarchicalSubject", paths)}{rest}
</rdf:Description></rdf:RDF></x:xmpmeta>""".encode()


def jpeg(seed, *tags, size=(96, 64), **rest):
    """`picture(seed)` with keywords and fields inside it."""
    buffer = io.BytesIO()
    Image.open(io.BytesIO(picture(seed, size))).save(buffer, "JPEG", xmp=xmp(*tags, **rest))
    return buffer.getvalue()


def zipped(files):
    return b"".join(write_archive(files.items()))


class Archive:
    def __init__(self, client, folder):
        self.client, self.context, self.folder = client, client.app.state.context, folder
        folder.mkdir(exist_ok=True)

    def write(self, files):
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)

    def move(self, old, new):
        (self.folder / new).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / old).rename(self.folder / new)

    def run(self, path=None, catalogue=None, status="succeeded", **options):
        """Imports the folder, and returns the finished job."""
        collection = collections.get(self.context, "default")
        job_id = importing.enqueue_path(
            self.context, collection, path or self.folder, catalogue, importing.Options(**options)
        )
        self.context.runner.submit(job_id)
        return self._finished({"id": job_id}, status)

    def send(self, content, name="catalogue.csv", status="succeeded", **fields):
        content = content.encode() if isinstance(content, str) else content
        reply = self.client.post(f"{C}/imports", files={"file": (name, content)}, data=fields)
        assert reply.status_code == 202, reply.text
        return self._finished(reply.json(), status)

    def undo(self, job):
        reply = self.client.post(f"/v1/jobs/{job['id']}/undo")
        assert reply.status_code == 202, reply.text
        return self._finished(reply.json(), "succeeded")

    def patch(self, id, **body):
        reply = self.client.patch(f"{C}/images/{quote(id)}", json=body)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def report(self, job):
        text = self.client.get(f"/v1/jobs/{job['id']}/report").content.decode("utf-8-sig")
        return [tuple(row.values()) for row in csv.DictReader(io.StringIO(text))]

    def outcomes(self, job):
        return sorted((item, outcome) for item, outcome, _ in self.report(job))

    def history(self, **params):
        return self.client.get(f"{C}/history", params=params).json()["items"]

    def image(self, id):
        reply = self.client.get(f"{C}/images/{quote(id)}")
        assert reply.status_code == 200, reply.text
        return reply.json()

    def original(self, id):
        return self.client.get(f"{C}/originals/{quote(id)}").content

    def images(self):
        listed = self.client.get(f"{C}/images?limit=1000").json()["items"]
        return {image["id"]: image for image in listed}

    def tags(self, id):
        return human_tags(self.image(id))

    def state(self):
        """All that an undo restores: everything but the time of the last change."""
        return {id: {**image, "updated_at": None} for id, image in self.images().items()}

    def _finished(self, job, status):
        job = finished(self.client, job, status)
        assert status != "succeeded" or job["done"] + job["failed"] == job["total"], job
        return job


def human_tags(image):
    return sorted(tag["tag"] for tag in image["tags"] if tag["source"] == "human")
