import json
import os
import shutil
import signal
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.conftest import engine_of, inside
from tests.maintenance.stores import index_recall, notes
from uasek_vec import InvalidInputError, MemoryStore, ModelError, RefusedError, residence
from uasek_vec.interfaces.client import Client
from uasek_vec.interfaces.resident import link, stores

pytestmark = pytest.mark.skipif(os.name == "nt", reason="they send signals that Windows lacks")

both_transports = pytest.mark.parametrize("transport", ["socket", "port"])


@pytest.fixture
def transport():
    return "socket"


@pytest.fixture
def client(root, store, monkeypatch, transport):
    store.save_many([{"id": "rent", "content": "Rent is due on the first."}, {"content": "Owls."}])
    with tempfile.TemporaryDirectory() as sockets:  # A short path, unlike pytest's.
        monkeypatch.setenv("TMPDIR", sockets)
        monkeypatch.setenv("UASEK_RESIDENT", transport)
        monkeypatch.setattr(link, "_START_SECONDS", 60)
        opened = Client(root)
        yield opened
        opened.close()
        with suppress(OSError, TypeError):
            os.kill(residence.process_id(), signal.SIGKILL)


def search(client, **options):
    hits = client.call("search", query="when is rent due?", **options)["hits"]
    return [(hit["memory"]["id"], round(hit["score"], 3), hit["weak"]) for hit in hits]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_its_end():
    wait_until(lambda: residence.process_id() is None, seconds=30)


@both_transports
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


@both_transports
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


@both_transports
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


def doctor_on_the_resident(store):
    [check] = [each for each in store.care.check().checks if each.name == "resident"]
    assert check.ok
    return check.message


