"""Many clients use every kind of route at once, and each keeps track of what it was promised."""

import io
import json
import random
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from service import C, changed, eventually, picture, serving, upload
from stress import another, resident

ADMIN_KEY = "the-key-of-this-soak"
WORDS = ["sky", "water", "animal", "tree", "boat", "red flower"]
# Nobody deletes these pictures, but imports, bulk edits and undo change them all the time.
LASTING = [f"lasting/{number}.jpg" for number in range(12)]
CONTESTED = 100
PUBLIC = {"filter": ["shown=yes"], "hidden_fields": ["note"], "open": True}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


class User:
    """Each method in `WEIGHTS` is one thing that a user does."""

    def __init__(self, client, seed, pictures):
        self.client, self.name, self.rng = client, f"user{seed}", random.Random(seed)
        self.pictures = pictures
        self.statuses, self.done = Counter(), Counter()
        self.counters = {}
        """By picture, the last acknowledged value of this user's own field."""
        self.files = {}
        """By id, the bytes of this user's own pictures. None after an acknowledged deletion."""
        self.acknowledged = 0

    def act_until(self, deadline, action):
        while True:
            action(self)
            self.done[action.__name__] += 1
            if time.monotonic() > deadline:
                return
            (action,) = self.rng.choices(list(WEIGHTS), list(WEIGHTS.values()))

    def verify(self):
        for id, value in self.counters.items():
            assert self.send("GET", f"{C}/images/{id}").json()["metadata"][self.name] == value
        for id, content in self.files.items():
            reply = self.send("GET", f"{C}/originals/{id}", may=[404])
            assert (reply.content if reply.is_success else None) == content, id

    def send(self, method, url, *, may=(), key=ADMIN_KEY, **options):
        reply = self.client.request(method, url, headers=bearer(key) if key else {}, **options)
        self.statuses[reply.status_code] += 1
        assert reply.is_success or reply.status_code in may, (method, url, reply.text)
        return reply

    def word(self):
        return self.rng.choice(WORDS)

    def contested(self):
        return str(self.rng.randrange(CONTESTED))

    def wait_for(self, job):
        while job["status"] in ("queued", "running"):
            time.sleep(0.2)
            job = self.send("GET", f"/v1/jobs/{job['id']}").json()
        assert job["status"] == "succeeded", job
        return job

    def wait_and_maybe_undo(self, reply):
        job = self.wait_for(reply.json())
        self.send("GET", f"/v1/jobs/{job['id']}/report")
        if self.rng.random() < 0.5:
            undo = self.send("POST", f"/v1/jobs/{job['id']}/undo", may=[409])
            if undo.is_success:
                self.wait_for(undo.json())

    def upload(self):
        metadata = {"n": self.rng.random(), "shown": self.rng.choice(["yes", "no"]), "note": "x"}
        fields = {"id": self.contested(), "tags": [self.word()], "metadata": json.dumps(metadata)}
        files, wait = {"file": self.rng.choice(self.pictures)}, self.rng.random() < 0.7
        self.send("POST", f"{C}/images", params={"wait": wait}, files=files, data=fields)

    def edit(self):
        change = {self.rng.choice(["add_tags", "reject_tags", "remove_tags"]): [self.word()]}
        self.send("PATCH", f"{C}/images/{self.contested()}", json=change, may=[404])

    def delete(self):
        self.send("DELETE", f"{C}/images/{self.contested()}", may=[404])

    def count(self):
        id, self.acknowledged = self.rng.choice(LASTING), self.acknowledged + 1
        before = self.send("GET", f"{C}/images/{id}").json()["metadata"].get(self.name)
        assert before == self.counters.get(id), (id, self.name)
        self.send("PATCH", f"{C}/images/{id}", json={"metadata": {self.name: self.acknowledged}})
        self.counters[id] = self.acknowledged

    def keep_own_picture(self):
        id, self.acknowledged = f"{self.name}/{self.rng.randrange(2)}", self.acknowledged + 1
        if content := self.files.get(id):
            assert self.send("GET", f"{C}/originals/{id}").content == content
        if content and self.rng.random() < 0.5:
            self.send("DELETE", f"{C}/images/{id}")
            self.files[id] = None
        else:
            self.files[id] = self.rng.choice(self.pictures)
            self.send("POST", f"{C}/images", files={"file": self.files[id]}, data={"id": id})

    def search(self):
        more = self.rng.choice([{"filter": "n>=0.2"}, {"facets": "Place"}, {"group_by": "Place"}])
        self.send("GET", f"{C}/search", params={"q": self.word(), **more})

    def search_by_example(self):
        query = {"like": self.contested(), **self.rng.choice([{}, {"ranker": "irm"}])}
        self.send("GET", f"{C}/search", params=query, may=[404, 409])

    def browse(self):
        route = self.rng.choice(["fields", "tags", "duplicates", "history", "review", "export"])
        self.send("GET", f"{C}/{route}")
        self.send("GET", f"{C}/thumbnails/{self.contested()}", may=[404])

    def sync_catalogue(self):
        ids = self.rng.sample(LASTING, len(LASTING) - 2)
        rows = "".join(f"{id},{self.word()},Quay {self.rng.randrange(5)}\n" for id in ids)
        table = {"file": ("catalogue.csv", f"file,tags,Place\n{rows}".encode())}
        self.wait_and_maybe_undo(self.send("POST", f"{C}/imports", files=table, data={"sync": 1}))

    def sync_zip(self):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for number in self.rng.sample(range(6), 4):
                archive.writestr(f"zipped/{number}.jpg", picture(1_000 + number))
        files = {"file": ("pictures.zip", packed.getvalue())}
        self.wait_and_maybe_undo(self.send("POST", f"{C}/imports", files=files, data={"sync": 1}))

    def edit_in_bulk(self):
        edit = {"search": {"tag": self.word()}, "metadata": {"batch": self.rng.randrange(9)}}
        self.wait_and_maybe_undo(self.send("POST", f"{C}/edits", json=edit))

    def undo(self):
        history = self.send("GET", f"{C}/history", params={"id": self.contested(), "limit": 1})
        for event in history.json()["items"]:
            self.send("POST", f"{C}/history/{event['id']}/undo", may=[409])

    def audit(self):
        asked = self.send("GET", f"{C}/review", params={"purpose": "audit", "limit": 2}).json()
        for question in asked["items"]:
            answer = {self.rng.choice(["add_tags", "reject_tags"]): [question["tag"]["tag"]]}
            self.send("PATCH", f"{C}/images/{question['image']['id']}", json=answer, may=[404])
        self.send("GET", f"{C}/quality")

    def use_a_new_key(self):
        role = self.rng.choice(["read", "review"])
        wanted = {"name": self.name, "role": role, "collections": ["default"]}
        key = self.send("POST", "/v1/keys", json=wanted).json()["key"]
        self.visit(key)
        self.send("DELETE", f"/v1/keys/{self.name}")
        assert self.send("GET", f"{C}/images", key=key, may=[401]).status_code == 401

    def visit(self, key=None):
        query = {"q": self.word(), "facets": "shown"}
        reply = self.send("GET", f"{C}/search", params=query, key=key, may=[] if key else [503])
        for result in reply.json().get("results", ()):
            assert "note" not in result["metadata"] and result["metadata"]["shown"] == "yes"
        mirror = {"updated_since": "2000-01-01", "deleted": True, "limit": 20}
        self.send("GET", f"{C}/images", params=mirror, key=key, may=[] if key else [503])

    def use_a_new_collection(self):
        name = f"/v1/collections/{self.name}"
        self.send("PUT", name)
        self.send("PUT", f"{name}/documents/a", json={"text": f"A {self.word()} by the quay"})
        self.send("GET", f"{name}/search", params={"q": "quay", "scope": "documents"})
        self.send("DELETE", name)


