import codecs
import json
import os
import subprocess
import sys
import tomllib
from unittest import mock

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client as Host
from mcp import StdioServerParameters

from tests.agents.test_hooks import PORT, QUESTION
from tests.conftest import BIN, REPOSITORY, snapshot
from uasek_vec import InvalidInputError, MemoryStore, NotFoundError
from uasek_vec.interfaces.connect import checking, configure, entries, jsonc, plugins
from uasek_vec.interfaces.connect.hosts import HOSTS, paths_of
from uasek_vec.interfaces.connected import saved_settings

JSON_FILES = {
    "comments": """\
// Team settings
{
    "theme": "dark", /* keep */
    "mcpServers": {
        // The docs server
        "docs": {"url": "https://example.com//mcp", "note": "Zoë } ]"} // do not remove
    }
}
""",
    "trailing commas": '{\n\t"mcpServers": {\n\t\t"docs": {"command": "d",},\n\t},\n}',
    "one line": '{"theme":"dark","mcpServers":{"docs":{"command":"d"}}}',
    "no servers": '{\n  "theme": "dark" // why\n}\n',
    "only a comment inside": '{\n  "mcpServers": {\n    // none yet\n  }\n}\n',
}
TOML_FILES = {
    "comments": """\
# Team settings
model = "big" # keep

[mcp_servers.docs]
command = 'C:\\docs.exe'

# About the next table
[profiles.fast]
model = "small"
""",
    "no servers": 'model = "big"\n',
    "inline": 'mcp_servers = {docs = {command = "d"}}\n',
    "dotted": 'mcp_servers.docs.command = "d"\nmodel = "big"\n',
    "bare parent": '[mcp_servers]\n# Ours\ndocs = {command = "d"}\n',
}
ENCODINGS = {
    "plain": lambda text: text.encode(),
    "Notepad": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-be"),
}


def write(root, name, data):
    path = root / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


@pytest.fixture(autouse=True)
def own_environment(users_home):
    """`connect` takes the settings that it finds into its own process."""
    with mock.patch.dict(os.environ, PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}"):
        yield


def check_hosts(root):
    return checking.check_hosts(root, root / "no runs")


def hook_commands(root, host):
    hooks = jsonc.read(paths_of(host, root)[1].read_text())["hooks"]
    return {name: each.get("hooks", [each])[0] for name, [each] in hooks.items()}


def actions(reply):
    return {file["action"] for file in reply["files"]}


def servers(root, host):
    data = (root / HOSTS[host].project.servers).read_bytes()
    text = data.decode(json.detect_encoding(data))
    return (tomllib.loads if host == "codex" else jsonc.read)(text)[HOSTS[host].servers]


@pytest.mark.parametrize("host", HOSTS)
def test_a_new_project_is_connected_once_and_left_as_it_was_found(root, host):
    assert actions(configure(root, host, dry_run=True)) == {"created"}
    assert list(root.iterdir()) == []
    configure(root, host, sub=True)
    connected = snapshot(root)
    assert servers(root, host)["uasek-vec"]["command"] == "uasek-vec"
    assert servers(root, host)["uasek-vec-sub"]["args"][-3:] == ["--role", "sub", "mcp"]
    assert b"/" not in b"".join(connected.values())
    assert [result[:2] for result in check_hosts(root)] == [(host, True)]
    assert actions(configure(root, host)) == {"unchanged"}
    configure(root, host, remove=True, dry_run=True)
    assert snapshot(root) == connected
    configure(root, host, remove=True)
    configure(root, host, remove=True)
    assert list(root.iterdir()) == []


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
@pytest.mark.parametrize(
    ("host", "text"),
    [pytest.param("gemini", text, id=f"JSON, {name}") for name, text in JSON_FILES.items()]
    + [pytest.param("codex", text, id=f"TOML, {name}") for name, text in TOML_FILES.items()],
)
def test_everything_else_in_the_file_is_kept(root, host, text, encode):
    path = write(root, HOSTS[host].project.servers, encode(text))
    configure(root, host, sub=True)
    assert {"uasek-vec", "uasek-vec-sub"} <= servers(root, host).keys()
    assert ("docs" in servers(root, host)) == ("docs" in text)
    added = iter(path.read_bytes())
    assert all(byte in added for byte in encode(text))
    assert actions(configure(root, host)) == {"unchanged"}
    configure(root, host, remove=True)
    # tomlkit leaves a space at the end of an inline table.
    assert path.read_bytes() in (encode(text), encode(text.replace('"d"}}\n', '"d"} }\n')))


