import json
import re
import socket
import subprocess
import sys

from service import C, changed, cli, picture, running, upload
from tagbridge.settings import Settings

COLOURS = {"ember": (230, 40, 20), "moss": (20, 170, 40)}


def test_help_imports_no_model_code():
    command = [sys.executable, "-X", "importtime", "-m", "tagbridge", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "serve" in result.stdout
    for heavy in ("numpy", "sqlalchemy", "fastapi"):
        assert heavy not in result.stderr
    # The taggers' names come from the registry.
    imported = set(re.findall(r"tagbridge_models(\S*)", result.stderr))
    assert imported == {"", ".taggers", ".taggers.registry"}


def test_tag_reports_a_bad_file_and_goes_on(sqlite_settings, tmp_path):
    good, bad = tmp_path / "[red]\x1b.jpg", tmp_path / "notes.jpg"
    good.write_bytes(picture())
    bad.write_text("not a picture")
    result = cli(sqlite_settings, "tag", bad, good, tmp_path / "gone.jpg", "--limit", 2, expect=1)
    (line,) = result.stdout.splitlines()
    assert line.startswith(f"{tmp_path}/[red]\\x1b.jpg: ") and line.count(",") == 1
    assert [error.split(": ")[1] for error in result.stderr.splitlines()] == [
        str(bad),
        f"{tmp_path}/gone.jpg",
    ]


def test_tag_follows_the_default_collection(sqlite_settings, tmp_path):
    (file := tmp_path / "a.jpg").write_bytes(picture())
    missing = str(tmp_path / "missing")
    for chosen in ({"tagger": "sc-ct"}, {}):
        settings = Settings(data_dir=sqlite_settings.data_dir, embedding_model=missing, **chosen)
        assert json.loads(cli(settings, "tag", file, "--json").stdout)[0]["tagger"] == "sc-ct"


def test_failures_are_one_line(sqlite_settings, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        for arguments, cause in [
            (["serve", "--host", "0.0.0.0"], "TAGBRIDGE_API_KEY"),
            (["serve", "--port", busy.getsockname()[1]], "--port"),
            (["serve", tmp_path / "gone"], "gone"),
            (["train", "--data", tmp_path], "--output"),
            (["train", "--param", "seed"], "KEY=VALUE"),
        ]:
            (line,) = cli(sqlite_settings, *arguments, expect=1).stderr.splitlines()
            assert cause in line


def test_a_bundle_trained_from_a_folder_is_loaded(sqlite_settings, tmp_path):
    (tmp_path / "images").mkdir()
    rows = ["image,category,tags"]
    for word, colour in COLOURS.items():
        for number in range(10):
            (tmp_path / "images" / f"{word}{number}.jpg").write_bytes(
                picture(number, colour=colour)
            )
            rows.append(f"{word}{number}.jpg,{word},{word}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    bundle = tmp_path / "bundle"
    arguments = ["--tagger", "sc-ct", "--data", tmp_path, "--output", bundle, "--json"]
    version = json.loads(cli(sqlite_settings, "train", *arguments).stdout)["version"]

    with running(changed(sqlite_settings, model_dir=bundle)) as client:
        best = upload(client, picture(99, colour=COLOURS["moss"]))["tags"][0]
    assert (best["tag"], best["model"]) == ("moss", f"sc-ct@{version}")


def test_a_running_server_sees_what_the_command_trained(sqlite_settings):
    with running(sqlite_settings) as client:
        for word, colour in COLOURS.items():
            for number in range(10):
                upload(client, picture(number, colour=colour), tags=[word])
        assert "Trained bhmmm" in cli(sqlite_settings, "train", "--tagger", "bhmmm").stdout
        assert client.get(C).json()["tagger"] == "bhmmm"
        assert upload(client, picture(99, colour=COLOURS["ember"]))["tags"][0]["tag"] == "ember"