def test_one_serves_every_project_each_with_its_own_settings(client, tmp_path, monkeypatch):
    search(client)
    process = residence.process_id()
    for number in range(6):
        with MemoryStore(tmp_path / str(number)) as store:
            store.save_many([{"id": f"of-{number}", "content": "Rent is due on the first."}])
        other = Client(store.root)
        assert search(other)[0][0] == f"of-{number}" and "store" not in vars(other)
    monkeypatch.setenv("UASEK_MODELS", str(tmp_path / "absent"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(ModelError, match="absent"):
        search(Client(client.root))
    assert search(client)[0][0] == "rent"
    assert residence.process_id() == process


def test_each_client_has_its_own_time_zone(client, store, memory):
    store.save_many([{"content": "Ferry booked.", "created_at": "2026-03-10T00:30:00+13:00"}])
    search(client)
    that_day = ("search", "ferry", "--fast", "--since", "2026-03-10", "--until", "2026-03-10")
    found = {"Pacific/Auckland": 1, "UTC": 0, "UTC-13": 1, "UTC+13": 0}
    assert {zone: len(memory.json(*that_day, env={"TZ": zone})["hits"]) for zone in found} == found


def test_it_judges_an_import_unasked_even_after_a_kill(client, store, memory):
    facts = [{"content": f"Tokens expire after {count} minutes."} for count in (15, 30)]
    memory("import", "-", stdin=json.dumps([*notes(30), *facts]))
    os.kill(residence.process_id(), signal.SIGKILL)
    wait_for_its_end()
    assert store.conflicts.list().unchecked
    client.call("recall", prompt="When is rent due?")
    wait_until(lambda: not store.conflicts.list().unchecked)
    assert [each["content"] for each in facts] in [
        each.sentences for each in store.conflicts.list().conflicts
    ]


@both_transports
def test_a_save_that_a_stopped_one_sits_on_is_applied_once(client, store):
    search(client)
    process = residence.process_id()
    os.kill(process, signal.SIGSTOP)
    saved = client.call("save", content="The gate code changed.")
    store.care.purge(saved["memory"]["id"])
    with suppress(ProcessLookupError):
        os.kill(process, signal.SIGCONT)
    wait_for_its_end()
    assert store.stats().memories == 2
    assert f"process {process} " in doctor_on_the_resident(store)


@both_transports
def test_a_write_whose_client_has_given_up_is_not_applied(client, store, monkeypatch):
    search(client)
    process = residence.process_id()

    def send_and_leave(connection, request):
        connection.sendall(request)
        raise KeyboardInterrupt

    os.kill(process, signal.SIGSTOP)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(link, "_exchange", send_and_leave)
        client.call("save", content="The gate code changed.")
    os.kill(process, signal.SIGCONT)
    search(client)
    os.kill(process, signal.SIGTERM)  # It finishes what it has begun.
    wait_until(lambda: "ended: it was asked to" in residence.log_file().read_text())
    assert store.stats().memories == 2
    assert "rouble" not in doctor_on_the_resident(store)


@both_transports
def test_slow_work_is_not_taken_for_a_stop(client, store, monkeypatch):
    search(client)
    process = residence.process_id()
    monkeypatch.setattr(link, "_CHECK_SECONDS", 0.1)
    with ThreadPoolExecutor(1) as other, inside(store) as call, call.db.write():
        saving = other.submit(client.call, "save", content="The gate code changed.")
        time.sleep(1)
    assert saving.result()["created"] and residence.process_id() == process


def test_a_crash_is_logged_and_the_doctor_shows_it(client, store, memory):
    client.call("save", content="A private remark.")
    process = residence.process_id()
    assert doctor_on_the_resident(store) == f"Running as process {process}."
    os.kill(process, signal.SIGSEGV)
    wait_for_its_end()
    assert f"process {process} crashed" in " ".join(memory("doctor").stdout.split())
    search(client)
    assert f"process {process} crashed" in doctor_on_the_resident(store)
    log = residence.log_file().read_text()
    assert "Segmentation fault" in log and "private remark" not in log


def test_a_trouble_after_a_torn_line_is_still_shown(client, store):
    residence.log_file().write_text('  File "half a traceback')
    residence.note(residence.abrupt_end("7"))
    assert "process 7 crashed" in doctor_on_the_resident(store)


def test_the_log_stays_small(client):
    for number in range(3_000):
        residence.note(f"event {number} {'x' * 100}")
    log = residence.log_file().read_text()
    assert len(log) < 210_000 and "event 2999" in log and log[:2] == "20"


def test_it_builds_a_missing_index_in_the_background(client, store):
    store.save_many(notes(1_100))
    engine_of(store).index.discard()
    client.start_background_work()

    def is_built():
        with inside(store) as call:
            return call.engine.index.can_wait(call) and not call.engine.index.is_behind(call)

    wait_until(is_built)
    assert index_recall(store) > 0.95


@pytest.mark.parametrize("transport", ["port"])
def test_its_port_serves_nobody_who_cannot_read_its_file(client, store, monkeypatch):
    requests, exchange = [], link._exchange
    monkeypatch.setattr(
        link, "_exchange", lambda c, data: requests.append(data) or exchange(c, data)
    )
    search(client)
    port = residence.Port.read()
    assert residence.address().stat().st_mode & 0o077 == 0
    for opening in (b"", b"0" * len(port.knock) + b"\n", b"POST / HTTP/1.1\r\n\r\n"):
        with socket.create_connection((residence.LOOPBACK, port.number), 30) as stranger:
            stranger.sendall(opening + requests[-1])
            with suppress(ConnectionResetError):
                assert stranger.recv(100) == b""
    assert store.get("rent").access_count == 1


@pytest.mark.parametrize("transport", ["port"])
def test_nothing_is_told_to_another_program_on_its_port(client):
    search(client)
    with socket.create_server((residence.LOOPBACK, 0)) as other, ThreadPoolExecutor(1) as thread:
        moved = residence.Port.read()._replace(number=other.getsockname()[1])
        residence.address().write_text(json.dumps(moved))
        saving = thread.submit(client.call, "save", content="A private remark.")
        with other.accept()[0] as connection, connection.makefile("rb") as heard:
            connection.sendall(b"welcome\n")
            assert heard.read() == f"{moved.knock}\n".encode()
        assert saving.result()["created"]


def test_over_a_port_it_lets_go_of_an_idle_projects_files(root, store, monkeypatch):
    def open_files():
        paths = [each.resolve() for each in Path("/proc/self/fd").glob("*")]
        return [each for each in paths if each.is_relative_to(root)]

    if not Path("/proc/self/fd").is_dir():
        pytest.skip("open files cannot be listed here")
    store.save("Rent is due on the first.")
    store.close()
    monkeypatch.setenv("UASEK_RESIDENT", "port")
    monkeypatch.setattr(stores, "_FILES_IDLE_SECONDS", 1)
    monkeypatch.setattr(link, "ask", lambda message: json.loads(json.dumps(message)))
    message = Client(root).call("search", query="rent") | {"zone": [None, 0]}
    with closing(stores.Stores()) as served:
        for _ in range(2):
            assert "Rent is due" in served.answer(message, int) and open_files()
            wait_until(lambda: not open_files())