@pytest.mark.parametrize("text", ["", " \n", "// Nothing yet", "{}", '{"mcpServers": null}'])
def test_a_file_with_nothing_in_it_yet(root, text):
    path = write(root, ".cursor/mcp.json", text)
    configure(root, "cursor")
    assert list(servers(root, "cursor")) == ["uasek-vec"]
    assert ("Nothing yet" in path.read_text()) == ("Nothing yet" in text)


def test_an_entry_is_brought_up_to_date_and_keeps_the_users_own_settings(root):
    path = write(
        root,
        ".codex/config.toml",
        '[mcp_servers."uasek-vec"]\ncommand = "/gone/memory"\ntool_timeout_sec = 9 # mine\n\n'
        '[mcp_servers."uasek-vec".env]\nTZ = "UTC"\n\n'
        "# About the next table\n[tui]\nmouse = true\n",
    )
    assert "/gone/memory" in check_hosts(root)[0][2]
    configure(root, "codex")
    entry = servers(root, "codex")["uasek-vec"]
    assert (entry["tool_timeout_sec"], entry["env"]["TZ"]) == (9, "UTC")
    assert "# mine" in path.read_text()
    assert check_hosts(root)[0][1]
    configure(root, "codex", remove=True)
    assert path.read_text().strip() == "# About the next table\n[tui]\nmouse = true"


def test_the_users_hooks_are_kept_and_ours_are_not_doubled(root):
    theirs = {"type": "command", "command": "other-tool memory hook prompt"}
    stale = {"type": "command", "command": "/old/bin/memory hook prompt", "timeout": 5}
    groups = [{"hooks": [theirs, stale]}, {"hooks": [stale]}]
    path = write(root, ".claude/settings.json", json.dumps({"hooks": {"UserPromptSubmit": groups}}))
    configure(root, "claude-code")
    (group,) = json.loads(path.read_text())["hooks"]["UserPromptSubmit"]
    assert group["hooks"][0] == theirs
    assert group["hooks"][1] == stale | {"command": "uasek-vec memory hook prompt"}
    configure(root, "claude-code", remove=True)
    assert json.loads(path.read_text()) == {"hooks": {"UserPromptSubmit": [{"hooks": [theirs]}]}}


