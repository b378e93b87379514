import math

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from service import C, eventually, picture, running, upload
from tagbridge.api import create_app


@pytest.mark.parametrize("tagger", ["sc-ct", "bhmmm"])
def test_a_raw_body_and_a_form_get_the_same_tags(client, tagger):
    url = f"/v1/annotate?tagger={tagger}&limit=4"
    found = client.post(url, content=picture()).json()
    assert client.post(url, files={"file": picture()}).json() == found
    assert (found["tagger"], len(found["tags"])) == (tagger, 4)
    assert ("categories" in found) == (tagger == "sc-ct")
    assert "parts" not in found["tags"][0]
    assert client.get(f"{C}/images").json()["total"] == 0

    floor = found["tags"][1]["confidence"]
    kept = client.post(f"{url}&min_confidence={floor}", content=picture()).json()["tags"]
    assert kept == [tag for tag in found["tags"] if tag["confidence"] >= floor]

    for size in ((1, 1), (3, 2000)):
        odd = client.post(f"{url}&explain=true", content=picture(size=size)).json()
        assert all(math.isfinite(part) for tag in odd["tags"] for part in tag["parts"].values())


def test_explain_shows_the_parts_and_the_segments(client):
    found = client.post("/v1/annotate?explain=true", content=picture()).json()
    assert {"frequency", "saliency", "congruity"} <= set(found["tags"][0]["parts"])
    scores = [category["score"] for category in found["categories"]]
    assert scores == sorted(scores, reverse=True)
    assert found["segmentation"].startswith("data:image/jpeg;base64,")


def test_without_weights_only_the_embedding_taggers_refuse(settings, tmp_path):
    with running(settings, tagger="siglip", embedding_model=str(tmp_path)) as client:
        refusal = client.post("/v1/annotate", content=picture())
        assert refusal.status_code == 503
        assert "TAGBRIDGE_EMBEDDING_MODEL" in refusal.json()["detail"]
        assert client.get("/readyz").status_code == 503
        assert client.get("/healthz").status_code == 200
        upload(client, picture(), expect=503)
        assert client.get(f"{C}/images").json()["total"] == 0

        assert client.post("/v1/annotate?tagger=sc-ct", content=picture()).json()["tags"]
        ready = {
            model["name"]: model["ready"] for model in client.get("/v1/models").json()["items"]
        }
        assert ready == {"siglip": False, "learned": False, "sc-ct": True, "bhmmm": True}


def test_a_program_can_mount_the_app(settings):
    service = create_app(settings)
    host = FastAPI()
    host.mount("/pictures", service)
    try:
        with TestClient(host, "http://localhost") as client:
            eventually(lambda: client.get("/pictures/readyz").is_success)
            image = upload(client, picture(), "a", collection=f"/pictures{C}")
            assert image["thumbnail_url"] == f"/pictures{C}/thumbnails/a"
            assert client.get(image["thumbnail_url"]).status_code == 200
    finally:
        service.state.background.stop()
        service.state.context.database.close()
