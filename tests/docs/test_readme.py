import csv
import io
import json
import re
import shutil
import subprocess
import sys
import zipfile

from service import changed, environment, serving
from support import ROOT, dataset, require


def test_the_curl_examples_do_what_they_say(sqlite_settings, tmp_path):
    require(shutil.which("curl"), "needs curl")
    corel = dataset("corel5k")
    with (corel / "labels.csv").open() as labels:
        tigers = [row["image"] for row in csv.DictReader(labels) if "tiger" in row["tags"]]
    for name, source in zip(("tiger.jpg", "another-tiger.jpg"), tigers, strict=False):
        shutil.copy(corel / "images" / source, tmp_path / name)
    (examples,) = re.findall(r"```sh\n(C=.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)

    with serving(changed(sqlite_settings, tagger="siglip"), tmp_path / "log") as client:
        script = 'curl() { command curl -sS --fail-with-body -w "\f" "$@"; }\n' + examples
        script = script.replace("localhost:8000", f"localhost:{client.base_url.port}")
        result = subprocess.run(
            ["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True
        )
    assert result.returncode == 0, result.stdout[-500:] + result.stderr

    *replies, table, _ = result.stdout.split("\f")
    tagged, _, by_word, by_example, _, documents, corrected = map(json.loads, replies)
    assert "tiger" in [tag["tag"] for tag in tagged["tags"]]
    # A match names the picture's closest tag. The model also calls this tiger a cat, which lies
    # one step below "feline" in WordNet, where "tiger" lies two below.
    tag, distance = ("cat", 1) if "cat" in [tag["tag"] for tag in tagged["tags"]] else ("tiger", 2)
    (match,) = by_word["results"][0]["matches"]
    assert (match["query"], match["tag"], match["distance"]) == ("feline", tag, distance)
    assert [result["id"] for result in by_example["results"]] == ["zoo/1"]
    assert [result["id"] for result in documents["results"]] == ["note"]
    assert corrected["rejected_tags"] == ["lion"]
    assert any("Shere Khan" in cell for row in csv.reader(io.StringIO(table)) for cell in row)


def test_the_wheel_is_complete(sqlite_settings, tmp_path):
    require(shutil.which("uv"), "needs uv")
    subprocess.run(["uv", "build", "-q", "--wheel", "-o", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    tops = {path.name for path in (tmp_path / "site").iterdir() if path.suffix != ".dist-info"}
    assert tops == {"tagbridge", "tagbridge_models", "tagbridge_migrations"}
    for root in ("app", "models", "alembic"):
        for path in (ROOT / root).rglob("*"):
            shipped = tmp_path / "site" / path.relative_to(ROOT / root)
            assert "__pycache__" in path.parts or shipped.exists(), path

    variables = {**environment(sqlite_settings), "PYTHONPATH": str(tmp_path / "site")}
    command = [sys.executable, "-m", "tagbridge", "migrate"]
    subprocess.run(command, cwd=tmp_path, env=variables, check=True)