@pytest.mark.parametrize(
    ("data", "told"),
    [
        (b'{\n"hooks": {,}}', "line 2"),
        (b'{"a": 1} {"b": 2}', "Extra data"),
        (b'{"a": 1 /* never closed', "Expecting"),
        (b"[]", "should be a table"),
        (b'{"hooks": {"SessionStart": {}}}', "`hooks.SessionStart` should be a list"),
        (b'{"name": "Zo\xeb"}', "not UTF-8"),
        (b"[" * 50_000, "nested too deeply"),
        (b" " * 2_000_000, "1,000,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_unusable_file_means_that_none_is_changed(root, data, told):
    path = write(root, ".claude/settings.json", data)
    with pytest.raises(InvalidInputError, match=told):
        configure(root, "claude-code")
    assert snapshot(root) == {path: data}
    assert check_hosts(root) == []


def test_a_mistyped_root_is_not_created(tmp_path):
    with pytest.raises(NotFoundError, match="--root"):
        configure(tmp_path / "typo", "cursor")


@pytest.mark.parametrize("host", HOSTS)
def test_settings_are_carried_but_secrets_only_by_name(
    root, host, monkeypatch, tmp_path, users_home
):
    monkeypatch.setenv("UASEK_MODELS", str(tmp_path))
    monkeypatch.setenv("UASEK_CHROMA_URL", "https://me:hunter2@chroma.invalid")
    monkeypatch.setenv("UASEK_CHROMA_TOKEN", "hunter2")
    monkeypatch.setenv("HF_ENDPOINT", "https://me:hunter2@mirror.invalid")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    configure(root, host)
    assert saved_settings(root)["HF_HUB_OFFLINE"] == "1"
    assert saved_settings(root)["UASEK_MODELS"] == str(tmp_path)
    written = b"".join(snapshot(root).values())
    assert b"UASEK_CHROMA_TOKEN" in written
    assert bytes(tmp_path) not in written
    assert b"hunter2" not in written + b"".join(snapshot(users_home).values())


def test_an_earlier_releases_entry_is_checked_and_brought_up_to_date(root, tmp_path, monkeypatch):
    monkeypatch.delenv("UASEK_MODELS")
    env = {"UASEK_MODELS": str(tmp_path), "UASEK_RESIDENT_IDLE": "5", "UASEK_HOME": str(root)}
    env["UASEK_SERVER"] = "https://memory.invalid"
    entry = {"command": str(BIN / "memory"), "args": ["--root", str(root), "mcp"], "env": env}
    write(root, ".gemini/settings.json", json.dumps({"mcpServers": {"uasek-vec": entry}}))
    [(_, is_well, message)] = check_hosts(root)
    assert is_well and "An earlier release" in message
    [(_, is_well, message)] = check_hosts(root := root.rename(root.with_name("moved")))
    assert not is_well and "memory connect gemini" in message

    [warning] = configure(root, "gemini")["warnings"]
    assert "memory.invalid" in warning
    assert list(servers(root, "gemini")["uasek-vec"]["env"]) == [
        "UASEK_RESIDENT_IDLE",
        "UASEK_SERVER",
    ]
    assert saved_settings(root).items() >= {*list(env.items())[:2]}
    assert "UASEK_SERVER" not in saved_settings(root)
    assert "never run" in check_hosts(root)[0][2]


@pytest.mark.parametrize("user", [False, True], ids=["project", "user"])
def test_what_is_written_runs_from_a_subfolder_with_a_bare_environment(tmp_path, user, monkeypatch):
    root = tmp_path / "Zoë's $notes 記憶"
    with MemoryStore(root) as store:
        store.save(PORT)
    (below := root / "src").mkdir()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "no models here"))
    configure(root, "claude-code", user=user)
    own = None if user else root
    entry = jsonc.read(paths_of("claude-code", own)[0].read_text())["mcpServers"]["uasek-vec"]
    bare = {name: os.environ[name] for name in ("HOME", "XDG_DATA_HOME")}
    bare["PATH"] = "" if user else str(BIN)

    async def search():
        server = StdioServerParameters(
            command=entry["command"], args=entry["args"], env=bare, cwd=below
        )
        async with Host(server) as host:
            return await host.call_tool("memory_search", {"query": QUESTION})

    assert PORT in anyio.run(search).content[0].text
    command = hook_commands(own, "claude-code")["UserPromptSubmit"]["command"]
    prompt = json.dumps({"prompt": QUESTION, "cwd": str(below)})
    assert PORT in subprocess.check_output(command, input=prompt, env=bare, shell=True, text=True)


@pytest.mark.parametrize("host", HOSTS)
def test_a_user_connects_every_project_and_no_trust_is_granted(root, host, users_home, home):
    theirs = json.dumps({"projects": {"/a": {"history": ["x" * 2_000_000]}}})
    path = write(users_home, ".claude.json", theirs)
    configure(root, host, user=True)
    assert list(root.iterdir()) == []
    assert [result[:2] for result in check_hosts(root)] == [(host, True)]
    written = b"".join(each.read_bytes() for each in paths_of(host, None))
    assert bytes(BIN / "uasek-vec") in written
    assert not any(word in written for word in (b"trust", b"memory_save", b"required"))
    configure(root, host, user=True, remove=True)
    assert [each for each in snapshot(users_home) if home not in each.parents] == [path]
    assert path.read_text() == theirs


@pytest.mark.parametrize(
    ("host", "setting", "names"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", {".claude.json", "settings.json"}),
        ("codex", "CODEX_HOME", {"config.toml", "hooks.json"}),
        ("gemini", "GEMINI_CLI_HOME", {".gemini/settings.json"}),
    ],
)
def test_a_user_is_connected_where_the_host_has_been_moved(root, tmp_path, host, setting, names):
    os.environ[setting] = str(moved := tmp_path / "moved")
    configure(root, host, user=True)
    assert set(snapshot(moved)) == {moved / name for name in names}


def test_a_server_is_not_set_for_the_user(root, monkeypatch):
    monkeypatch.setenv("UASEK_SERVER", "https://memory.invalid")
    with pytest.raises(InvalidInputError, match="Leave out --user"):
        configure(root, "codex", user=True)


@pytest.mark.parametrize("platform", ["linux", "win32"])
@pytest.mark.parametrize("host", HOSTS)
def test_a_path_with_spaces_is_quoted_for_the_hosts_shell(host, platform):
    program, hook = "C:/Users/Zoë O'Hara/uasek-vec.exe", HOSTS[host].hooks[-1]
    with mock.patch.object(sys, "platform", platform):
        entry = entries.hook_entry(host, program, hook)
    assert entries.our_hook_words(entry) == [program, "memory", "hook", "stop"]
    if host == "claude-code":
        assert entry["command"] == program
    elif platform == "win32":
        assert entry["command"] == "& 'C:/Users/Zoë O''Hara/uasek-vec.exe' memory hook stop"


def test_a_missing_command_is_pointed_out_and_the_local_file_stays_out_of_git(root):
    subprocess.run(["git", "init", "-q", root], check=True)
    with mock.patch.dict(os.environ, PATH=os.defpath):
        [warning] = configure(root, "claude-code")["warnings"]
    assert f"Add {BIN} to PATH" in warning
    untracked = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=root)
    assert untracked.split() == [b".claude/settings.json", b".mcp.json"]


