"""Imports take over what the first release stored, and withdraw nothing that they never stated."""

import pytest

from archives import Archive, counts
from releases.stored import load_into_postgresql, unpack
from service import changed, running
from tagbridge.services.ingest import content


@pytest.fixture
def upgraded(settings, tmp_path):
    home = unpack("b32c018", tmp_path / "release").home
    if settings.database_url:
        load_into_postgresql(home / "data", settings)
    no_model = str(tmp_path / "no-model")
    with running(changed(settings, data_dir=home / "data", embedding_model=no_model)) as client:
        yield Archive(client, home / "photos")


def test_a_sync_withdraws_only_what_its_source_has_stated_since(upgraded, monkeypatch):
    archive = upgraded
    before = {id: archive.tags(id) for id in archive.images()}
    (archive.folder / "untagged.png").unlink()
    archive.move("Küste", "Coast")
    monkeypatch.delattr(content, "analyse")
    images = archive.run(sync=True)["result"]["images"]
    assert images == counts(moved=1, unchanged=images["unchanged"], updated=images["updated"])
    assert {id: archive.tags(id) for id in before} == before
    assert archive.image("Küste/été 1.jpg")["id"] == "Coast/été 1.jpg"

    archive.send("file,tags\nCoast/été 1.jpg,fresh\n", sync=True)
    assert archive.tags("Coast/été 1.jpg") == sorted([*before["Küste/été 1.jpg"], "fresh"])
    origins = {t["tag"]: t.get("origins") for t in archive.image("Coast/été 1.jpg")["tags"]}
    assert (origins["Küste"], origins["fresh"]) == ([str(archive.folder)], ["catalogue.csv"])

    (archive.folder / "copy.jpg").unlink()
    images = archive.run(sync=True, keywords=False)["result"]["images"]
    assert (images["removed"], "Küste" in archive.tags("Coast/été 1.jpg")) == (1, False)
    assert "untagged.png" in archive.images()
