"""Clients that the usual tools generate from the schema, used by the programs in examples/."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from databases import installation
from service import changed, picture, serving
from support import ROOT, require
from tagbridge.api import create_app
from tagbridge.schemas.job_results import RESULTS
from tagbridge.services.background.tasks import tasks

EXAMPLES = ROOT / "examples" / "clients"
KEY = "a-key-for-generated-clients"

# Each line but the first is a mistake that the types must catch.
WRONG_TYPESCRIPT = """import type { components } from "./api.js";
const upload: components["schemas"]["Body_upload_image"] = { file: "a.jpg" };
const patch: components["schemas"]["ImagePatch"] = { add_tag: ["boat"] };
const added: string = ({} as components["schemas"]["ImportResult"]).images.added;
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clients")
    (folder / "a.jpg").write_bytes(picture())
    with (
        installation("sqlite", folder / "data") as settings,
        serving(changed(settings, api_key=KEY), folder / "log") as client,
    ):
        client.arguments = (str(client.base_url), KEY, folder / "a.jpg")
        client.schema_url = f"{client.base_url}/openapi.json"
        yield client


def run(folder, *command, expect=0):
    # The generator formats its output with the ruff beside it.
    path = f"{Path(command[0]).resolve().parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "NO_PROXY": "*"}
    result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert result.returncode == expect, result.stdout + result.stderr
    return result.stdout + result.stderr


def test_a_python_client(server, tmp_path):
    generator = shutil.which("openapi-python-client")
    require(generator, "needs openapi-python-client on the PATH: uv tool install it")
    # The generator's own environment has the libraries that its clients import.
    python = Path(generator).resolve().with_name("python")
    run(
        tmp_path,
        *(generator, "generate", "--url", server.schema_url, "--fail-on-warning"),
        *("--config", EXAMPLES / "python.yaml", "--meta", "none"),
        *("--output-path", "tagbridge_client"),
    )
    paths = server.get("/openapi.json").json()["paths"]
    operations = {each["operationId"] for path in paths.values() for each in path.values()}
    assert {file.stem for file in tmp_path.glob("tagbridge_client/api/*/[!_]*.py")} == operations

    shutil.copy(EXAMPLES / "program.py", tmp_path)
    mypy = (sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent")
    run(tmp_path, *mypy, "--python-executable", python, "program.py")
    assert run(tmp_path, python, "program.py", *server.arguments).splitlines() == [
        "tags: harbour boat",
        "rows matched: 1",
        "found: python/a.jpg",
        "downloads: ffd8 True",
        "terms: sloop",
        "problem: 404",
    ]


def test_a_typescript_client(server, tmp_path):
    node, modules = shutil.which("node"), ROOT / "node_modules"
    require(node and modules.exists(), "needs Node, and the tools that `npm ci` installs")
    (tmp_path / "node_modules").symlink_to(modules)
    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "wrong.ts").write_text(WRONG_TYPESCRIPT)
    for name in ("generate.js", "program.ts"):
        shutil.copy(EXAMPLES / name, tmp_path)
    assert run(tmp_path, node, "generate.js", server.schema_url, "api.d.ts") == ""

    check = (node, modules / "typescript" / "bin" / "tsc", "--strict", "--skipLibCheck")
    check += ("--module", "nodenext", "--target", "es2022", "--types", "node")
    report = run(tmp_path, *check, "program.ts", "wrong.ts", expect=2)
    places = [line.partition(",")[0] for line in report.splitlines() if not line.startswith(" ")]
    assert places == ["wrong.ts(2", "wrong.ts(3", "wrong.ts(4"], report
    assert run(tmp_path, node, "program.js", *server.arguments).splitlines() == [
        "tags: harbour boat",
        "rows matched: 1",
        "found: typescript/a.jpg",
        "terms: ketch",
        "problem: 404",
    ]


def test_every_kind_of_job_has_its_result_in_the_schema(sqlite_settings):
    app = create_app(sqlite_settings)
    assert RESULTS.keys() == tasks(app.state.context).keys()
    choices = app.openapi()["components"]["schemas"]["Job"]["properties"]["result"]["anyOf"]
    named = {each["$ref"].rpartition("/")[2] for each in choices if "$ref" in each}
    assert named == {model.__name__ for model in RESULTS.values()}
    app.state.context.database.close()


@pytest.mark.parametrize("release", sorted(ROOT.glob("tests/releases/*/installation.tar.xz")))
def test_the_results_that_a_release_stored_fit_the_schema(release, tmp_path):
    with tarfile.open(release) as archive:
        (name,) = [name for name in archive.getnames() if name.endswith("data/tagbridge.db")]
        (tmp_path / "db").write_bytes(archive.extractfile(name).read())
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        jobs = database.execute("select kind, result from jobs where status = 'succeeded'")
        jobs = jobs.fetchall()
    assert {"import", "retag", "train"} <= {kind for kind, _ in jobs}
    for kind, result in jobs:
        RESULTS[kind].model_validate(json.loads(result), extra="forbid")
