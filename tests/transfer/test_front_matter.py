import pytest

from uasek_vec import import_path

TAGS = "tags:\n  - ops\n  - backup\n"


@pytest.mark.parametrize(
    "top",
    [
        f"---\ndescription: Billing: refunds\n{TAGS}---\n",
        f"---\ncreated: {{{{date}}}}\ntitle: {{{{title}}}}\n{TAGS}---\n",
        "---\nauthor: @ann\ntags:\n- ops\n- 'backup'\n---\n",
        "---\ntags:\n\t- ops\n\t- backup\n---\n",
        "---\ntags: #ops #backup\n---\n",
        '---\ntags:\n  - #ops\n  - "#backup"\n---\n',
        "---\ntags: [#ops, #backup]\n---\n",
        "---\ntags:[ops, backup]\n---\n",
        "---\ntags: [ops,\n  backup] # two\nx: a: b\n---\n",
        "---\ntags: ops\ntags: backup\n---\n",
        "---\ntags: [ops]\n---\n\n---\nauthor: ann\nTags: [backup]\n---\n",
        f"---\n{TAGS}---\n---\nAuthor: Ann\nStatus: draft\n---\n",
        f"---\n---\n---\n{TAGS}---\n",
        f"---\n\n{TAGS}\n---\n",
        f"---\n# From the template\ndate created: x\n\n{TAGS}...\n",
        "---\n  tags: [ops, backup]\n---\n",
        f"<!-- generated -->\n---\n{TAGS}---\n",
        f"----\n{TAGS}----\n",
        f"—\n{TAGS}—\n",
        f"{TAGS}---\n",
        f"---\n{TAGS}\n",
        f"---\n{TAGS}\n## Notes.md\n\n---\n",
        f"# Notes.md\n\n---\n{TAGS}---\n",
        '+++\ndraft = true\ntags = ["ops", "backup"]\n+++\n',
        '---\n{"tags": ["ops", "backup"]}\n---\n',
        "---\n标签：ops，backup\n---\n",
    ],
)
def test_it_keeps_its_tags_and_is_no_memory(preview, top):
    read = preview(f"{top}- Mint\n", "note.md")
    assert [(each["content"], each["tags"]) for each in read] == [("Mint", ["ops", "backup"])]


@pytest.mark.parametrize(
    "text",
    [
        "---\nNever on Fridays.\nWhy: nobody is in\n---\n",
        "Intro\n\n---\nWhy: nobody is in\n---\nMore",
        "---\ntags: a\n---\n\n---\nWhy: nobody is in\n---\nMore",
        "---\ntags: a\n\nWhy is it so? Since nobody is in.\n\n---\n",
        "Like this:\n\n```\n---\ntitle: nobody is in\n---\n```\n",
        "title: nobody is in\n\nMore\n",
    ],
)
def test_text_that_looks_a_little_like_it_stays(preview, text):
    assert "nobody is in" in str([each["content"] for each in preview(text, "note.md")])


def test_joined_notes_each_have_their_own(preview):
    notes = f"---\ntitle: Billing: refunds\n{TAGS}---\n# Old\n- Mint\n\n---\ntags: b\n---\n- Sage\n"
    assert [(each["content"], each["tags"]) for each in preview(notes)] == [
        ("Billing: refunds > Old: Mint", ["ops", "backup"]),
        ("Sage", ["b"]),
    ]


def test_what_cannot_be_read_is_named_by_its_line(store, write):
    note = "---\ntitle: Herbs\nstray words\ntags:\n  - ops\n  - {{topic}}\n---\n- Mint\n"
    result = import_path(store, write(note, "note.md"), dry_run=True)
    assert result.preview[0]["tags"] == ["ops"]
    assert ["line 3 " in result.warnings[0], "line 4:" in result.warnings[1]] == [True, True]
