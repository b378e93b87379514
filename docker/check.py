"""Runs the Dockerfile's steps in a clean root, and then the README's main job in the result.

It needs no container engine and no registry: a minimal Debian with Debian's Python stands in for
the base image. Run it as root on Debian, with debootstrap and curl installed and port 8000 free:

    python3 docker/check.py /var/tmp/tagbridge-image tiger.jpg feline

The folder keeps the base, the result and the downloaded model. Delete it when you are done.
"""

import argparse
import json
import os
import secrets
import shlex
import shutil
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

SOURCE = Path(__file__).resolve().parent.parent
BASE_IMAGE = "python:3.11-slim-bookworm"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
SERVER = "http://127.0.0.1:8000"
PATIENCE_SECONDS = 1800

# The mounts are in a namespace of the command's own, so they end with it.
_ENTER = """root=$1 user=$2; shift 2
mount -t proc proc "$root/proc" && mount -t sysfs -o ro sysfs "$root/sys" &&
mount -t tmpfs tmpfs "$root/dev/shm" && exec chroot --userspec="$user:$user" "$root" "$@"
"""


@dataclass
class Stage:
    root: Path
    user: str = "0"
    folder: str = "/"
    variables: dict[str, str] = field(
        default_factory=lambda: {
            "PATH": "/usr/local/bin:/usr/sbin:/usr/bin",
            "SSL_CERT_FILE": CERTIFICATES,
        }
    )
    commands: dict[str, list[str]] = field(default_factory=dict)
    """ENTRYPOINT, CMD and HEALTHCHECK."""

    def path(self, inside: str) -> Path:
        return self.root / Path(self.folder, inside).relative_to("/")

    def command(self, *words: str, **variables: str) -> list[str]:
        """A command line that runs `words` inside, with none of this machine's variables."""
        users = [line.split(":") for line in self.path("/etc/passwd").read_text().splitlines()]
        home = next(user[5] for user in users if user[2] == self.user)
        settings = [f"{k}={v}" for k, v in {"HOME": home, **self.variables, **variables}.items()]
        enter = ["unshare", "--mount", "sh", "-c", _ENTER, "sh", str(self.root), self.user]
        return [*enter, "env", "-i", "-C", self.folder, *settings, *words]


def step(text: str) -> None:
    print(f"== {time.strftime('%X')} {text}", flush=True)


def expect(condition: object, what: str) -> None:
    if not condition:
        raise SystemExit(f"Failed: {what}")
    step(what)


def copy(source: Path, target: Path) -> None:
    subprocess.run(["cp", "-aT", source, target], check=True)


def make_base(root: Path) -> None:
    python = root / "usr/local/bin/python"
    if not python.is_symlink():
        packages = "--include=python3,python3-pip,ca-certificates,netbase"
        subprocess.run(["debootstrap", "--variant=minbase", packages, "bookworm", root], check=True)
        (root / "usr/lib/python3.11/EXTERNALLY-MANAGED").unlink()
        python.symlink_to("/usr/bin/python3")
    # The root reaches the network as this machine does.
    for name in ("/etc/resolv.conf", "/etc/hosts", CERTIFICATES):
        shutil.copyfile(name, f"{root}{name}")


def make_context(folder: Path) -> None:
    """The files that .dockerignore lets through."""
    first, *kept, last = (SOURCE / ".dockerignore").read_text().split()
    if (first, last) != ("*", "**/__pycache__") or any(name[0] != "!" for name in kept):
        raise SystemExit(".dockerignore has a form that this script does not know.")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name in kept:
        copy(SOURCE / name[1:], folder / name[1:])
    for cache in list(folder.rglob("__pycache__")):
        shutil.rmtree(cache)


def instructions() -> list[list[str]]:
    lines = (SOURCE / "docker/Dockerfile").read_text().replace("\\\n", " ").splitlines()
    return [line.split(maxsplit=1) for line in lines if line and not line.startswith("#")]


def build(work: Path) -> Stage:
    roots = {None: work / "context"}
    make_context(roots[None])
    for kind, text in instructions():
        step(f"{kind} {' '.join(text.split())}")
        words = shlex.split(text)
        if kind == "FROM" and words[0] == BASE_IMAGE:
            name = words[2] if words[1:] else "image"
            stage = Stage(roots.setdefault(name, work / name))
            shutil.rmtree(stage.root, ignore_errors=True)
            copy(work / "base", stage.root)
        elif kind == "RUN":
            subprocess.run(stage.command("sh", "-c", text), check=True)
        elif kind == "COPY":
            origin = words.pop(0).removeprefix("--from=") if text.startswith("--") else None
            *sources, target = words
            for source in sources:
                place = stage.path(target + Path(source).name if target[-1] == "/" else target)
                copy(roots[origin] / source.lstrip("/"), place)
        elif kind == "ENV":
            pairs = (word.split("=", 1) for word in words)
            stage.variables |= {k: Template(v).substitute(stage.variables) for k, v in pairs}
        elif kind == "WORKDIR":
            stage.folder = text
            stage.path(text).mkdir(exist_ok=True)
        elif kind == "USER":
            stage.user = text
        elif kind in ("ENTRYPOINT", "CMD", "HEALTHCHECK"):
            stage.commands[kind] = json.loads(text[text.index("[") :])
        elif kind not in ("VOLUME", "EXPOSE"):
            raise SystemExit(f"This script does not know {kind} {text}.")
    return stage


