import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from uasek_vec.interfaces.http.gate import Limits
from uasek_vec.interfaces.http.server import Server


@contextmanager
def serving(store, *, body_bytes=1_000_000, rate=100_000, tls=None):
    server = Server(store._caller, "127.0.0.1", 0, Limits(body_bytes, rate), tls)
    thread = threading.Thread(target=server.serve)
    thread.start()
    try:
        yield server.url
    finally:
        server.stop()
        thread.join()


class Api:
    def __init__(self, http):
        self.http = http

    def __call__(self, operation, arguments=None, status=200, headers=None):
        reply = self.http.post(f"/v1/{operation}", json=arguments or {}, headers=headers)
        assert reply.status_code == status, reply.text
        return reply.json()


def client_of(url, token):
    return httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False
    )


@pytest.fixture
def url(store):
    with serving(store) as address:
        yield address


@pytest.fixture
def api(store, url):
    """Gives a client with a new token."""
    with ExitStack() as exits:
        yield lambda name, **options: Api(
            exits.enter_context(client_of(url, store.tokens.add(name, **options).token))
        )


@pytest.fixture
def laptop(tmp_path, store, url, monkeypatch):
    """The root of a project that uses the server."""
    monkeypatch.setenv("UASEK_SERVER", url)
    monkeypatch.setenv("UASEK_TOKEN", store.tokens.add("ann").token)
    (folder := tmp_path / "laptop").mkdir()
    return folder
