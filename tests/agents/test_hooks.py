import json
import os
import subprocess
import sys

import pytest

from bench import data
from tests.conftest import BIN
from uasek_vec import MemoryStore
from uasek_vec.config import DATABASE_FILE, MEMORY_FOLDER

PORT = "The staging server listens on port 8123."
QUESTION = "Which port does the staging server listen on?"
TRAVEL = "Đà Nẵng → Łódź 🎉"
LEGACY_ENCODING = {"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"}

# The command as it is installed, with a dependency that prints while the model loads.
NOISY_MEMORY = """
import os
from uasek_vec.interfaces.cli import run_memory
from uasek_vec.inference.runtime import CompiledModel
load = CompiledModel.__init__
def load_noisily(*arguments):
    print("noise from Python")
    os.write(1, b"noise from C\\n")
    load(*arguments)
CompiledModel.__init__ = load_noisily
run_memory()
"""


def run_hook(*arguments, stdin=b"{}", env=None, program=(BIN / "memory",), cwd=None):
    done = subprocess.run(
        [*program, *arguments],
        input=stdin if isinstance(stdin, bytes) else json.dumps(stdin, ensure_ascii=False).encode(),
        capture_output=True,
        env={**os.environ, "CLAUDE_PROJECT_DIR": "", **(env or {})},
        cwd=cwd,
        timeout=300,
    )
    assert done.returncode == 0
    assert b"Traceback" not in done.stderr
    return json.loads(done.stdout) if done.stdout else None


def added(output, event):
    assert output["hookSpecificOutput"]["hookEventName"] == event
    text = output["hookSpecificOutput"]["additionalContext"]
    assert len(text.encode("utf-16-le")) // 2 < 10_000
    return text


def test_a_session_starts_with_unfinished_tasks_and_core_memories_within_the_cap(store, root):
    store.save_many(
        {"content": f"Rule {n}: {'that thing ' * 20}", "store": "core"} for n in range(60)
    )
    store.save("Always answer in British English.", store="core", importance=1)
    store.save(PORT)
    store.tasks.record("move-db", "schema copied", "copy the rows")
    store.tasks.record("old-job", "done", "nothing")
    store.tasks.finish("old-job")

    output = run_hook("hook", "session-start", env={"CLAUDE_PROJECT_DIR": str(root)})

    text = added(output, "SessionStart")
    assert all(part in text for part in ("move-db", "copy the rows", "British", "Left out: core"))
    assert "8123" not in text
    assert "old-job" not in text


def test_a_prompt_gets_what_is_relevant_without_it_counting_as_use(store):
    saved = store.save(PORT).memory
    store.save("Priya repairs the boiler.")
    assert store.recall(QUESTION).ids == [saved.id]
    assert store.get(saved.id).access_count == 0


@pytest.mark.parametrize("prompt", ["How do I tune a banjo?", "thanks", "", " \n"])
def test_a_prompt_gets_nothing_when_it_needs_no_note(store, prompt):
    store.save(PORT)
    store.save("Always answer in British English.", store="core")
    assert store.recall(prompt).text == ""


def test_a_task_gets_the_few_notes_that_it_needs_and_small_talk_gets_none(store):
    store.save_many(data.notes()[0].memories)
    rule = store.save("Never edit a migration that has been merged: add a new one.").memory
    offered = store.recall("the users table needs a nickname column, update the migration").ids
    assert rule.id in offered
    assert len(offered) <= 3
    for prompt in ("great, carry on then", "嗯，就这样吧", "perfecto, sigue así"):
        assert store.recall(prompt).text == ""


def test_one_long_table_does_not_fill_an_offer(store):
    rows = (f"| service-{n} | listens on port {8000 + n} in staging |" for n in range(28))
    store.save("\n".join(rows))
    pack = store.recall("Which port does service-7 listen on in staging?")
    assert all(port in pack.text for port in ("8006", "8007", "8008"))
    assert pack.tokens < 400


def test_a_prompt_gets_known_conflicts_but_never_waits_for_the_judge(store):
    store.save_many([{"content": PORT}, {"content": PORT.replace("8123", "9000")}])
    assert "conflict" not in store.recall(QUESTION).text
    store.conflicts.scan()
    assert "Open conflicts" in store.recall(QUESTION).text


def test_the_question_is_found_at_either_end_of_a_paste(store):
    store.save(PORT)
    paste = "DEBUG worker finished a batch of thumbnails\n" * 500
    assert PORT in store.recall(f"{QUESTION}\n{paste}").text
    assert PORT in store.recall(f"{paste}{QUESTION}").text


def test_a_huge_prompt_with_broken_text_stale_flags_and_a_noisy_dependency(store, root):
    store.save(PORT)
    prompt = "\ud83d" + "DEBUG worker finished a batch\n" * 300_000 + QUESTION
    output = run_hook(
        *("hook", "prompt", "--from-another-version", "7"),
        stdin=json.dumps({"prompt": prompt, "cwd": str(root), "new_key": 1}).encode(),
        program=(sys.executable, "-c", NOISY_MEMORY),
    )
    assert PORT in added(output, "UserPromptSubmit")


def test_text_survives_a_legacy_encoding(tmp_path):
    root = tmp_path / "Zoë's notes 記憶"
    with MemoryStore(root) as store:
        store.save(TRAVEL)
    output = run_hook(
        "--root", root, "hook", "prompt", stdin={"prompt": TRAVEL}, env=LEGACY_ENCODING
    )
    assert TRAVEL in added(output, "UserPromptSubmit")


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [
        (["hook", "prompt"], b'{"prompt": "hello"}'),
        (["hook", "session-start"], b""),
        (["hook", "prompt"], b"\xff not JSON"),
        (["hook", "prompt"], b'{"prompt": 7}'),
        (["hook", "prompt"], b"[" * 100_000),
        (["hook", "no-such-event"], b"{}"),
        (["--role", "nobody", "hook"], b"{}"),
    ],
    ids=["no store", "no input", "not JSON", "not text", "too deep", "other event", "no event"],
)
def test_a_hook_with_nothing_to_say_exits_0_and_creates_nothing(root, arguments, stdin):
    assert run_hook("--root", root, *arguments, stdin=stdin) is None
    assert list(root.iterdir()) == []


def test_the_user_hears_of_a_broken_store_once_a_session(root):
    (root / MEMORY_FOLDER).mkdir(parents=True)
    (root / MEMORY_FOLDER / DATABASE_FILE).write_text("not a database " * 100)
    assert DATABASE_FILE in run_hook("--root", root, "hook", "session-start")["systemMessage"]
    assert run_hook("--root", root, "hook", "prompt", stdin={"prompt": QUESTION}) is None


def test_without_models_a_session_still_gets_its_core_memories(store, root, tmp_path):
    store.save("Always answer in British English.", store="core")
    output = run_hook(
        *("--root", root, "memory", "hook", "session-start"),
        env={"UASEK_MODELS": str(tmp_path / "none"), "HF_HUB_OFFLINE": "1"},
        program=(BIN / "uasek-vec",),
    )
    assert "British" in added(output, "SessionStart")
    assert "memory models" in output["systemMessage"]


def test_the_hook_imports_nothing_heavy():
    code = "import sys, uasek_vec.interfaces.cli, uasek_vec.interfaces.hooks; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "typer", "sqlite3"} & set(loaded)
