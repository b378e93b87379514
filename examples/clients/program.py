"""Uses a generated Python client: python program.py URL KEY PICTURE"""

import io
import sys
import time
from pathlib import Path

from tagbridge_client import AuthenticatedClient
from tagbridge_client.api.images import edit_image, get_thumbnail, upload_image
from tagbridge_client.api.import_and_export import export, start_import
from tagbridge_client.api.jobs import get_job
from tagbridge_client.api.search import search_by_query
from tagbridge_client.api.vocabulary import get_vocabulary, put_vocabulary
from tagbridge_client.models import (
    BodyStartImport,
    BodyUploadImage,
    Image,
    ImagePatch,
    ImportResult,
    Job,
    JobStatus,
    Problem,
    SearchReply,
    VocabularyOutput,
)
from tagbridge_client.types import File

url, key, picture = sys.argv[1:]
client = AuthenticatedClient(url, key, raise_on_unexpected_status=True)

with Path(picture).open("rb") as stream:
    upload = BodyUploadImage(File(stream, "a.jpg"), id="python/a.jpg", tags=["harbour"])
    upload_image.sync("default", client=client, body=upload)

image = edit_image.sync(
    "default", "python/a.jpg", client=client, body=ImagePatch(add_tags=["boat"])
)
assert isinstance(image, Image)
print("tags:", *(tag.tag for tag in image.tags if tag.source == "human"))

catalogue = File(io.BytesIO(b"file,Title\npython/a.jpg,Low tide\n"), "python.csv")
job = start_import.sync("default", client=client, body=BodyStartImport(catalogue))
while isinstance(job, Job) and job.status in (JobStatus.QUEUED, JobStatus.RUNNING):
    time.sleep(0.1)
    job = get_job.sync(job.id, client=client)
assert isinstance(job, Job) and isinstance(job.result, ImportResult)
print("rows matched:", job.result.rows.matched)

found = search_by_query.sync("default", client=client, filter_=["Title=Low tide"])
assert isinstance(found, SearchReply)
print("found:", *(result.id for result in found.results))

thumbnail = get_thumbnail.sync("default", image.id, client=client)
table = export.sync("default", client=client)
assert isinstance(thumbnail, File) and isinstance(table, File)
print("downloads:", thumbnail.payload.read(2).hex(), b"harbour" in table.payload.read())

put_vocabulary.sync("default", client=client, body=File(io.BytesIO(b"tag,parent\nsloop,boat\n")))
vocabulary = get_vocabulary.sync("default", client=client)
assert isinstance(vocabulary, VocabularyOutput)
print("terms:", *(term.tag for term in vocabulary.terms))

problem = get_job.sync("nothing", client=client)
assert isinstance(problem, Problem)
print("problem:", problem.status)