class Server:
    """The image's default command, on loopback, following /pictures."""

    def __init__(self, image: Stage, log: Path) -> None:
        self._image, self._log, self._key = image, log, secrets.token_hex()

    def __enter__(self) -> "Server":
        image = self._image
        hub = {name: value for name, value in os.environ.items() if name.startswith("HF_HUB_")}
        words = [*image.commands["ENTRYPOINT"], *image.commands["CMD"], "--host", "127.0.0.1"]
        command = image.command(*words, "/pictures", **hub, TAGBRIDGE_API_KEY=self._key)
        with self._log.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log)
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def wait_for(self, probe, what: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not ("Serving at" in self._log.read_text() and probe()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"Failed: {what}\n{self._log.read_text()[-3000:]}")
            time.sleep(3)
        step(what)

    def curl(self, path: str, *options: str) -> bytes:
        """The reply's body, or nothing if the request failed."""
        key = f"Authorization: Bearer {self._key}"
        command = ["curl", "-fsS", "--noproxy", "*", "-H", key, SERVER + path, *options]
        return subprocess.run(command, capture_output=True).stdout

    def json(self, path: str, *options: str) -> dict:
        return json.loads(self.curl(path, *options) or "{}")

    def found(self, query: str, *options: str) -> dict[str, dict]:
        reply = self.json(f"/v1/collections/default/search?{query}", *options)
        return {item["id"]: item for item in reply.get("results", [])}


def run_main_job(image: Stage, log: Path, picture: Path, word: str) -> None:
    def run(*words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(image.command(*words), capture_output=True, text=True)

    tagbridge, health = image.commands["ENTRYPOINT"], image.commands["HEALTHCHECK"]
    extras = "import celery, obstore, pgvector, pillow_heif, psycopg, rawpy"
    expect(run("python", "-c", extras).returncode == 0, "the extras load")
    keyless = run(*tagbridge, *image.commands["CMD"])
    expect("TAGBRIDGE_API_KEY" in keyless.stderr, "without a key, it asks for one")

    image.path("/pictures").mkdir(mode=0o755)
    shutil.copyfile(picture, image.path("/pictures") / picture.name)
    collection, file = "/v1/collections/default", f"file=@{picture}"
    with Server(image, log) as server:
        server.wait_for(lambda: server.curl("/readyz"), "it gets the model and is ready")
        expect(run(*health).returncode == 0, "the health check passes")
        server.wait_for(lambda: picture.name in server.found(f"q={word}"), "it imports the folder")
        thumbnail = server.found(f"q={word}")[picture.name]["thumbnail_url"]
        expect(all(map(server.curl, ("/", "/docs", thumbnail))), "it serves pages and pictures")
        expect(server.json("/v1/annotate", "-F", file).get("tags"), "it tags a picture")
        server.curl(f"{collection}/images", "-F", file, "-F", "id=zoo/1")
        expect("zoo/1" in server.found("", "-F", file), "it finds an upload by example")
        correction = json.dumps({"add_tags": ["Shere Khan"]})
        server.curl(f"{collection}/images/zoo/1", "-X", "PATCH", "--json", correction)
        expect(
            b"shere khan" in server.curl(f"{collection}/export?format=csv").lower(), "it exports"
        )
    expect("Traceback" not in log.read_text(), "it stops cleanly")
    expect(run(*health).returncode != 0, "the health check then fails")
    expect("zoo/1" in run(*tagbridge, "search", "khan").stdout, "a command finds the correction")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("work", type=Path, help="a folder with room for 6 GB")
    parser.add_argument("picture", type=Path)
    parser.add_argument("word", help="a word that should find the picture")
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    make_base(work / "base")
    # /cache outlives the image, as its volume does.
    kept = work / "cache"
    if (work / "image/cache").exists() and not kept.exists():
        (work / "image/cache").rename(kept)
    image = build(work)
    if kept.exists():
        kept.replace(image.path("/cache"))
    run_main_job(image, work / "server.log", arguments.picture.resolve(), arguments.word)
    step("passed")


if __name__ == "__main__":
    main()
