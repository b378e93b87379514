"""One registry entry makes a tagger usable everywhere."""

import json
import os
import subprocess
import sys
from pathlib import Path

from support import ROOT


def test_a_tagger_registered_in_one_place_works_in_the_api_and_the_command_line(tmp_path):
    # Choices are read from the registry on import, so the entry needs a fresh interpreter.
    variables = {**os.environ, "PYTHONPATH": str(ROOT / "tests")}
    subprocess.run([sys.executable, __file__, tmp_path], env=variables, check=True)


def register_and_use(folder):
    from tagbridge_models.taggers.registry import TAGGERS, TaggerKind

    TAGGERS["toy"] = TaggerKind("Toy", "toy_tagger", "pixels", trains=True)

    from typer.testing import CliRunner

    from service import C, environment, finished, picture, running, upload
    from tagbridge.cli import app
    from tagbridge.settings import Settings

    settings = Settings(data_dir=folder / "data", tagger="sc-ct")
    (folder / "red.jpg").write_bytes(picture(3, colour=(250, 0, 0)))
    with running(settings) as client:
        upload(client, picture(0, colour=(255, 0, 0)), "a", tags="ruby")
        upload(client, picture(1, colour=(0, 0, 255)), "b", tags="sapphire")
        upload(client, picture(2, colour=(0, 0, 250)), "c")
        assert "toy must be trained first" in client.put(C, json={"tagger": "toy"}).text
        finished(client, client.post(f"{C}/train", json={"tagger": "toy"}).json())
        assert [tag["tag"] for tag in client.get(f"{C}/images/c").json()["tags"]] == ["sapphire"]
        assert "toy" in [model["name"] for model in client.get("/v1/models").json()["items"]]
        schemas = client.get("/openapi.json").json()["components"]["schemas"]
        assert "toy" in schemas["TrainingRequest"]["properties"]["tagger"]["enum"]

    def run(*arguments):
        result = CliRunner(env=environment(settings)).invoke(app, arguments)
        assert result.exit_code == 0, result.exception
        return result.stdout

    assert "Trained toy" in run("train", "--tagger", "toy", "--param", "reach=50")
    [found] = json.loads(run("tag", str(folder / "red.jpg"), "--tagger", "toy", "--json"))
    assert [tag["tag"] for tag in found["tags"]] == ["ruby"]


if __name__ == "__main__":
    register_and_use(Path(sys.argv[1]))
