import os
import re
import subprocess
import sys
from inspect import signature
from pkgutil import resolve_name

import pytest

from tests.conftest import BIN, REPOSITORY
from tools import reference
from tools.reference.markdown import anchor
from uasek_vec import limits
from uasek_vec.interfaces.cli.serving import serve
from uasek_vec.interfaces.client import operation_table

README, DOCS = REPOSITORY / "README.md", REPOSITORY / "docs"
PAGES = [*sorted(DOCS.glob("*.md")), REPOSITORY / "CHANGELOG.md"]
ID = r"\b[0-9a-f]{12}\b"
# What differs from one run to the next: anything left out, an id, a date, a score.
VARYING = {r"(?m:^\.\.\.\n)": r"(?:.*\n)*?", r"\.\.\.": ".*"} | {
    each: each for each in (ID, r"\d{4}-\d\d-\d\d", r"\b[01]\.\d\d\b")
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def as_pattern(shown):
    """Each id is a group."""
    pattern = ""
    for piece in re.split(f"({'|'.join(VARYING)})", shown):
        kind = next((each for each in VARYING if re.fullmatch(each, piece)), None)
        pattern += f"({ID})" if kind == ID else VARYING.get(kind, re.escape(piece))
    return pattern


@pytest.mark.skipif(os.name == "nt", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", [README, DOCS / "tutorial.md"], ids=lambda page: page.name)
def test_the_commands_run_and_print_what_is_shown(page, root):
    """An id in a command stands for the one that was printed in its place."""
    if page == README:
        (root / "CLAUDE.md").write_text("# Releases\n\n- Tag main, then run the publish job.\n")
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")), re.M)
    assert len(steps) > 5
    ids = {}
    for written, shown in steps:
        command = re.sub(ID, lambda found: ids[found[0]], written)
        done = subprocess.run(
            command, shell=True, cwd=root, env=environment, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        if shown:
            printed = re.fullmatch(as_pattern(shown) + r"\n*", done.stdout)
            assert printed, f"{command}\n{done.stdout}"
            for stand_in, real in zip(re.findall(ID, shown), printed.groups(), strict=True):
                assert ids.setdefault(stand_in, real) == real, f"{command}\n{done.stdout}"


@pytest.mark.parametrize(
    "page", [README, DOCS / "memories.md", DOCS / "scopes.md"], ids=lambda page: page.name
)
def test_the_python_example_runs(page, root):
    [example] = blocks(page, "python")
    subprocess.run([sys.executable, "-c", example], cwd=root, check=True)
    assert (root / "path/to/project/.agents/memory").is_dir()


def test_the_reference_is_current():
    pages = reference.generated()
    stale = [path.name for path, text in pages.items() if path.read_text("utf-8") != text]
    assert stale == [], "Run `make schemas`."


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def links(page):
    """Each as a path and an anchor."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page))
    return [((page.parent / (path or page.name)).resolve(), place) for path, place in found]


def test_every_page_is_listed_and_every_link_leads_to_one_place():
    anchors = {
        page: [anchor(each) for each in re.findall(r"(?m)^#+ (.*)", prose_of(page))]
        for page in [README, *PAGES]
    }
    assert set(PAGES) <= {path for path, _ in links(README)}
    assert [
        f"{page.name}: {path.name}#{place}"
        for page in anchors
        for path, place in links(page)
        if not path.exists() or (place and anchors[path].count(place) != 1)
    ] == []


def constants(module, *names):
    return [resolve_name(f"uasek_vec.{module}:{name}") for name in names]


def argument_bounds(operation, argument):
    schema = operation_table()[operation]["arguments"][argument]
    return [schema["minimum"], schema["maximum"]]


def limits_by_row():
    """The numbers of each row of the page. A text is a name in `limits.py`."""
    *_, over_mcp = constants("interfaces.mcp.tools", "_ToolsOwn")[0].model_fields["tokens"].metadata
    most_bytes, larger = constants("interfaces.connect.settings_file", "MOST_BYTES", "_LARGER")
    serving = signature(serve).parameters
    return {
        "A memory's content": ["CONTENT_BYTES"],
        "A title": ["TITLE_CHARACTERS"],
        "An id, a source or a tag": ["LABEL_CHARACTERS"],
        "Tags on a memory": ["TAGS"],
        "A memory's `when`": ["WHEN_CHARACTERS"],
        "A memory's metadata": ["METADATA_KEYS", "METADATA_CHARACTERS"],
        "A reason": ["REASON_CHARACTERS"],
        "A scope's name": ["SCOPE_CHARACTERS"],
        "A query": ["QUERY_CHARACTERS"],
        "A path to filter by": ["PATH_CHARACTERS"],
        "Hits of a search": ["SEARCH_HITS"],
        "A context pack's budget": [*argument_bounds("context", "tokens"), over_mcp.le],
        "A LangGraph value": [limits.CONTENT_BYTES // 2],
        "A line of JSON Lines or a table": ["LINE_BYTES"],
        "A line of a transcript": ["DOCUMENT_BYTES"],
        "Any other JSON file": ["DOCUMENT_BYTES"],
        "A Markdown file": ["LINE_BYTES"],
        "A file that `--sync` follows": ["SYNCED_BYTES"],
        "Lines above a table's header": [
            constants("transfer.tables", "_LINES_ABOVE_HEADER")[0] - 1
        ],
        "The context file": constants("project.exchange", "MOST_BYTES"),
        "Its companion": ["DOCUMENT_BYTES"],
        "Nesting of its JSON": ["JSON_DEPTH"],
        "A host's settings, for `memory connect`": [most_bytes, *larger.values()],
        "Memories in a reflection": argument_bounds("reflections.draft", "limit")[1:],
        "Tokens requested": argument_bounds("reflections.draft", "requested_tokens"),
        "Extra tokens, or a penalty": argument_bounds("reflections.draft", "extra_tokens")[1:],
        "A task's name": constants("governance.long_tasks", "_LONGEST_NAME"),
        "Its stage, or its next action": ["REASON_CHARACTERS"],
        "Its artifacts": constants("governance.long_tasks", "_MOST_ARTIFACTS"),
        "A request": [serving["max_bytes"].default],
        "Requests of a token": [serving["rate"].default],
        "An `Idempotency-Key`": ["LABEL_CHARACTERS"],
        "A write, for its turn": constants("storage.connections", "BUSY_SECONDS"),
        "The server, for a request's body": constants("interfaces.http.gate", "_BODY_SECONDS"),
        "Situations of a `when` that are searched": constants("text.passages", "MOST_SITUATIONS"),
        "Text of a memory that is read for paths": constants("memories.citations", "_LONGEST_READ"),
        "Commits in which a missing file is looked for": constants("git", "_COMMITS"),
        "Missing files that a hit names": constants("memories.citations", "_MOST_MISSING"),
        "Memories that the panel checks for missing files": constants(
            "interfaces.panel.views.lists", "_MOST_CHECKED"
        ),
        "Core memories, vault memories and conflicts in a handoff": constants(
            "project.handoff", "_MOST_MEMORIES", "_LONGEST_MEMORY"
        ),
        "What a hook adds": constants("packs.offering", "_SESSION_TOKENS", "_PROMPT_TOKENS")
        + constants("config", "HOOK_BYTES"),
        "An MCP tool's reply": constants(
            "interfaces.mcp.tools", "REPLY_TOKENS", "REPLY_BYTES", "TEXT_TOKENS"
        ),
        "Active entries of the journal": constants("capture.journal", "KEPT_DAYS", "MOST_ENTRIES"),
    }


def test_the_page_of_limits_has_the_codes_numbers():
    rows = re.findall(r"(?m)^\| (?!what \|)(.*) \| (.*) \|$", prose_of(DOCS / "limits.md"))
    stated = {
        what: [int(each.replace(",", "")) for each in re.findall(r"(?<![\w-])\d+(?:,\d+)*", limit)]
        for what, limit in rows
    }
    expected = limits_by_row()
    assert stated == {
        what: [getattr(limits, each) if isinstance(each, str) else each for each in numbers]
        for what, numbers in expected.items()
    }
    named = {each for numbers in expected.values() for each in numbers}
    assert {name for name in vars(limits) if name.isupper()} <= named
