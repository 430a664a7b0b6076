from datetime import UTC, datetime

import pytest

from tests.transfer.conftest import sample, skipped, texts
from uasek_vec import InvalidInputError
from uasek_vec.transfer.importing import import_path

CLEAN = sample("instructions.md")


def test_bullets_and_sections_carry_their_headings(store, write):
    result = import_path(store, write(CLEAN, "CLAUDE.md"))
    assert texts(store.export()) == [
        "Servers > Staging: Port 8080",
        "Servers > Staging: Reset it with the script\n- never on a Friday",
        "Servers > Production: Port 8080",
        "Release: Tag first, then publish:\n\n1. Bump the version\n2. Push the tag\n\n"
        "```sh\n# not a heading\n- not a bullet\n```",
        "Diseño > Never use: Inline styles",
    ]
    assert skipped(result) == {"@include of another file, which is not followed": 1}
    best = store.search("production port").hits[0].memory
    assert (best.title, best.source) == ("Production: Port 8080", "CLAUDE.md")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", " \r\n"),
        CLEAN.replace("- Port", "• Port").replace("- Reset", "-\xa0Reset"),
        CLEAN.replace("## Release", "Release\n-------"),
    ],
    ids=range(5),
)
def test_markdown_as_people_save_it(store, write, saved):
    import_path(store, write(CLEAN))
    again = import_path(store, write(saved))
    assert (again.added, again.already_there) == (0, 5)


def test_no_heading_is_lost_in_silence(store, write):
    notes = "Two lines\nof prose\n---\n## Empty\n## Full\n- Text\n### Last\n"
    result = import_path(store, write(notes), dry_run=True)
    assert [each["content"][:10] for each in result.preview] == ["Two lines\n", "Full: Text"]
    assert skipped(result) == {"heading or bullet with nothing under it": 2}


def test_front_matter_applies_to_the_whole_file(preview):
    note = "---\ntitle: Garden\ntags: [home, no]\ndate: 2025-05-01T08:00:00Z\n---\n- Mint\n- Sage\n"
    assert [(m["content"], m["tags"], m["created_at"]) for m in preview(note)] == [
        ("Garden: Mint", ["home", "no"], "2025-05-01T08:00:00Z"),
        ("Garden: Sage", ["home", "no"], "2025-05-01T08:00:00Z"),
    ]
    assert preview("---\ndate: {{date}}\n---\n- Mint\n")[0]["content"] == "Mint"
    assert preview("---\nBetween rules\n\n---\n")[0]["content"] == "Between rules"


def test_claude_codes_memory_folder(store, write):
    rule = "Squash when merging.\n\n**Why:** reverts are easier.\n- Even small ones"
    details = "metadata: \n  type: feedback\n  modified: 2026-01-09T10:00:00.000Z"
    write(f'---\nname: merges\ndescription: "How to merge"\n{details}\n---\n\n{rule}\n', "a.md")
    write("---\nname: role\ndescription: Role: data engineer\ntype: user\n---\nKnows SQL\n", "b.md")
    index = write("# Memory\n- [Merges](a.md) — squash\n- Prefers short answers\n", "MEMORY.md")
    result = import_path(store, index.parent)
    merges, inline, role = store.export()
    assert (merges.title, merges.content) == ("How to merge", rule)
    assert merges.tags == ["feedback", "merges"]
    assert merges.created_at == datetime(2026, 1, 9, 10, tzinfo=UTC)
    assert (role.title, role.tags) == ("Role: data engineer", ["user", "role"])
    assert (inline.content, result.skipped) == ("Prefers short answers", 1)


