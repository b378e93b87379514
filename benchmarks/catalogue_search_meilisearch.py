"""Meilisearch, as the peer in catalogue_search.py."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from itertools import islice

import httpx2
from catalogue_search_records import ARTIST, DATE, FACETS, NUMBER, TITLE

INDEX = "/indexes/catalogue"
# A few large batches load much faster than many small ones.
BATCH = 250_000
# Fields in falling weight. Those that nobody searches, such as the dimensions, are left out.
SEARCHED = (NUMBER, TITLE, ARTIST, "tags", "Object Name", "Culture", "Country", "Medium")
SEARCHED += ("Classification", "Department", DATE, "Credit Line", "file")
SETTINGS = {
    "searchableAttributes": SEARCHED,
    # With `exactness` first, a whole title or name beats a part of one in a weightier field.
    "rankingRules": ["words", "typo", "proximity", "exactness", "attribute"],
    "filterableAttributes": [*FACETS, "tags", "last_year"],
    "pagination": {"maxTotalHits": 100_000_000},
    "faceting": {"maxValuesPerFacet": 30, "sortFacetValuesBy": {"*": "count"}},
}


@contextmanager
def serving(folder):
    """Gives a client of a server on loopback."""
    folder.mkdir(exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = ["meilisearch", "--no-analytics", "--http-addr", address, "--log-level", "WARN"]
    command += ["--http-payload-size-limit", "1GB", "--max-indexing-memory", "4GB"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        with httpx2.Client(base_url=f"http://{address}", timeout=600, trust_env=False) as client:
            while True:
                if process.poll() is not None:
                    raise SystemExit(f"Meilisearch has stopped. See {folder / 'log'}.")
                with suppress(httpx2.ConnectError):
                    client.get("/health").raise_for_status()
                    break
                time.sleep(0.2)
            client.pid = process.pid
            # Tagbridge does not compress its replies, so Meilisearch must not be asked to.
            client.headers["Accept-Encoding"] = "identity"
            yield client
    finally:
        process.terminate()
        process.wait()


def finish(client, reply):
    task = f"/tasks/{reply.raise_for_status().json()['taskUid']}"
    while (state := client.get(task).json())["status"] in ("enqueued", "processing"):
        time.sleep(1)
    if state["status"] != "succeeded":
        raise SystemExit(f"Meilisearch failed: {state['error']}")


def load(client, records):
    finish(client, client.patch(f"{INDEX}/settings", json=SETTINGS))
    done = client.get(f"{INDEX}/stats").json()["numberOfDocuments"]
    lines = (json.dumps(_document(*one)) for one in islice(enumerate(records), done, None))
    while body := "\n".join(islice(lines, BATCH)):
        headers = {"Content-Type": "application/x-ndjson"}
        url = f"{INDEX}/documents?primaryKey=row"
        finish(client, client.post(url, content=body, headers=headers))


def _document(number, record):
    """Meilisearch cannot read a catalogue's dates, so it is given the year as a number."""
    year = {"last_year": record["years"][1]} if record["years"] else {}
    return {"row": number, "file": record["id"], "tags": record["tags"]} | record["fields"] | year


def request(client, query, *, bare=False):
    """Unless `bare`, it asks for what Tagbridge always gives.

    That is the exact total, the counts of the tags, the scores and where the words stand. Positions
    are Meilisearch's quickest way to tell the last: cropping and highlighting take longer.
    """
    body = {"q": query.text} | ({"facets": query.facets} if query.facets else {})
    if not bare:
        body |= {"hitsPerPage": 20, "facets": [*query.facets, "tags"]}
        body |= {"showRankingScore": True, "showMatchesPosition": True}
    if query.department:
        department = json.dumps(query.department, ensure_ascii=False)
        body["filter"] = [f"Department = {department}", f"last_year >= {query.from_year}"]
    return client.build_request("POST", f"{INDEX}/search", json=body)


def first_hit(reply):
    return reply["hits"][0] if reply["hits"] else {}
