import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.conftest import BIN, contents
from tests.core.hub import CUT_AFTER, serving
from tests.core.test_resident import wait_until
from uasek_vec import MemoryStore, ModelError, Settings
from uasek_vec.files import sha256_of
from uasek_vec.inference import blueprint
from uasek_vec.inference.manifest import WEIGHTS_FILE, Card, manifest, missing_defaults
from uasek_vec.inference.prepare import prepare
from uasek_vec.interfaces.client import Client
from uasek_vec.interfaces.mcp.server import _run_tool

PREPARED = Path(Settings.from_environment().models)
SMALLEST = manifest()["reranker"]
# What the first release made, with torch. Stored vectors are valid only while these hold.
RELEASED_WEIGHTS = "3a41e84537f31da5f1adbb147ec58fe9bd77135dbc23c98250d1c7bcebb023b3"
RELEASED_FINGERPRINT = "7f8f61e7fa8582ea"


@pytest.fixture
def models(tmp_path):
    yield tmp_path / "models"
    shutil.rmtree(tmp_path / "models", ignore_errors=True)


@pytest.fixture
def hub(models, tmp_path, monkeypatch):
    with serving() as served:
        monkeypatch.setenv("HF_ENDPOINT", served.url)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("UASEK_MODELS", str(models))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield served


def provide(models, *jobs):
    models.mkdir()
    for spec in map(manifest().get, jobs):
        spec.folder(models).symlink_to(spec.folder(PREPARED))


def test_each_default_model_has_its_blueprint():
    assert {blueprint.folder_of(spec) for spec in manifest().values()} == {
        *blueprint.BLUEPRINTS.glob("*/")
    }


def test_the_first_save_fetches_its_own_model_and_the_rest_follow(hub, models, memory, tmp_path):
    hub.held = {"reranker"}
    saved = memory("save", "Tokens expire after 15 minutes.", "--json")
    assert json.loads(saved.stdout)["created"] and "Downloading ibm-granite" in saved.stderr
    assert len(missing_defaults(models)) == 3
    embedder = manifest()["embedder"].folder(models)
    assert sha256_of(embedder / WEIGHTS_FILE) == RELEASED_WEIGHTS
    assert Card.read(embedder).fingerprint == RELEASED_FINGERPRINT

    hub.release.set()
    assert memory.json("save", "Tokens expire after 30 minutes.")["conflicts"]
    wait_until(lambda: not missing_defaults(models) and not any(models.glob(".*.part")))
    assert memory.json("doctor")["ok"]
    assert sorted(hub.asked) == sorted((job, 0) for job in manifest())
    assert sum(each.stat().st_size for each in tmp_path.rglob("*")) < 620_000_000


def test_a_cut_download_goes_on_where_it_stopped(hub, models):
    hub.faults = ["cut", "cut", "missing"]
    with pytest.raises(ModelError, match=r"404 Not Found.*`memory models` to go on"):
        prepare(SMALLEST, models)
    assert not SMALLEST.folder(models).exists()
    reports = []
    prepare(SMALLEST, models, progress=lambda _, *amounts: reports.append(amounts))
    assert [first for _, first in hub.asked] == [0, CUT_AFTER, 2 * CUT_AFTER, 2 * CUT_AFTER]
    assert (reports[0], reports[-2]) == ((10, 91), (91, 91))
    assert [each for each in models.iterdir() if each.is_dir()] == [SMALLEST.folder(models)]


def test_a_mirror_that_knows_no_ranges_will_do(hub, models):
    hub.faults = ["cut", "no ranges"]
    prepare(SMALLEST, models)
    assert SMALLEST.is_in(models)


@pytest.mark.parametrize(("fault", "cause"), [("garbled", "checksum"), ("sign-in", "web page")])
def test_other_bytes_are_refused_and_do_not_spoil_the_next_try(hub, models, fault, cause):
    hub.faults = [fault]
    with pytest.raises(ModelError, match=cause):
        prepare(SMALLEST, models)
    assert not SMALLEST.is_in(models)
    prepare(SMALLEST, models)
    assert hub.asked == [("reranker", 0)] * 2


