import os
import shutil
import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

from uasek_vec import InvalidInputError, RefusedError, residence
from uasek_vec.interfaces.client import Client
from uasek_vec.interfaces.resident import link

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows runs everything in-process")


@pytest.fixture
def client(root, store, monkeypatch):
    store.save_many([{"id": "rent", "content": "Rent is due on the first."}, {"content": "Owls."}])
    with tempfile.TemporaryDirectory() as sockets:  # A short path, unlike pytest's.
        monkeypatch.setenv("TMPDIR", sockets)
        monkeypatch.setenv("UASEK_RESIDENT", "1")
        monkeypatch.setattr(link, "_START_SECONDS", 60)
        opened = Client(root)
        yield opened
        opened.close()
        with suppress(OSError, TypeError):
            os.kill(residence.process_id(), signal.SIGKILL)


def search(client, **options):
    hits = client.call("search", query="when is rent due?", **options)["hits"]
    return [(hit["memory"]["id"], round(hit["score"], 3), hit["weak"]) for hit in hits]


def wait_for_its_end():
    for _ in range(600):
        if residence.process_id() is None:
            return
        time.sleep(0.05)
    pytest.fail("the resident is still running")


def test_it_starts_on_demand_is_shared_and_gives_the_same_results(client, memory, monkeypatch):
    through_it = search(client, touch=False)
    process = residence.process_id()
    assert process not in (None, os.getpid())
    assert "store" not in vars(client)
    assert memory.json("search", "owls")["hits"][0]["memory"]["content"] == "Owls."
    assert residence.process_id() == process
    assert residence.address().parent.stat().st_mode & 0o077 == 0

    monkeypatch.setenv("UASEK_RESIDENT", "0")
    assert search(client, touch=False) == through_it


def test_errors_and_the_role_travel_with_each_request(client):
    with pytest.raises(InvalidInputError, match="importance"):
        client.call("save", content="x", importance=7)
    sub = Client(client.root, "sub")
    with pytest.raises(RefusedError):
        sub.call("forget", id="rent")
    assert sub.call("save", content="A guess.")["candidate"]
    assert client.call("save", content="A fact.")["created"]
    assert "store" not in vars(sub)


def test_a_killed_one_is_replaced(client):
    expected, first = search(client, touch=False), residence.process_id()
    os.kill(first, signal.SIGKILL)
    wait_for_its_end()
    assert search(client, touch=False) == expected
    assert residence.process_id() not in (None, first)


def test_a_write_whose_reply_was_lost_is_applied_once(client, store, monkeypatch):
    ask = link.ask

    def lose_the_reply(*arguments):
        ask(*arguments)
        raise link.UnreachableError(was_sent=True)

    monkeypatch.setattr(link, "ask", lose_the_reply)
    assert client.call("save", content="The gate code changed.")["created"]
    search(client)
    assert store.get("rent").access_count == 1
    assert client.call("forget", query="when is rent due?")["archived"][0]["id"] == "rent"
    assert (store.stats().memories, store.stats().archived) == (2, 1)


def test_it_is_not_used_through_a_folder_that_others_can_enter(client):
    residence.address().parent.chmod(0o777)
    assert search(client)[0][0] == "rent"
    assert list(Path(os.environ["TMPDIR"]).rglob("*.sock")) == []


def test_it_ends_when_idle(client, monkeypatch):
    monkeypatch.setenv("UASEK_RESIDENT_IDLE", "1")
    search(client)
    assert "store" not in vars(client)
    wait_for_its_end()


def test_it_ends_with_its_store(client):
    search(client)
    shutil.rmtree(client.root / ".agents")
    wait_for_its_end()
    assert search(client) == []
    assert list(client.root.iterdir()) == []


def test_another_version_does_not_reach_it(client, monkeypatch):
    address = residence.address()
    monkeypatch.setattr("uasek_vec.__version__", "99")
    assert residence.address() != address
