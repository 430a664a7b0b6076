"""`make bench-peers`: recall and speed beside other memory tools, in throwaway environments."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import data, measure, quality, speed
from bench.chart import draw_chart

PEERS = {
    "MemPalace": "mempalace==3.11.0",
    "mcp-memory-service": "mcp-memory-service[sqlite]==12.4.0",
}

_MODEL = "Xenova/all-MiniLM-L6-v2"
_MODEL_FILES = (
    "onnx/model.onnx",
    "config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.txt",
)
_LOADS_EXTENSIONS = "import sqlite3; sqlite3.connect(':memory:').enable_load_extension(True)"


def install(requirement: str, folder: Path) -> Path:
    """Into a new venv, whose Python is returned. One peer needs SQLite extensions."""
    for python in (sys.executable, "/usr/bin/python3"):
        if not subprocess.run([python, "-c", _LOADS_EXTENSIONS], capture_output=True).returncode:
            break
    else:
        raise SystemExit(
            "The peers need a Python whose sqlite3 loads extensions, such as Debian's."
        )
    subprocess.run([python, "-m", "venv", folder], check=True)
    command = [folder / "bin/python", "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*command, requirement, "tokenizers<1"], check=True, stderr=subprocess.DEVNULL)
    return folder / "bin/python"


def make_home(home: Path) -> None:
    """A home folder with the peers' model where each looks for it, so that yours is untouched."""
    from huggingface_hub import hf_hub_download

    for tool in ("chroma", "mcp_memory"):
        folder = home / ".cache" / tool / "onnx_models/all-MiniLM-L6-v2/onnx"
        folder.mkdir(parents=True)
        for name in _MODEL_FILES:
            shutil.copy(hf_hub_download(_MODEL, name), folder / Path(name).name)


def main() -> None:
    measure.download_baseline()
    recalls, speeds = {}, {}
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        data.keep_from_the_users_stores(scratch)
        make_home(scratch / "home")
        environment = {"HOME": str(scratch / "home"), "ORT_DISABLE_TELEMETRY": "1"}
        how = {"uasek-vec": {}, "baseline": {}} | {
            name: {"python": install(requirement, scratch / name), **environment}
            for name, requirement in PEERS.items()
        }
        for task, results in (("recall", recalls), ("speed", speeds)):
            for name, options in how.items():
                results[name] = measure.in_own_process(task, name, scratch / task / name, **options)
                print(name, json.dumps(results[name]), file=sys.stderr)
    quality.print_recall(recalls)
    speed.print_speed(speeds)
    if "--chart" in sys.argv:
        draw_chart(recalls, speeds)


if __name__ == "__main__":
    main()