def test_no_committed_hook_blocks_a_prompt_under_the_first_release(root, first_releases_code):
    commands = set()
    for host in HOSTS:
        configure(root, host, scope="ann")
        commands |= {each["command"] for each in hook_commands(root, host).values()}
    code = "import uasek_vec.app.hooks; from uasek_vec.app.cli import run_kit; run_kit()"
    assert len(commands) == 5
    for command in commands:
        words = [sys.executable, "-c", code, *command.split()[1:]]
        subprocess.run(words, input=b'{"prompt": "Hi"}', cwd=first_releases_code, check=True)


def test_the_plugins_are_as_the_hosts_table_has_them():
    generated = plugins.generated()
    assert {name: (REPOSITORY / name).read_text() for name in generated} == generated, (
        "make schemas"
    )


def test_the_command(memory, root):
    assert "+" in memory("connect", "cursor", "--dry-run").stdout
    assert "Created" in memory("connect", "cursor", "--sub-agent").stdout
    reply = memory.json("connect", "cursor", "--sub-agent", "--remove")
    assert reply["files"][0]["action"] == "updated"
    assert list(servers(root, "cursor")) == ["uasek-vec"]


VALUES = st.recursive(
    st.none() | st.integers() | st.text('a/*"\\,}'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/"), inner, max_size=3),
    max_leaves=6,
)


@given(
    st.dictionaries(st.text("ab", min_size=1), VALUES, min_size=1),
    st.sampled_from(["", " ", "\n", " // c\n", "/* c */", "\n/* c */ "]),
    VALUES,
)
def test_json_edits_mean_what_they_should_wherever_the_comments_are(data, gap, value):
    members = (f"{gap}{json.dumps(k)}{gap}:{gap}{json.dumps(v)}{gap}" for k, v in data.items())
    text = "{" + ",".join(members) + "}"
    assert jsonc.read(jsonc.put(text, ("new", 0), value)) == {**data, "new": [value]}
    for key in data:
        assert jsonc.read(jsonc.put(text, (key,), value)) == {**data, key: value}
        assert jsonc.read(jsonc.remove(text, (key,))) == {k: v for k, v in data.items() if k != key}
