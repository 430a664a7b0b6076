"""All that a program can rely on, a fact a line, found only by using the product from outside.

A release records what it adds:
`python -m tests.release.surface > tests/release/surfaces/VERSION.txt`.
"""

import importlib
import inspect
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import typing
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from importlib.metadata import distribution
from pathlib import Path
from unittest.mock import patch
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import anyio
from mcp import Client, StdioServerParameters
from packaging.version import Version
from pydantic import BaseModel

import uasek_vec
from tests.serving.conftest import client_of, serving

MEMORY = str(Path(sys.executable).parent / "memory")
MODULES = ("uasek_vec", "uasek_vec.context", "uasek_vec.langgraph")
OLD, NEW = (f"Access tokens expire after {count} minutes." for count in (15, 30))
RECORDS = [{"id": "old", "content": OLD}, {"id": "rent", "content": "Rent is due on the first."}]
# Their keys are the user's own words.
OPEN_MAPS = ("tags", "checksums", "factors", "metadata")


def recorded(before=None):
    """The facts of every release, or of those before a version."""
    files = Path(__file__).with_name("surfaces").glob("*.txt")
    files = [each for each in files if not before or Version(each.stem) < Version(before)]
    return {line for file in files for line in file.read_text("utf-8").splitlines()}


def surface():
    facts = set(python_names()) | set(commands())
    for use in (command_replies, mcp_tools, http_routes, panel_routes):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            root = Path(folder, "project").resolve()
            root.mkdir()
            Path("notes.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
            facts.update(use(root))
    return facts


def python_names():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            yield from described(f"python {module.__name__}.{name}", getattr(module, name))


def described(path, thing):
    yield path
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        yield from arguments(path, thing)
        yield from fields(f"{path}()", typing.get_type_hints(thing).get("return"))
    elif inspect.isclass(thing) and issubclass(thing, BaseModel):
        yield from fields(path, thing, whole=True)
    elif inspect.isclass(thing) and issubclass(thing, Exception):
        yield from (f"{path} is {base.__name__}" for base in thing.__mro__[1:-3])
    elif inspect.isclass(thing):
        yield from arguments(path, thing)
        if hasattr(thing, "__enter__"):
            with thing("nowhere") as opened:
                yield from members(path, opened)
        elif hasattr(thing, "__aenter__"):
            yield from members(path, opened := thing("nowhere"))
            anyio.run(opened.close)


def members(path, holder):
    for name in dir(holder):
        if not name.startswith("_") or name in ("__enter__", "__exit__", "__aenter__", "__aexit__"):
            member = getattr(holder, name)
            is_group = type(member).__module__.startswith("uasek_vec")
            if is_group and name != "memories":
                yield from members(f"{path}.{name}", member)
            elif getattr(member, "__module__", "").startswith("uasek_vec") and name[0] != "_":
                yield from described(f"{path}.{name}", member)
            else:
                yield f"{path}.{name}"


def arguments(path, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        yield f"{path}({each.name})"
        if each.kind != each.KEYWORD_ONLY:
            yield f"{path}({each.name}) at {place}"
        if each.default is not each.empty:
            default = getattr(each.default, "__name__", each.default)
            yield f"{path}({each.name}) defaults to {default}"


def fields(path, hint, whole=False):
    for inner in typing.get_args(hint):
        yield from fields(path, inner)
    if not (inspect.isclass(hint) and issubclass(hint, BaseModel)):
        return
    if not whole and getattr(uasek_vec, hint.__name__, None) is hint:
        yield f"{path} is {hint.__name__}"  # Its fields are listed under that name.
        return
    for name, field in hint.model_fields.items():
        yield f"{path}.{name}"
        yield from fields(f"{path}.{name}", field.annotation)


def run(program, *words):
    """What an installed command prints. It runs in this process, where the models are loaded."""
    output, entry = io.StringIO(), distribution("uasek-vec").entry_points[program]
    with (
        patch.object(sys, "argv", [program, *map(str, words)]),
        redirect_stdout(output),
        redirect_stderr(io.StringIO()),
        suppress(SystemExit),
    ):
        entry.load()()
    return output.getvalue()


def commands(*path):
    if not path:
        yield from (*commands("memory"), *commands("uasek-vec"))
        return
    page, name = run(*path, "--help"), f"command {' '.join(path)}"
    yield name
    for title, body in re.findall(r"^(\S.*):\n((?:  .*\n)+)", page, re.M):
        firsts = re.findall(r"^  ([^\s,]+(?:, [^\s,]+)*)", body, re.M)
        if title == "Options":
            yield from (f"{name} {flag}" for each in firsts for flag in each.split(", "))
        elif title == "Arguments":
            yield from (f"{name} argument {place}" for place in range(len(firsts)))
        elif path != ("uasek-vec", "memory"):
            yield from (fact for each in firsts for fact in commands(*path, each))


def keys(path, value):
    if isinstance(value, list):
        for each in value:
            yield from keys(f"{path}[]", each)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield f"{path}.{key}"
            if key not in OPEN_MAPS:
                yield from keys(f"{path}.{key}", each)


def command_replies(root):
    facts = []

    def ask(command, *words, before=()):
        program, *names = command.split()
        reply = json.loads(run(program, "--root", root, *before, *names, *words, "--json"))
        facts.extend(keys(f"json {command}: ", reply))
        return reply

    ask("uasek-vec init", "--name", "Project")
    ask("memory import", "notes.jsonl", "--dry-run")
    ask("memory import", "notes.jsonl")
    new = ask("memory save", NEW)["memory"]["id"]
    ask("memory search", "when do tokens expire?", "--explain")
    ask("memory context", "tokens")
    ask("memory conflicts")
    ask("memory conflicts --scan")
    ask("memory resolve", "--keep", new, "--over", "old")
    ask("memory conflicts --decided")
    ask("memory resolve --undo", new, "old")
    ask("memory dismiss", "--all")
    ask("memory dismiss --undo")
    ask("memory edit", "rent", "--title", "When rent is due")
    for command in ("show", "history", "forget", "restore"):
        ask(f"memory {command}", "rent")
    for command in ("accept", "reject"):
        proposed = ask("memory save", f"Owls {command} mice.", before=("--role", "sub"))
        ask("memory candidates")
        ask(f"memory {command}", proposed["memory"]["id"])
    draft = ask("memory reflect")["reflectionId"]
    ask("memory reflect --pending")
    ask("memory reflect-commit", draft, "--decision", "approved", "--reason", "Fine.")
    ask("memory progress", "move", "--stage", "Packing", "--next", "Drive")
    ask("memory export", "all.jsonl")
    ask("memory connect", "claude-code")
    backup = ask("memory backup")["path"]
    ask("memory backup --restore", backup)
    for command in ("continue", "list", "stats", "export", "models", "reindex", "doctor"):
        ask(f"memory {command}")
    ask("memory backup --list")
    ask("memory save", "Prefers aisle seats.", before=("--scope", "ann"))
    ask("memory token add", "ann")
    for command in ("scopes", "capture", "token list"):
        ask(f"memory {command}")
    ask("memory token revoke", "ann")
    ask("memory compact")
    ask("memory purge", "rent", "--yes")

    Path("update.json").write_text('{"decisions": ["Use SQLite."]}')
    ask("uasek-vec context update", "--file", "update.json")
    ask("uasek-vec task add", "--title", "Pack", "--agent", "main", "--acceptance", "Packed")
    for command in ("task list", "task ready", "provider list", "context show", "status"):
        ask(f"uasek-vec {command}")
    ask("uasek-vec task update", "--id", "T0001", "--status", "in_progress")
    ask("uasek-vec provider switch", "--provider", "gemini")
    checkpoint = ask("uasek-vec checkpoint create")["id"]
    for command in ("show", "verify"):
        ask(f"uasek-vec checkpoint {command}", "--id", checkpoint)
    ask("uasek-vec checkpoint restore", "--id", checkpoint, "--destination", "restored")
    for command in ("checkpoint list", "context export", "handoff", "doctor"):
        ask(f"uasek-vec {command}")
    ask("uasek-vec context import", "--merge-memories")

    hook = subprocess.run(
        [MEMORY, "--root", root, "hook", "prompt"],
        input=b'{"prompt": "When do access tokens expire?"}',
        capture_output=True,
    )
    return [*facts, *keys("json memory hook: ", json.loads(hook.stdout))]


def mcp_tools(root):
    facts = []

    async def use():
        server = StdioServerParameters(
            command=MEMORY, args=["--root", str(root), "mcp"], env=dict(os.environ)
        )
        async with Client(server) as host:
            for tool in (await host.list_tools()).tools:
                facts.append(f"mcp {tool.name}")
                for name, argument in tool.input_schema["properties"].items():
                    path = f"mcp {tool.name}({name})"
                    facts.append(f"{path} is {argument['type']}")
                    facts.extend(f"{path} may be {each}" for each in argument.get("enum", ()))
                    if name not in tool.input_schema.get("required", ()):
                        facts.append(f"{path} is optional")

            async def ask(tool, **given):
                result = await host.call_tool(f"memory_{tool}", given)
                assert not result.is_error, result
                facts.extend(keys(f"mcp memory_{tool}: ", result.structured_content))
                return result.structured_content

            old, new = [(await ask("save", content=each))["memory"]["id"] for each in (OLD, NEW)]
            await ask("search", query="when do tokens expire?")
            await ask("show", id=old)
            await ask("list")
            await ask("edit", id=new, title="When tokens expire")
            await ask("conflicts")
            await ask("conflicts", both=[old, new])
            await ask("candidates")
            draft = (await ask("reflect"))["reflectionId"]
            await ask("reflect_commit", reflectionId=draft, decision="approved", reason="Fine.")
            await ask("progress", task="move", stage="Packing", next="Drive")
            await ask("progress")
            await ask("forget", id=old, reason="Outdated.", replacedBy=new)

    anyio.run(use)
    return facts


def http_routes(root):
    with (
        uasek_vec.MemoryStore(root) as store,
        serving(store) as url,
        client_of(url, store.tokens.add("ann").token) as http,
    ):
        document = http.get("/openapi.json").json()
    parts = document["components"]

    def properties(path, schema, is_input=False):
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            if name in uasek_vec.__all__ and not path.endswith(": "):
                yield f"{path} is {name}"  # Its fields are listed under that name.
                return
            schema = parts["schemas"][name]
        for name, inner in schema.get("properties", {}).items():
            yield f"{path}.{name}"
            if is_input and name not in schema.get("required", ()):
                yield f"{path}.{name} is optional"
            yield from properties(f"{path}.{name}", inner, is_input)
        for inner in schema.get("anyOf", ()):
            yield from properties(path, inner, is_input)
        if isinstance(schema.get("items"), dict):
            yield from properties(f"{path}[]", schema["items"], is_input)

    facts = [f"http header {name}" for name in parts["parameters"]]
    for route, methods in document["paths"].items():
        facts.extend(f"http {method.upper()} {route}" for method in methods)
        if post := methods.get("post"):
            taken, given = (
                each["content"]["application/json"]["schema"]
                for each in (post["requestBody"], post["responses"]["200"])
            )
            facts.extend(properties(f"http POST {route} takes ", taken, is_input=True))
            facts.extend(properties(f"http POST {route}: ", given))
    return facts


def panel_routes(root):
    facts, opener = [], build_opener(ProxyHandler({}))
    run("memory", "--root", root, "import", "notes.jsonl")
    proposals = [
        json.loads(run("memory", "--root", root, "--role", "sub", "save", text, "--json"))
        for text in ("Owls hunt mice.", "The kayak leaks.")
    ]
    draft = json.loads(run("memory", "--root", root, "reflect", "--json"))["reflectionId"]
    command = [MEMORY, "--root", root, "panel", "--no-open", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as panel:
        try:
            address, token = json.loads(panel.stdout.readline())["url"].split("/?")

            def ask(name, **given):
                request = Request(f"{address}/api/{name}?{token}", json.dumps(given).encode())
                try:
                    reply = json.load(opener.open(request))
                except HTTPError as error:
                    raise AssertionError(f"{name}: {error.read()}") from None
                facts.extend(keys(f"panel POST /api/{name}: ", reply))
                return reply

            for path in ("/", "/static/icon.svg"):
                facts.append(f"panel GET {path} {opener.open(f'{address}{path}?{token}').status}")
            new = ask("save", content=NEW)["memory"]["id"]
            ask("search", query="when do tokens expire?")
            for name in ("pulse", "list", "stats", "conflicts.list", "candidates.list"):
                ask(name)
            ask("conflicts.resolve", keep=new, over="old")
            ask("archived", limit=5, offset=0)
            ask("conflicts.undo", one=new, other="old")
            ask("edit", id="rent", title="When rent is due")
            for name in ("detail", "forget", "restore"):
                ask(name, id="rent")
            for name, proposal in zip(("accept", "reject"), proposals, strict=True):
                ask(f"candidates.{name}", id=proposal["memory"]["id"])
            ask("reflections.pending")
            decision = {"decision": "approved", "approved_tokens": None, "reason": "Fine."}
            ask("reflections.commit", reflection_id=draft, **decision)
        finally:
            panel.kill()
    return facts


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(UASEK_RESIDENT="0", UASEK_HOME=home)
        print(*sorted(surface() - recorded(before=uasek_vec.__version__)), sep="\n")
