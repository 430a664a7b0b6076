import json
import shutil
import socket

import pytest

from tests.conftest import contents, engine_of
from tests.maintenance.servers import HOST, ChromaServer, Gate
from tests.maintenance.stores import index_recall, notes, quick_search
from uasek_vec import InvalidInputError, MemoryStore, Settings
from uasek_vec.config import MEMORY_FOLDER
from uasek_vec.storage import chroma, index

COLLECTIONS = "/api/v2/tenants/default_tenant/databases/default_database/collections"
FIRST = notes(1)[0]["content"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    running = ChromaServer(tmp_path_factory.mktemp("server") / "data")
    running.start()
    yield running
    running.kill()


@pytest.fixture(autouse=True)
def no_pause_between_tries(monkeypatch):
    monkeypatch.setattr(index, "_RETRY_SECONDS", 0)


def opened(root, url, token=None, certificate=None):
    chosen = {"chroma_token": token, "chroma_ca": certificate and str(certificate)}
    return MemoryStore(
        root, settings=Settings.from_environment()._replace(chroma_url=url, **chosen)
    )


def notices_of_a_right_search(store):
    result = quick_search(store, FIRST)
    assert contents(result)[0] == FIRST
    return " ".join(result.notices)


def collection_ids(server):
    return {each["id"] for each in json.loads(server.request("GET", COLLECTIONS)[1])}


def test_one_setting_moves_the_index_there_and_back(filled, store, memory, server):
    before = collection_ids(server)
    found = memory.json("search", FIRST, "--fast", env={"UASEK_CHROMA_URL": server.url})
    assert (found["hits"][0]["passage"], found["notices"]) == (FIRST, [])
    (made,) = collection_ids(server) - before
    assert server.request("GET", f"{COLLECTIONS}/{made}/count") == (200, b"1100")
    assert notices_of_a_right_search(store) == ""


def test_two_stores_and_a_copy_share_a_server(tmp_path, server):
    with opened(tmp_path / "a", server.url) as one, opened(tmp_path / "b", server.url) as other:
        one.save_many(notes(60))
        other.save_many(notes(300)[200:])
        assert not (one.root / MEMORY_FOLDER / "chroma").exists()
        one.close()
        with opened(shutil.copytree(one.root, tmp_path / "c"), server.url) as copy:
            copy.save_many(notes(500)[400:])
            one.care.purge("n1")
            one.care.compact()
            stores = (one, other, copy)
            assert [engine_of(each).index.catch_up(print) for each in stores] == [59, 100, 160]
            assert [index_recall(each) for each in stores] == [1, 1, 1]


def test_it_goes_away_and_comes_back(root, server):
    with opened(root, server.url) as store:
        store.save_many(notes(50))
        collections = collection_ids(server)
        server.kill()
        try:
            assert "cannot be used" in notices_of_a_right_search(store)
            assert "No memory is affected" in store.save_many(notes(250)).warnings[0]
            assert contents(quick_search(store, notes(250)[-1]["content"]))[0].endswith("Cairo.")
            assert [each.name for each in store.care.check().checks if not each.ok] == ["index"]
        finally:
            server.start()
        assert notices_of_a_right_search(store) == ""
        assert collection_ids(server) == collections  # It caught up, and was not rebuilt.
        assert index_recall(store) == 1


def test_it_comes_back_empty(root, server):
    with opened(root, server.url) as store:
        store.save_many(notes(50))
        server.kill()
        shutil.rmtree(server.folder)
        server.start()
        assert "cannot be used" in notices_of_a_right_search(store)
        assert "rebuilt" in notices_of_a_right_search(store)
        assert index_recall(store) == 1


def test_a_server_that_never_answers_holds_up_no_search(filled, monkeypatch):
    monkeypatch.setattr(chroma, "_SERVER_SECONDS", 0.1)
    with socket.create_server((HOST, 0)) as silent:
        url = f"http://{HOST}:{silent.getsockname()[1]}"
        with opened(filled, url) as store:
            assert "timed out" in notices_of_a_right_search(store)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_tls_and_a_token(root, server, tmp_path):
    with Gate(server, "s3cret-token", tmp_path) as gate:
        with opened(root, gate.url, gate.token, gate.certificate) as store:
            assert store.save_many(notes(50)).warnings == []
            assert notices_of_a_right_search(store) == ""
            assert index_recall(store) == 1
        with opened(root, gate.url, "wrong-token", gate.certificate) as store:
            assert "Unauthorized" in notices_of_a_right_search(store)
        with opened(root, gate.url, gate.token) as store:
            assert "CERTIFICATE_VERIFY_FAILED" in notices_of_a_right_search(store)
        gate.shutdown()
    assert not any(b"violin" in body for body in gate.bodies)
    assert b"s3cret" not in (root / MEMORY_FOLDER / "chroma-server.seal").read_bytes()


@pytest.mark.parametrize(
    "address", ["{host}", "ftp://{host}", "http://me:s3cret@{host}", "http://{host}x", "https://"]
)
def test_a_bad_address_is_refused_without_being_repeated(filled, server, address):
    url = address.format(host=server.url.removeprefix("http://"))
    with opened(filled, url) as store, pytest.raises(InvalidInputError) as refusal:
        quick_search(store, FIRST)
    assert "UASEK_CHROMA_URL" in str(refusal.value)
    assert "s3cret" not in str(refusal.value)
