"""What only a real server shows."""

import http.client
from contextlib import closing

from service import C, changed, serving


def test_head_stray_slashes_and_early_refusals(sqlite_settings, tmp_path):
    settings = changed(sqlite_settings, max_image_bytes=1000)
    with serving(settings, tmp_path / "log", ready=False) as client:
        for path in ("/healthz", "/docs", f"{C}/export"):
            head = client.head(path)
            assert (head.status_code, head.content) == (200, b"")
            assert head.headers["content-type"] == client.get(path).headers["content-type"]

        assert client.put("/v1/collections/zoo/").status_code == 201
        assert client.get("/v1/collections/zoo/images/").json()["total"] == 0
        assert client.put(f"{C}/documents/a/", json={"text": "Tigers"}).json()["id"] == "a/"

        address = client.base_url.host, client.base_url.port
        for wish in ("close", "keep-alive"):
            with closing(http.client.HTTPConnection(*address)) as connection:
                connection.request("POST", "/v1/annotate", bytes(30_000_000), {"Connection": wish})
                assert connection.getresponse().status == 413
