import json

import pytest

from uasek_vec.records import split_tags


@pytest.mark.parametrize(
    ("typed", "tags"),
    [
        ("#ops #backup", ["ops", "backup"]),
        ("#ops, #backup; #2fa", ["ops", "backup", "2fa"]),
        ("＃运维\u3000＃备份", ["运维", "备份"]),
        ("#C# #F#", ["C#", "F#"]),
        ("C#, issue #12, #12, #", ["C#", "issue #12", "#12", "#"]),
        ("[wip], ops", ["[wip]", "ops"]),
        ("['#ops', 'backup']", ["ops", "backup"]),
    ],
)
def test_as_typed(typed, tags):
    assert split_tags(typed) == tags


def test_in_a_table(preview):
    read = preview("content,tags\nOne,#ops #backup\nTwo,#ops;C#\n")
    assert [each["tags"] for each in read] == [["ops", "backup"], ["ops", "C#"]]


def test_those_of_a_list_stay_as_they_are_and_can_be_found(store):
    tags = ["#ops #backup", "#db", "Acme, Inc.", "[wip]"]
    memory = store.save("Backups run nightly.", tags=tags).memory
    assert store.get(memory.id).tags == tags
    assert store.edit(memory.id, tags=json.dumps(tags)).changes == []
    for typed in ("#db", "db", ["#ops #backup"]):
        assert store.list(tag=typed).total == 1
