"""What a host waits for: each hook as a whole process, and the MCP handshake."""

import asyncio
import json
import os
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

from bench import data, processes
from uasek_vec import MemoryStore

PROGRAM = str(Path(sys.executable).parent / "uasek-vec")
MEMORIES, TURNS = 1_000, 41
# The same command, with the SDK answering from the first message.
BY_THE_SDK = """
import uasek_vec.interfaces.mcp as server
from uasek_vec.interfaces.cli import run_kit
server.greet = lambda *_: True
run_kit()
"""


def run(scratch: Path) -> None:
    (root := scratch / "project").mkdir()
    processes.call("git", "init", "-q", root)
    with MemoryStore(root) as store:
        store.save_many(data.many_memories(MEMORIES))
        store.conflicts.scan()
    times = defaultdict[str, list[float]](list)
    try:
        for number, prompt in enumerate(data.typed_prompts()[: 2 * TURNS]):
            choice = ("off", "on")[number % 2]
            processes.call(PROGRAM, "memory", "--root", root, "capture", choice)
            for event, milliseconds in _turn(root, number, prompt).items():
                times[f"`hook {event}`, capture {choice}"].append(milliseconds)
    finally:
        processes.stop_resident()
    medians = {name: statistics.median(each) for name, each in sorted(times.items())}
    unit = medians["`hook prompt`, capture off"]
    rows = ([name, round(each), f"{each / unit:.2f}×"] for name, each in medians.items())
    data.print_table(f"Hooks at {MEMORIES:,} memories", ["", "median ms", "ratio"], rows)

    rows = []
    for mode in ("legacy", "auto"):
        ours, sdk = (
            statistics.median(asyncio.run(_handshake(start, root, mode)) for _ in range(9))
            for start in ([PROGRAM], [sys.executable, "-c", BY_THE_SDK])
        )
        name = "`initialize`" if mode == "legacy" else "`server/discover`"
        rows.append([name, round(ours), round(sdk), f"{ours / sdk:.2f}×"])
    data.print_table("MCP handshake and tool list", ["", "ms", "by the SDK, ms", "ratio"], rows)


def _turn(root: Path, number: int, prompt: str) -> dict[str, float]:
    """It edits a file, in a transcript that grows as Claude Code's does."""
    (file := root / f"part{number}.py").write_text("pass\n")
    edit = {"name": "Edit", "input": {"file_path": str(file)}}
    reply = "I changed it as you asked, and the tests pass. The token is read from the environment."
    messages = [
        ("user", prompt),
        ("assistant", [{"type": "tool_use", "id": "edit", **edit}]),
        ("user", [{"type": "tool_result", "tool_use_id": "edit", "content": "line\n" * 5_000}]),
    ]
    with (transcript := root.with_name("transcript.jsonl")).open("a") as opened:
        for role, content in messages:
            print(json.dumps({"type": role, "message": {"content": content}}), file=opened)
    common = {"session_id": "bench", "cwd": str(root), "transcript_path": str(transcript)}
    events = {
        "prompt": {"prompt": prompt},
        "file": {"tool_name": edit["name"], "tool_input": edit["input"]},
        "stop": {"last_assistant_message": reply},
    }

    def timed(event: str) -> float:
        payload = json.dumps(common | events[event])
        time.sleep(0.1)  # An agent is slower than that, and the resident is then idle.
        return processes.median_ms(
            lambda: processes.call(PROGRAM, "memory", "hook", event, stdin=payload), 1
        )

    return {event: timed(event) for event in events}


async def _handshake(start: list[str], root: Path, mode: str) -> float:
    from mcp import Client, StdioServerParameters

    arguments = [*start[1:], "memory", "--root", str(root), "mcp"]
    server = StdioServerParameters(command=start[0], args=arguments, env=dict(os.environ))
    started = time.perf_counter()
    async with Client(server, mode=mode) as client:
        await client.list_tools()
        return 1000 * (time.perf_counter() - started)