def test_openclaws_workspace(store, write):
    write("# 2026-02-01\n- Watered the plants\n", "memory/2026-02-01.md")
    write("- Watered the plants\n", "memory/2026-02-08.md")
    snapshot = "# Session: 2026-02-10 18:30:00 UTC\n- **Session ID**: 4f\n\n## Summary\nChose oak\n"
    write(snapshot, "memory/2026-02-10-shelves.md")
    write("- Be kind\n", "SOUL.md")
    folder = write("- Lives by the sea\n", "MEMORY.md").parent
    assert import_path(store, folder).skipped == 2
    *events, fact = store.export()
    assert [(each.content, each.source, each.created_at) for each in events] == [
        ("Watered the plants", "memory/2026-02-01.md", datetime(2026, 2, 1).astimezone()),
        ("Watered the plants", "memory/2026-02-08.md", datetime(2026, 2, 8).astimezone()),
        (
            "Summary: Chose oak",
            "memory/2026-02-10-shelves.md",
            datetime(2026, 2, 10, 18, 30, tzinfo=UTC),
        ),
    ]
    assert ({each.store for each in events}, fact.store) == ({"episodic"}, "semantic")
    assert import_path(store, folder).added == 0


def test_a_folder_passes_over_what_is_not_memories(store, write, tmp_path):
    for name in (".git/a.md", "node_modules/a.md", "logo.png"):
        write("- Not wanted\n", name)
    write('{\n  "strict": true, // why\n}\n', "tsconfig.json")
    folder = write('{"name": "app"}', "package.json").parent
    with pytest.raises(InvalidInputError, match="has no Markdown"):
        import_path(store, folder)
    write("- Wanted\n", ".claude/CLAUDE.md")
    write("content,tags\nAlso wanted,a\n", "data/notes.csv")
    (tmp_path / "private.md").write_text("- Private\n")
    (folder / "link.md").symlink_to(tmp_path / "private.md")
    result = import_path(store, folder, dry_run=True)
    assert [each["content"] for each in result.preview] == ["Wanted", "Also wanted"]
    assert (result.formats, result.skipped) == (["markdown", "csv"], 4)


LONG = "The schema is shared with billing, which reads it directly. " * 4


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("In prod,\nnever:\n- Drop", ["In prod, never: Drop"]),
        ("Never:\n<!-- ask first -->\n- Drop", ["Never: Drop"]),
        ("Never use\n- Tabs", ["Never use: Tabs"]),
        ("Avoid the following.\n- Tabs", ["Avoid the following.: Tabs"]),
        ("Tests are quick.\n- Use pytest", ["Tests are quick.", "Use pytest"]),
        ("Tests are quick.\n**Never**\n- Sleep", ["Tests are quick.", "Never: Sleep"]),
        (f"{LONG}Never:\n- Drop", [LONG[:59], f"{LONG[60:]}Never: Drop"]),
        (f"{'and ' * 60}never:\n- Drop\n- Add", [f"{'and ' * 60}never:\n- Drop\n- Add"]),
        (
            "## A\nNever:\n### Git\n- Force\n### SQL\n- Drop\n## B\n- Test",
            ["A > Never > Git: Force", "A > Never > SQL: Drop", "B: Test"],
        ),
        (
            f"## A\n{LONG}Parts:\n### Git\n- Force\n### SQL\n- Drop",
            [f"A: {LONG}Parts:\n### Git\n- Force", "A > SQL: Drop"],
        ),
        (f"# A\n{LONG[:120]}Log:\n## 2026-01-05\n- Ran", [f"A > {LONG[:120]}Log: Ran"]),
        ("- Test with:\n```\nmake\n```\n- Lint", ["Test with:\n```\nmake\n```", "Lint"]),
        ("1. Check:\n  - Logs\n2. Ship", ["1. Check:\n  - Logs\n2. Ship"]),
    ],
)
def test_each_piece_stands_alone(preview, text, pieces):
    assert [each["content"] for each in preview(text, "note.md")] == pieces


def test_no_title_is_a_fence_or_a_tables_row(preview):
    text = "```sh\nmake test\n```\n# 常用命令\n```bash\nnpm test\n```\n# Ports\n| a |\n|---|\n"
    assert [each["title"] for each in preview(text)] == ["make test", "常用命令", "Ports"]
