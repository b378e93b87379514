"""Hard use of a real server process. Each function asserts soundness and returns its figures."""

import hashlib
import io
import itertools
import json
import random
import struct
import threading
import time
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection

import httpx2
import psutil
from PIL import Image

from service import PATIENCE, C, eventually, picture, serving, upload

MB = 1_000_000


def resident(client):
    return psutil.Process(client.process.pid).memory_info().rss / MB


def another(client):
    return httpx2.Client(base_url=client.base_url, timeout=PATIENCE, trust_env=False)


def kills(settings, log, times):
    """Kill the server during concurrent uploads, then check every image and every stored file."""
    acknowledged, numbers, rng = {}, itertools.count(), random.Random(0)

    def upload_until_killed(server):
        with another(server) as client, suppress(httpx2.TransportError):
            while True:
                number = next(numbers)
                content = picture(number, (320, 240))
                reply = client.post(
                    f"{C}/images",
                    params={"wait": number % 3 > 0},
                    files={"file": content},
                    data={"id": str(number), "tags": [f"mark{number}"]},
                )
                assert reply.status_code in (201, 202), reply.text
                acknowledged[str(number)] = content

    for _ in range(times):
        with serving(settings, log) as server, ThreadPoolExecutor(6) as pool:
            enough = len(acknowledged) + rng.randint(3, 15)
            uploaders = [pool.submit(upload_until_killed, server) for _ in range(6)]
            try:
                eventually(lambda enough=enough: len(acknowledged) >= enough, "uploads")
                time.sleep(rng.random() / 10)
            finally:
                server.process.kill()
            for uploader in uploaders:
                uploader.result()

    with serving(settings, log) as client:
        eventually(lambda: client.get(C).json()["counts"]["pending"] == 0, "pending images")
        stored = client.get(f"{C}/images", params={"limit": 1000}).json()["items"]
        assert set(acknowledged) <= {image["id"] for image in stored}
        hashes = set()
        for image in stored:
            first, *machine = image["tags"]
            assert (image["status"], first["tag"]) == ("ready", f"mark{image['id']}") and machine
            original = client.get(f"{C}/originals/{image['id']}").content
            assert original == picture(int(image["id"]), (320, 240))
            hashes.add(hashlib.sha256(original).hexdigest())
            for url in (image["thumbnail_url"], image["preview_url"]):
                Image.open(io.BytesIO(client.get(url).content)).load()
        folder = settings.data_dir / "files" / "collections"
        eventually(
            lambda: {p.stem for p in folder.rglob("*") if p.is_file()} == hashes, "the sweep"
        )
    return {"kills": times, "acknowledged": len(acknowledged), "stored whole": len(stored)}


def many_collections(settings, log, count, rounds):
    """Store and search a picture and a document in each collection in turn, and then restart."""
    memory, every = [], max(count // 5, 1)
    with serving(settings, log) as client:
        for visit in range(count * rounds):
            name = f"/v1/collections/c{visit % count}"
            client.put(name).raise_for_status()
            upload(client, picture(visit), str(visit), collection=name, tags="boat")
            document = {"text": f"The lighthouse keeper's log number {visit}"}
            client.put(f"{name}/documents/{visit}", json=document).raise_for_status()
            for query in ({"q": "boat"}, {"q": "lighthouse", "scope": "documents"}):
                found = client.get(f"{name}/search", params=query).json()["results"]
                assert str(visit) in {result["id"] for result in found}
            if (visit + 1) % every == 0:
                memory.append(round(resident(client)))
    with serving(settings, log) as client:
        restarted = round(resident(client))
    return {f"resident MB after each {every} visits": memory, "after a restart": restarted}


def huge_png_header(side):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(b"\0" * 99))


def over_limit(settings, log):
    """Send one input past each limit. Gives the status, seconds and memory growth of each."""
    good, images = {"file": picture()}, f"{C}/images"
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    as_json = {"Content-Type": "application/json"}

    def endless(size, start=b""):
        yield start
        for _ in range(size // MB + 4):
            yield b"x" * MB

    def file_part(size):
        return endless(
            size, b'--b\r\nContent-Disposition: form-data; name="file"; filename="x"\r\n\r\n'
        )

    most = settings.max_image_bytes
    large_metadata = {"metadata": json.dumps({"a": "x" * 70_000})}
    cases = {
        "image bytes, declared": ("POST", "/v1/annotate", {"content": bytes(most + 1)}),
        "image bytes, chunked": ("POST", "/v1/annotate", {"content": endless(most)}),
        "image bytes, chunked form": (
            "POST",
            images,
            {"content": file_part(most), "headers": form},
        ),
        "image pixels": ("POST", images, {"files": {"file": huge_png_header(16_000)}}),
        "query": ("GET", f"{C}/search", {"params": {"q": "x" * 2001}}),
        "query, chunked JSON": (
            "POST",
            f"{C}/search",
            {"content": endless(most), "headers": as_json},
        ),
        "tags": ("POST", images, {"files": good, "data": {"tags": list(map(str, range(501)))}}),
        "one tag": ("POST", images, {"files": good, "data": {"tags": "x" * 201}}),
        "metadata size": ("POST", images, {"files": good, "data": large_metadata}),
        "metadata depth": ("POST", images, {"files": good, "data": {"metadata": "[" * 60_000}}),
        "document": ("PUT", f"{C}/documents/a", {"json": {"text": "x" * (MB + 1)}}),
        "archive entries": ("POST", f"{C}/imports", {"files": {"file": many_entries(settings)}}),
        "archive unpacked": ("POST", f"{C}/imports", {"files": {"file": overstated(settings)}}),
    }
    report = {}
    with serving(settings, log) as client:
        client.post("/v1/annotate", files=good)
        for name, (method, url, options) in cases.items():
            report[name] = _measured(
                client, lambda m=method, u=url, o=options: client.request(m, u, **o).status_code
            )
        declared = settings.max_archive_bytes + 10 * MB
        report["archive bytes, declared"] = _measured(client, lambda: _announce(client, declared))
        assert client.get(C).json()["counts"]["images"] == 0
        assert client.get("/v1/jobs").json()["items"] == []
    for name, figures in report.items():
        assert figures["status"] in (413, 422), (name, figures)
        assert figures["MB grown"] < 200, (name, figures)
    return report


def many_entries(settings):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number in range(settings.max_archive_entries + 1):
            archive.writestr(f"{number}.jpg", b"")
    return buffer.getvalue()


def overstated(settings):
    """A small zip whose directory says that it unpacks to more than the limit."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a.jpg", b"x")
        archive.getinfo("a.jpg").file_size = settings.max_unpacked_bytes + 1
    return buffer.getvalue()


def _announce(client, length):
    """The answer to a request's headers alone."""
    with closing(
        HTTPConnection(client.base_url.host, client.base_url.port, PATIENCE)
    ) as connection:
        headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": length}
        connection.request("POST", f"{C}/imports", headers=headers)
        return connection.getresponse().status


def _measured(client, send):
    samples, done = [resident(client)], threading.Event()

    def sample():
        while not done.wait(0.02):
            samples.append(resident(client))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(sample)
        started = time.perf_counter()
        try:
            status = send()
        finally:
            done.set()
    seconds = round(time.perf_counter() - started, 2)
    return {"status": status, "seconds": seconds, "MB grown": round(max(samples) - samples[0])}
