"""The docs name everything that exists, and nothing that does not."""

import re

import typer

from service import running
from support import ROOT
from tagbridge import cli, errors
from tagbridge.settings import Settings

PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def page(name):
    return (ROOT / "docs" / name).read_text()


def test_every_setting_is_documented_with_its_limit():
    text = page("settings.md")
    real = {f"TAGBRIDGE_{name.upper()}" for name in Settings.model_fields}
    assert set(re.findall(r"^\| `(TAGBRIDGE_\w+)`", text, re.MULTILINE)) == real
    for name, field in Settings.model_fields.items():
        if name.startswith("max_"):
            assert f"`TAGBRIDGE_{name.upper()}` | {field.default:,} |" in text
    for path in PAGES:
        named = set(re.findall(r"TAGBRIDGE_(?!TEST_)[A-Z_]+", path.read_text()))
        assert named <= real, path


def test_every_error_type_is_documented():
    for kind in (errors.TagbridgeError, *errors.TagbridgeError.__subclasses__()):
        assert f"| `{kind.slug}` | {kind.status} |" in page("api.md")


def test_every_route_is_documented(sqlite_settings):
    with running(sqlite_settings) as client:
        paths = client.get("/openapi.json").json()["paths"]
    for path in paths:
        assert f"{path.replace('/v1/collections/{name}', 'C')}`" in page("api.md")


def test_every_command_and_option_is_documented():
    text = page("cli.md")
    for name, command in typer.main.get_command(cli.app).commands.items():
        assert "Example" in command.help, name
        (row,) = re.findall(rf"^\| `tagbridge {name}\b.*", text, re.MULTILINE)
        options = {option for parameter in command.params for option in parameter.opts}
        for option in options - {"--json", "--collection"}:
            assert option in row or not option.startswith("--"), (name, option)


def test_links_lead_somewhere():
    for path in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", path.read_text()):
            assert (path.parent / target).exists(), (path.name, target)
    listed = set(re.findall(r"docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {path.name for path in (ROOT / "docs").glob("*.md")}
