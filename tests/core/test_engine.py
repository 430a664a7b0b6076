"""Calls to one store go on side by side, and none holds a lock while a model works."""

import inspect
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
from typing import get_type_hints

import pytest
from pydantic import TypeAdapter

from tests.conftest import contents, inside
from tests.maintenance.stores import notes, python, quick_search
from tests.torture.doors import McpServer
from uasek_vec import MemoryStore, NotFoundError, ProjectContext, pacing
from uasek_vec.engine.operations import Request, operations_of, perform
from uasek_vec.inference.runtime import CompiledModel, Embedder, PairClassifier


@pytest.fixture
def pause_in(monkeypatch):
    """Starts some work on a thread, and returns once it is stuck in a model's method."""
    reached, released, working = threading.Event(), threading.Event(), ThreadPoolExecutor(1)

    def start(kind, method, work):
        real = getattr(kind, method)

        def stuck_once(*arguments):
            if not reached.is_set():
                reached.set()
                assert released.wait(120)
            return real(*arguments)

        monkeypatch.setattr(kind, method, stuck_once)
        outcome = working.submit(work)
        assert reached.wait(120)
        return lambda: (released.set(), outcome.result())[1]

    yield start
    released.set()
    working.shutdown()


SLOW_WORK = {
    "save": (Embedder, "embed_passages", lambda store: store.save("A long log.")),
    "edit": (Embedder, "embed_passages", lambda store: store.edit("n0", content="A long log.")),
    "import": (Embedder, "embed_passages", lambda store: store.save_many(notes(9))),
    "reindex": (Embedder, "embed_passages", lambda store: store.reindex()),
    "judge": (PairClassifier, "logits", lambda store: store.save("Ana left the violin in Oslo.")),
    "search": (Embedder, "embed_query", lambda store: store.search("violin")),
}


@pytest.mark.parametrize("work", SLOW_WORK)
def test_others_read_and_write_while_a_model_works(store, pause_in, work):
    store.save_many(notes(3))
    kind, method, slow = SLOW_WORK[work]
    finish = pause_in(kind, method, lambda: slow(store))
    store.save("The ferry leaves at noon.")
    store.edit("n1", content="The gate code changed.")
    assert contents(quick_search(store, "ferry"))[0] == "The ferry leaves at noon."
    finish()
    assert contents(quick_search(store, "gate code"))[0] == "The gate code changed."
    assert store.care.check().ok


def test_two_edits_of_one_memory_both_stand(store, pause_in):
    store.save_many(notes(1))
    finish = pause_in(Embedder, "embed_passages", lambda: store.edit("n0", content="A kayak."))
    store.edit("n0", tags=["boats"])
    assert (finish().memory.content, store.get("n0").tags) == ("A kayak.", ["boats"])
    assert contents(quick_search(store, "boats")) == ["A kayak."]


def test_the_guard_of_every_test_sees_a_model_in_a_write(store):
    with inside(store) as call, call.db.write(), pytest.raises(AssertionError, match="inside"):
        call.embedder().embed_query("Not here.")


def test_an_export_begun_in_one_thread_ends_in_another(store):
    store.save_many(notes(5))
    exporting = store.export()
    first = next(exporting)
    with ThreadPoolExecutor(1) as other:
        other.submit(store.save, "Saved meanwhile.").result(timeout=120)
        rest = other.submit(list, exporting).result(timeout=120)
    assert [each.id for each in [first, *rest]] == [each["id"] for each in notes(5)]


def test_a_long_text_takes_memory_in_line_with_its_size(root):
    """Models are left out, since what grew was the comparing of passages with passages."""
    code = """if True:
        import pathlib, re, sys, numpy, uasek_vec
        from uasek_vec.inference.runtime import Embedder
        def anything(embedder, texts):
            vectors = numpy.random.default_rng(len(texts)).random((len(texts), 384), "f4")
            return vectors / numpy.linalg.norm(vectors, axis=1, keepdims=True)
        Embedder.embed_passages = anything
        store = uasek_vec.MemoryStore(sys.argv[1])
        store.save_many({"content": f"Worker {n} is on port {n}."} for n in range(8))
        for name in ("first", "second"):
            line = "{} job {} is on port {}, and it has finished without any error.\\n"
            store.save("".join(line.format(name, n, n % 97) for n in range(9_000)))
        assert len(store.search("which port is the first job on?", 10).hits) == 10
        status = pathlib.Path("/proc/self/status")  # getrusage would count the parent's peak.
        print(re.search("VmHWM:.*?([0-9]+)", status.read_text())[1] if status.exists() else 0)"""
    assert int(python(code, root)) < 750_000


def test_a_moved_project_is_an_error_and_is_not_made_again(root, store):
    store.save("Before the move.")
    server = McpServer(root)
    server.call("search", query="move")
    moved = shutil.move(root, root.with_name("moved"))
    with pytest.raises(AssertionError, match="has been moved or deleted"):
        server.call("save", content="After the move.")
    server.close()
    with pytest.raises(NotFoundError, match="has been moved or deleted"):
        store.save("After the move.")
    assert not root.exists()
    with MemoryStore(moved) as there:
        assert [each.content for each in there.export()] == ["Before the move."]


def test_background_work_waits_for_a_quick_call(store, pause_in, monkeypatch):
    monkeypatch.setattr(pacing, "_AGE_OF_BACKGROUND_WORK", 3600)
    monkeypatch.setattr(pacing, "_LONGEST_BACKGROUND_WAIT_SECONDS", 600)
    store.save_many(notes(1))
    finish = pause_in(CompiledModel, "_run", lambda: quick_search(store, "violin"))

    def in_the_background():
        with pacing.paced(background=True):
            pacing.give_way()

    background = threading.Thread(target=in_the_background)
    background.start()
    background.join(0.3)
    assert background.is_alive()
    finish()
    background.join(120)
    assert not background.is_alive()


@pytest.mark.skipif(os.name == "nt", reason="there is no SIGALRM")
def test_an_interrupted_wait_for_the_lock_loses_no_later_save(root, store):
    store.save_many(notes(1))
    code = """if True:
        import signal, sqlite3, sys, threading, uasek_vec
        store = uasek_vec.MemoryStore(sys.argv[1])
        other = sqlite3.connect(store._caller.engine.path, check_same_thread=False)
        other.execute("BEGIN IMMEDIATE")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.alarm(1), threading.Timer(1.5, other.rollback).start()
        try:
            store.forget("n0")
        except KeyboardInterrupt:
            store.save("After the interruption.")"""
    python(code, root)
    assert (store.stats().memories, store.stats().archived) == (2, 0)


def test_a_request_finishes_a_staged_state_before_it_runs_a_model(root, store):
    with ProjectContext(root) as project:
        project.init()
    with inside(store) as call, call.db.write():
        state = call.state_file.path.read_text("utf-8")
        call.state_file.stage(state.replace('"decisions": []', '"decisions": ["We use pnpm."]'))
    assert "We use pnpm." in perform(store, "search", {"query": "pnpm"}, Request("held"))


def test_every_operation_looks_like_a_plain_method_to_a_tool_builder(store):
    for name in operations_of(store):
        method = attrgetter(name)(store)
        assert method.__name__ == name.rpartition(".")[2]
        assert get_type_hints(method).keys() == {*inspect.signature(method).parameters, "return"}
    assert {"query", "tag", "since"} <= TypeAdapter(store.search).json_schema()["properties"].keys()
