import uuid

import pytest

from databases import DATABASES, installation
from service import running
from shelves import Shelf


@pytest.fixture(scope="package", params=DATABASES)
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    with installation(request.param, folder) as settings, running(settings) as client:
        yield client


@pytest.fixture
def shelf(server):
    """A new, empty collection, whose address is `shelf.url`."""
    shelf = Shelf(server.app.state.context, uuid.uuid4().hex)
    shelf.url = f"/v1/collections/{shelf.name}"
    assert server.put(shelf.url, json={}).status_code == 201
    return shelf
