"""A broker behind TLS must prove who it is."""

import pytest
from kombu.exceptions import OperationalError

from certificates import self_signed
from servers import Redis
from tagbridge.errors import InvalidInputError
from tagbridge.jobs.broker import celery_app


def connect(url):
    app = celery_app(url)
    for connection in (app.connection_for_read(), app.connection_for_write()):
        with connection:
            connection.ensure_connection(max_retries=0)


def test_the_certificate_and_its_name_are_checked_unless_the_url_says_otherwise(tmp_path):
    certificate, key = self_signed(tmp_path, "localhost")
    redis = Redis(tmp_path, tls=(certificate, key))
    redis.start()
    try:
        named = redis.url.replace("127.0.0.1", "localhost")
        with pytest.raises(OperationalError, match=r"self.signed certificate"):
            connect(named)
        with pytest.raises(OperationalError, match="mismatch"):
            connect(f"{redis.url}?ssl_ca_certs={certificate}")
        connect(f"{named}?ssl_ca_certs={certificate}")
        connect(f"{redis.url}?ssl_cert_reqs=none")
    finally:
        redis.kill()


def test_a_misspelt_option_is_refused():
    with pytest.raises(InvalidInputError, match="ssl_cert_reqs"):
        celery_app("rediss://127.0.0.1:1/0?ssl_cert_reqs=requierd")
