"""A user's machine: an empty home, the three hosts, this package, and a project under git."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.conftest import BIN, REPOSITORY
from tests.hosts.model import Model, Use
from uasek_vec import Settings

MODULES = REPOSITORY / ".venv" / "hosts" / "node_modules"
HEADLESS = {
    "claude-code": ["claude", "--permission-mode", "acceptEdits", "-p"],
    # Stands for the user's trusting each hook in /hooks, which needs a terminal.
    "codex": ["codex", "exec", "--dangerously-bypass-hook-trust", "-s", "workspace-write"],
    "gemini": ["gemini", "-m", "gemini-2.5-flash", "--approval-mode", "auto_edit", "-p"],
}
_CODEX_SETTINGS = """\
model = "gpt-5.5"
model_provider = "scripted"

[sandbox_workspace_write]
exclude_slash_tmp = true  # Or it leaves an empty /tmp/.git, which makes /tmp a project.

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
"""


class Machine:
    def __init__(self, folder):
        self.home, self.project, self.model = folder / "home", folder / "a project", Model()
        self.scratch = Path(tempfile.mkdtemp())  # A socket's path must be short.
        programs = folder / "bin"
        for each in (programs, self.home / ".codex", self.home / ".gemini", self.project / "src"):
            each.mkdir(parents=True)
        # Without its install script, Claude Code's program stays in its platform's package.
        claude = next(MODULES.glob("@anthropic-ai/claude-code-*/claude"))
        own = [BIN / "memory", BIN / "uasek-vec", Path(shutil.which("node")), claude]
        for program in (*own, MODULES / ".bin/codex", MODULES / ".bin/gemini"):
            (programs / program.name).symlink_to(program)
        self.environment = {
            "HOME": str(self.home),
            "PATH": f"{programs}:/usr/bin:/bin",
            "TMPDIR": str(self.scratch),
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": self.model.url,
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            **dict.fromkeys(("ANTHROPIC_API_KEY", "GEMINI_API_KEY"), "scripted"),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        (self.home / ".codex/config.toml").write_text(_CODEX_SETTINGS.format(url=self.model.url))
        self._write(".gemini/settings.json", security={"auth": {"selectedType": "gemini-api-key"}})
        self._trusted = []
        self.trust(self.project)
        (self.project / "src/ledger.py").write_text("RATE = 3\n")
        self.run("git", "init", "-q")
        self.commit()

    def close(self):
        self.model.shutdown()
        self.model.server_close()
        for lock in self.scratch.glob("uasek-vec-*/*.lock"):
            with suppress(ValueError, ProcessLookupError):
                os.kill(int(lock.read_text()), signal.SIGTERM)
        shutil.rmtree(self.scratch, ignore_errors=True)

    def use_default_models(self):
        """For a plugin, which has no `connect` to tell it where they are."""
        (cache := self.home / ".cache/uasek-vec").mkdir(parents=True)
        (cache / "models").symlink_to(Settings.from_environment().models)

    def trust(self, folder):
        """As the user would, in each host's own dialog."""
        self._trusted.append(str(folder))
        accepted = {each: {"hasTrustDialogAccepted": True} for each in self._trusted}
        self._write(".claude.json", projects=accepted)
        self._write(".gemini/trustedFolders.json", **dict.fromkeys(self._trusted, "TRUST_FOLDER"))
        with (self.home / ".codex/config.toml").open("a") as file:
            file.write(f'\n[projects."{folder}"]\ntrust_level = "trusted"\n')

    def commit(self):
        self.run("git", "add", "-A")
        self.run("git", "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "x")

    def run(self, *command, folder=None, **settings):
        done = subprocess.run(
            list(map(str, command)),
            cwd=folder or self.project,
            env=self.environment | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def memory(self, *arguments):
        """From a shell that has a setting which the hosts lack."""
        models = Settings.from_environment().models
        return json.loads(self.run("memory", *arguments, "--json", UASEK_MODELS=models))

    def ask(self, host, prompt, *steps, folder=None, options=()):
        """One conversation of one turn. Returns each request that the model was sent."""
        self.model.steps, self.model.requests = list(steps), []
        *start, last = HEADLESS[host]
        command = [*start, last, *options] if host == "codex" else [*start, *options, last]
        self.run(*command, prompt, folder=folder)
        return self.model.requests

    def captured(self, tag):
        deadline = time.monotonic() + 30
        while self.memory("capture")["waiting"] and time.monotonic() < deadline:
            time.sleep(0.1)
        return self.memory("list", "--tag", tag)["memories"]

    def our_files(self):
        folders = (self.project / ".agents", self.home / ".local/share/uasek-vec")
        folders += tuple(self.scratch.glob("uasek-vec-*"))
        return [file for folder in folders for file in folder.rglob("*") if file.is_file()]

    def reading(self, host, name):
        if host == "codex":
            return Use("exec_command", {"cmd": f"cat {name}"})
        return Use("Read" if host == "claude-code" else "read_file", self._path(name))

    def writing(self, host, name):
        if host == "codex":
            return Use("apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+x\n*** End Patch\n")
        tool = "Write" if host == "claude-code" else "write_file"
        return Use(tool, self._path(name) | {"content": "x\n"})

    def _path(self, name):
        return {"file_path": str(self.project / name)}

    def _write(self, name, **values):
        present = json.loads((self.home / name).read_text()) if (self.home / name).exists() else {}
        (self.home / name).write_text(json.dumps(present | values))
