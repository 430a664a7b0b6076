import json

from tests.transfer.conftest import sample, skipped
from uasek_vec import import_path


def test_chatgpt_gives_what_was_said_on_the_branch_last_seen(store, write):
    write(sample("chatgpt.json"), "conversations-000.json")
    rating = {"id": "f", "conversation_id": "c1", "user_id": "u", "rating": "up", "content": "{}"}
    folder = write(json.dumps([rating]), "message_feedback.json").parent
    result = import_path(store, folder)
    asked, answered = store.export()
    assert asked.content == "User: My starter is flat.\n\nWhy?"
    assert answered.content == "Assistant: Feed it daily, says Ada Rye. 【Tip】 Use rye."
    assert [each.created_at.timestamp() for each in (asked, answered)] == [1760000000, 1760000040.5]
    assert (asked.store, asked.source) == ("episodic", "chatgpt:c1")
    assert asked.metadata == {"chat": "Sourdough"}
    assert skipped(result)["message that was edited or regenerated"] == 1
    assert (result.formats, result.skipped) == (["chatgpt"], 8)
    store.care.purge(asked.id)
    assert import_path(store, folder).added == 0


def test_claude_ai_with_and_without_blocks_and_parents(preview):
    assert [(each["content"], each["source"]) for each in preview(sample("claude-ai.json"))] == [
        ("User: My chain skips.", "claude-ai:c1"),
        ("Assistant: Measure it.\n\nThen swap it.", "claude-ai:c1"),
        ("User: Which tyres?", "claude-ai:c2"),
        ("Assistant: Wide ones.", "claude-ai:c2"),
    ]


def test_one_conversation_alone_and_one_whose_parents_loop(preview):
    chat = json.loads(sample("chatgpt.json"))[0]
    chat["mapping"]["root"]["parent"] = "a2"
    assert len(preview(json.dumps(chat, indent=1))) == 2


def test_a_column_is_advised_only_where_it_can_work(refusal):
    assert "--column" not in refusal('{"turns": [{"said": "Hi"}]}')
    assert "inside 'turns'" in refusal('{"name": "Chat", "turns": [{"said": "Hi"}]}')
    assert "has no `mapping`" in refusal('[{"content": "Hi"}]', format="chatgpt")
