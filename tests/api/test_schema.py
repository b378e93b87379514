import subprocess
import sys
from pathlib import Path

from service import C, picture, serving, upload

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def test_generated_requests_get_only_documented_replies(settings, tmp_path):
    with serving(settings, tmp_path / "log") as client:
        upload(client, picture(), "zoo/tiger.jpg", tags=["tiger"])
        # Most requests should reach a collection that exists, so it is not deleted.
        (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "default"\n')
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run"),
            *(f"{client.base_url}/openapi.json", "--checks", ",".join(CHECKS)),
            *("--phases", "examples,fuzzing", "--max-examples", "15", "--seed", "1"),
            *("--exclude-operation-id", "delete_collection"),
        ]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-6000:] + result.stderr
        assert client.get(C).status_code == 200


def test_every_operation_is_described_and_typed(client):
    schema = client.get("/openapi.json").json()
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            assert operation["description"], (method, path)
            for status, reply in operation["responses"].items():
                typed = all(body["schema"] for body in reply.get("content", {}).values())
                assert typed, (method, path, status)
