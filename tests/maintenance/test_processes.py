"""Many processes on one store."""

import json
import subprocess
import sys
from contextlib import closing

import pytest

from tests.conftest import REPOSITORY, contents
from tests.maintenance.stores import everything, python, quick_search
from tests.torture.doors import McpServer, found_ids

# The real command, over and over in one process, so that the models are loaded once.
WRITER = """if True:
    import random, sys
    from tests.torture.worker import sentence
    from uasek_vec.interfaces.cli.commands import memory_app
    root, chance = sys.argv[1], random.Random(sys.argv[2])
    for _ in range(15):
        words = ["--root", root, "save", sentence(chance), "--store", "episodic"]
        memory_app(words, standalone_mode=False)
        sys.stdout.flush()"""
RACER = """if True:
    import sys, uasek_vec
    store = uasek_vec.MemoryStore(sys.argv[1])
    store.search("load the model", fast=True)
    input("ready\\n")
    print(store.save("Tokens expire after 15 minutes.").model_dump_json())"""


def start(code, *arguments):
    return subprocess.Popen(
        [sys.executable, "-c", code, *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        cwd=REPOSITORY,
    )


def test_an_open_server_finds_all_that_four_writers_saved_though_one_was_killed(root, store):
    with closing(McpServer(root)) as server:
        assert found_ids(server.call("search", query="anything")) == []
        victim, *others = [start(WRITER, root, seed) for seed in range(4)]
        printed = [victim.stdout.readline() for _ in range(6)]
        server.call("search", query="while they write")
        victim.kill()
        for writer in (victim, *others):
            with writer:
                printed += writer.stdout
        assert [writer.returncode for writer in others] == [0, 0, 0]
        saved = [line.split()[-1] for line in printed if line.startswith("Saved")]
        stored = everything(store)
        assert len(saved) > 45
        for key in saved:
            assert key in [hit.memory.id for hit in quick_search(store, stored[key]).hits]
        for key in saved[::6]:
            assert key in found_ids(server.call("search", query=stored[key]))
        assert server.call("save", content="No lock was left behind.")["created"]


def test_a_process_that_has_searched_sees_what_another_changed(store, memory):
    old = store.save("The plumber who fixes the heating is Tom.").memory
    assert contents(store.search("who repairs the heating")) == [old.content]
    memory("forget", old.id)
    memory("save", "The boiler engineer is Priya")
    assert contents(store.search("who repairs the heating")) == ["The boiler engineer is Priya"]


def test_eight_racing_saves_make_one_store_and_one_memory(root, store):
    racers = [start(RACER, root) for _ in range(8)]
    assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * 8
    for racer in racers:
        print(file=racer.stdin, flush=True)
    replies = [json.loads(racer.communicate()[0]) for racer in racers]
    assert len({reply["memory"]["id"] for reply in replies}) == 1
    assert sum(reply["created"] for reply in replies) == 1
    assert store.save("Tokens expire after 30 minutes.").created
    assert len(everything(store)) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
@pytest.mark.parametrize("child_uses", ["store", "MemoryStore(sys.argv[1])"])
def test_a_forked_child_neither_hangs_nor_loses_writes(root, store, child_uses):
    code = f"""if True:
        import os, signal, sys
        from uasek_vec import MemoryStore
        store = MemoryStore(sys.argv[1])
        store.save_many([{{"content": "Saved by the parent."}}])
        (child_waits, parent_closed), (parent_waits, child_saved) = os.pipe(), os.pipe()
        if os.fork():
            os.close(child_saved)
            os.read(parent_waits, 1)
            store.close()
            os.write(parent_closed, b"x")
            sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
        signal.alarm(90)
        with {child_uses} as own:
            own.save("The kayak leaks.")
            os.write(child_saved, b"x")
            os.read(child_waits, 1)
            own.save("Mulch the roses in autumn.")
            assert len(own.search("roses", fast=True, judge=False).hits) == 3
        os._exit(0)  # As multiprocessing does."""
    python(code, root)
    assert len(everything(store)) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="it kills process groups")
def test_a_short_torture(filled):
    from tests.torture.run import torture

    kills, writes = torture(filled, processes=4, kills=13, seed=1)
    assert kills.total() == 13
    assert writes > 0
