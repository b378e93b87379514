import json

from typer.testing import CliRunner

from service import environment
from tagbridge.cli import app


def test_a_vocabulary_is_loaded_edited_and_exported(sqlite_settings, tmp_path):
    def run(*arguments):
        command = ["vocabulary", *map(str, arguments)]
        result = CliRunner().invoke(app, command, env=environment(sqlite_settings))
        assert result.exit_code == 0, result.exception
        return result

    assert "default words" in run().stdout
    table, turtle = tmp_path / "words.csv", tmp_path / "words.ttl"
    table.write_text("tag,parent,notes\ncrane,bird,tall\nheron,bird,\n")
    loaded = run(table, "--strict")
    assert "2 terms" in loaded.stdout and "'notes'" in loaded.stderr
    run("--add", "stork", "--remove", "heron", "--block", "gun")
    shown = json.loads(run("--json").stdout)
    assert [term["tag"] for term in shown["terms"]] == ["crane", "stork"]
    assert (shown["blocked"], shown["strict"]) == (["gun"], True)
    assert "Blocked: gun" in run().stdout

    turtle.write_bytes(run("--format", "skos").stdout_bytes)
    run("--no-strict", "--unblock", "gun", "--remove", "crane")
    run(turtle)
    assert json.loads(run("--json").stdout) == shown
