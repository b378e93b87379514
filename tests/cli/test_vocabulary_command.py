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
    assert "default words" in run("--block", "gun").stdout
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

    for name, text, cause in [
        ("nf.ttl", "No such thing", "should be Turtle"),
        ("nf.txt", "Not Found", "not look like a list"),
        ("nf.json", '{"message": "Not Found"}', "not a vocabulary in JSON at message"),
        ("cut.json", '{"terms": [', "not a vocabulary in JSON: Invalid JSON"),
    ]:
        (tmp_path / name).write_text(text)
        command = ["vocabulary", str(tmp_path / name)]
        refused = CliRunner().invoke(app, command, env=environment(sqlite_settings))
        assert refused.exit_code and cause in f"{refused.stderr}{refused.exception}"
    assert json.loads(run("--json").stdout) == shown
    assert "removed 1 of the 2 earlier terms: 'stork'" in run(table).stderr
