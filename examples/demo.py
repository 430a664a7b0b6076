"""`make demo`: load the example memories into a temporary store, and use it as a person would."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

STEPS = [
    ["import", "memories.jsonl"],
    ["search", "how long do access tokens last?", "--limit", "2"],
    ["search", "ERR_POOL_7731", "--limit", "1", "--explain"],
    ["search", "数据库什么时候备份？", "--limit", "1"],
    ["search", "¿cómo se revierte un despliegue?", "--limit", "1"],
    ["save", "We switched to yarn", "--tag", "tooling", "--tag", "yarn"],
    ["search", "which package manager?", "--limit", "2"],
]

with tempfile.TemporaryDirectory() as root:
    for step in STEPS:
        print(f"\n$ memory {shlex.join(step)}", flush=True)
        subprocess.run(
            [Path(sys.executable).with_name("memory"), *step],
            cwd=Path(__file__).parent,
            env={
                **os.environ,
                "UASEK_ROOT": root,
                "UASEK_HOME": str(Path(root, "home")),
                "UASEK_SERVER": "",
            },
            check=True,
        )