def test_with_no_network_one_message_names_the_cause_and_the_fix(hub, memory, root):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        unreachable = {"HF_ENDPOINT": f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}"}
        (message,) = memory("save", "Owls.", status=1, env=unreachable).stderr.splitlines()
    assert "refused" in message and "memory models --to" in message and "secret" not in message
    assert list(root.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HF_ENDPOINT", "http://[x"),
        ("HF_ENDPOINT", "a mirror"),
        ("HF_HUB_DOWNLOAD_TIMEOUT", "30s"),
    ],
)
def test_a_bad_setting_is_explained(hub, models, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ModelError, match=re.escape(value)):
        prepare(SMALLEST, models)


def test_a_hook_says_when_the_folder_cannot_be_made(hub, root, memory):
    memory("save", "The port is 8443.", env={"UASEK_MODELS": str(PREPARED)})
    (root / "file").touch()
    told = memory("hook", "session-start", env={"UASEK_MODELS": str(root / "file/models")}).stdout
    assert "Cannot download the models" in told


def test_an_agents_save_does_not_wait_for_the_judge(hub, models, root):
    provide(models, "embedder", "reranker", "multilingual-reranker")
    hub.held = {"judge"}
    with closing(Client(root)) as client:
        for minutes in (15, 30):
            content = {"content": f"Tokens expire after {minutes} minutes."}
            reply = _run_tool(client, "memory_save", content, "host")
    assert not reply["isError"] and "being downloaded" in reply["content"][0]["text"]
    wait_until(lambda: hub.asked == [("judge", 0)])


def test_offline_a_search_does_without_its_reranker_and_says_so(hub, models, root, monkeypatch):
    provide(models, "embedder")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with MemoryStore(root) as store:
        store.save_many(
            [{"content": f"The ferry to {to} leaves at noon."} for to in ("Oban", "Ayr")]
        )
        found = store.search("When does the ferry leave?")
    assert len(contents(found)) == 2 and not hub.asked
    assert any("not reranked" in each and "HF_HUB_OFFLINE" in each for each in found.notices)


def test_a_hook_never_waits_and_later_says_why_the_download_failed(hub, models, root, memory):
    memory("save", "The port is 8443.", env={"UASEK_MODELS": str(PREPARED)})
    hub.held = {"embedder"}
    assert memory("hook", "prompt", stdin='{"prompt": "Which port?"}').stdout == ""
    assert "being downloaded" in memory("hook", "session-start").stdout
    wait_until(lambda: hub.asked)
    hub.faults = ["missing"]
    hub.release.set()
    wait_until(lambda: "404" in memory("hook", "session-start").stdout)
    assert hub.asked == [("embedder", 0)]


def test_the_mcp_handshake_never_waits_but_starts_the_download(hub, root):
    hub.held = {"embedder"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "host", "version": "1"}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    done = subprocess.run(
        [BIN / "memory", "--root", root, "mcp"],
        input=json.dumps(request) + "\n",
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert json.loads(done.stdout)["result"]["serverInfo"]["name"] == "uasek-vec"
    wait_until(lambda: hub.asked == [("embedder", 0)])


def test_the_resident_leaves_downloading_to_the_command(hub, models, memory, tmp_path_factory):
    provide(models, "embedder", "judge", "multilingual-reranker")
    resident = {"UASEK_RESIDENT": "1", "UASEK_RESIDENT_IDLE": "5"}
    resident["TMPDIR"] = str(tmp_path_factory.mktemp("s"))
    offline = resident | {"HF_HUB_OFFLINE": "1"}
    for to in ("Oban", "Ayr"):
        memory("save", f"The ferry to {to} leaves at noon.", env=offline)
    assert any(Path(resident["TMPDIR"]).glob(f"uasek-vec-{os.getuid()}/*.lock"))
    memory("search", "Oban", "--fast", "--limit", "1", env=offline)
    assert sum(
        each["access_count"] for each in map(json.loads, memory("export").stdout.splitlines())
    )
    found = memory("search", "When does the ferry leave?", "--json", env=resident)
    assert json.loads(found.stdout)["notices"] == [] and hub.asked == [("reranker", 0)]
