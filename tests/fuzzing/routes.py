"""Sends an input where a user would. Each function says whether the service accepted it."""

import json
import time

from fuzzing import samples
from service import C, picture, upload

_KEYS = ["date", "height", "artist", "number", "size.width", "title"]


def filled(client):
    for seed, (id, fields) in enumerate(zip(samples.IDS, samples.metadata(), strict=True)):
        upload(client, picture(seed), id, tags=["cat", "beach"][:seed], metadata=fields.decode())
    return client


def image(client, data):
    return _accepted(client.post(f"{C}/images", files={"file": data}, data={"id": "new.jpg"}))


def imported(client, data):
    reply = client.post(f"{C}/imports", files={"file": ("source", data)})
    if not _accepted(reply):
        return False
    while (job := client.get(f"/v1/jobs/{reply.json()['id']}").json())["finished_at"] is None:
        time.sleep(0.005)
    assert "internal error" not in json.dumps(job), job
    assert client.get(f"/v1/jobs/{job['id']}/report").status_code < 500
    return job["status"] == "succeeded"


def sidecar(client, data):
    accepted = imported(client, samples.zipped({"s.jpg": picture(9), "s.xmp": data}))
    assert client.get(f"{C}/export", params={"format": "xmp"}).is_success
    return accepted


def workbook(client, parts):
    return imported(client, samples.workbook(parts))


def vocabulary(client, data):
    accepted = _accepted(client.put(f"{C}/vocabulary", content=data))
    assert client.get(f"{C}/vocabulary", params={"format": "skos"}).is_success
    return accepted


def query(client, data):
    text = data.decode(errors="replace")
    _accepted(client.get(f"{C}/tags", params={"contains": text[:2_000]}))
    return _search(client, q=text)


def condition(client, data):
    text = data.decode(errors="replace")
    _search(client, sort=text, facets=[text], has=[text], folder=[text], group_by=text)
    return _search(client, filter=[text], any=[text], facets=["date"])


def date(client, data):
    return metadata(client, json.dumps({"date": data.decode(errors="replace")}).encode())


def metadata(client, data):
    """Once it is stored, all that reads it must work, and each facet value must find its count."""
    body, headers = b'{"metadata": %s}' % data, {"Content-Type": "application/json"}
    if not _accepted(client.patch(f"{C}/images/a.jpg", content=body, headers=headers)):
        return False
    assert client.get(f"{C}/fields").is_success
    reply = client.post(f"{C}/search", json={"facets": _KEYS, "sort": "date"})
    for key, values in reply.json()["facets"]["metadata"].items():
        for value in values[:2]:
            found = client.post(f"{C}/search", json={"filter": [f"{key}={value['value']}"]})
            assert found.json().get("total") == value["count"], (key, value, found.text[:200])
    added = client.get(f"{C}/images/a.jpg").json()["metadata"].keys() - set(_KEYS)
    assert client.patch(f"{C}/images/a.jpg", json={"metadata": dict.fromkeys(added)}).is_success
    return True


def _search(client, **request):
    return _accepted(client.post(f"{C}/search", json=request))


def _accepted(reply):
    assert reply.is_success or (reply.is_client_error and reply.json()["detail"]), reply.text
    return reply.is_success