WEIGHTS = {
    User.upload: 12,
    User.edit: 10,
    User.delete: 3,
    User.count: 10,
    User.keep_own_picture: 4,
    User.search: 12,
    User.search_by_example: 3,
    User.browse: 4,
    User.sync_catalogue: 1,
    User.sync_zip: 1,
    User.edit_in_bulk: 1,
    User.undo: 3,
    User.audit: 2,
    User.use_a_new_key: 2,
    User.visit: 4,
    User.use_a_new_collection: 1,
}


def soak(settings, log, clients, seconds):
    """Asserts that no request fails and no acknowledged write is lost, and samples the memory."""
    pictures = [picture(number, (320, 240)) for number in range(100)]

    def use(seed):
        with another(server) as client:
            user = User(client, seed, pictures)
            # They begin with different actions, so that even a short run has them all.
            user.act_until(deadline, list(WEIGHTS)[seed % len(WEIGHTS)])
            return user

    with (
        serving(changed(settings, api_key=ADMIN_KEY), log) as server,
        ThreadPoolExecutor(clients) as pool,
    ):
        server.headers.update(bearer(ADMIN_KEY))
        server.put(C, json={"public": PUBLIC}).raise_for_status()
        for number, id in enumerate(LASTING):
            upload(server, picture(500 + number), id, tags="boat", metadata='{"shown": "yes"}')
        deadline, memory = time.monotonic() + seconds, []
        running = [pool.submit(use, seed) for seed in range(clients)]
        for _ in range(10):
            time.sleep(seconds / 10)
            memory.append(round(resident(server)))
        users = [one.result() for one in running]
        eventually(lambda: server.get(C).json()["counts"]["pending"] == 0, "pending images")
        for user in users:
            user.client = server
            user.verify()
        assert (
            server.get(f"{C}/search").json()["total"] == server.get(f"{C}/images").json()["total"]
        )
        assert server.get("/v1/jobs", params={"status": "failed"}).json()["items"] == []
    assert "is locked" not in log.read_text() and '"level": "error"' not in log.read_text()
    return {
        "statuses": dict(sorted(sum((user.statuses for user in users), Counter()).items())),
        "actions": dict(sum((user.done for user in users), Counter()).most_common()),
        "acknowledged writes followed": sum(user.acknowledged for user in users),
        "resident MB at each tenth": memory,
    }
