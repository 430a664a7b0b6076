"""What one scope is told is the same whatever other scopes hold.

Every operation in the table is called in two stores, with arguments drawn from its own schema. In
one, others are busy with the same ids and texts.
"""

import json
import os
import random
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import pytest

from uasek_vec import MemoryStore, ProjectContext, UasekError, places, times
from uasek_vec.engine.engine import Rations
from uasek_vec.interfaces.http.service import served_operations

IDS = ["a1", "a2", "b1"]
TEXTS = ["The salary is 90,000 euros.", "The salary is 70,000 euros.", "Prefers aisle seats."]
MOST_ROUNDS, MOST_TRIES, SUCCESSES = 12, 100, 2


class Arguments:
    """A value is often one that a reply has had under a like name."""

    def __init__(self, seed):
        self.chance, self.seen = random.Random(seed), defaultdict(list)

    def learn(self, reply):
        for name, value in reply.items() if isinstance(reply, dict) else ():
            if isinstance(value, str | int):
                self.seen[name.replace("_", "").lower()].append(value)
            for each in value if isinstance(value, list) else [value]:
                self.learn(each)

    def of(self, schema, definitions, name=""):
        pick = self.chance.choice
        if "$ref" in schema:
            return self.of(definitions[schema["$ref"].rpartition("/")[2]], definitions, name)
        if "anyOf" in schema or "enum" in schema:
            chosen = pick(schema.get("anyOf") or schema["enum"])
            return self.of(chosen, definitions, name) if "anyOf" in schema else chosen
        if (known := self.seen[name.replace("_", "")][-3:]) and self.chance.random() < 0.5:
            return pick(known)
        match schema.get("type"):
            case "object" if "properties" in schema:
                required, fields = schema.get("required", ()), schema["properties"]
                share = pick([0, 1.5 / len(fields), 2.5 / len(fields)]) if fields else 0
                names = [n for n in fields if n in required or self.chance.random() < share]
                return {each: self.of(fields[each], definitions, each) for each in names}
            case "object":
                return {"id": pick(IDS) + pick(["", "x"]), "content": pick(TEXTS)}
            case "array":
                count = schema.get("minItems", 1)
                return [self.of(schema.get("items", {}), definitions) for _ in range(count)]
            case "string":
                return pick(TEXTS if name in ("content", "query", "prompt") else IDS)
            case "integer" | "number":
                return schema.get("minimum", 0) + pick([0, 1, 500])
            case "boolean":
                return pick([False, True])
        return None


class World:
    def __init__(self, root, monkeypatch):
        self.root, self.patch = root, monkeypatch
        self.kept_open = MemoryStore(root)  # Or the size of its log would follow the collector.

    def told(self, scope, role, name, arguments, step):
        """With the same clock and the same chance at the same step."""
        moment = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=step)
        self.patch.setattr(times, "now", lambda: moment)
        self.patch.setattr(os, "urandom", random.Random(f"{scope} {step}").randbytes)
        caller = MemoryStore(self.root, role=role, scope=scope)._caller
        caller.engine.rations = Rations(next_step_at=float("inf"))
        try:
            reply = served_operations(caller)[name].run(caller, (), arguments).model_dump_json()
        except UasekError as error:
            reply = json.dumps({"failed": type(error).__name__, "message": str(error)})
        return json.loads(reply.replace(json.dumps(str(self.root))[1:-1], "ROOT"))

    def fill(self, scope, texts, step):
        records = [{"id": id, "content": text} for id, text in zip(IDS, texts, strict=True)]
        said = {"content": "Never use floats.", "private": True, "metadata": {"conversation": "a1"}}
        records.append({"id": "c1", **said})
        proposed = self.told(scope, "sub", "save", {"content": texts[0]}, step)
        saved = self.told(scope, "main", "save_many", {"records": records}, step)
        return [
            saved,
            proposed,
            *(self.told(scope, "main", "restore", {"id": i}, step) for i in IDS),
        ]


def compare(tmp_path, monkeypatch, observer, seed):
    """Returns how often each operation succeeded."""
    alone, crowded = World(tmp_path / "alone", monkeypatch), World(tmp_path / "crowd", monkeypatch)
    others = [each for each in ("ann", "Ann", None) if each != observer]
    if observer:
        with ProjectContext(crowded.root) as project:
            project.init()
            project.update({"decisions": TEXTS})
    for other in others:
        crowded.fill(other, TEXTS[::-1], 0)
    drawn, succeeded, step = Arguments(seed), Counter(), 0
    operations = served_operations(MemoryStore(alone.root)._caller)
    # The store's owner is told of every scope. A scope is refused those operations.
    operations = {name: each for name, each in operations.items() if observer or not each.owner}
    schemas = {
        name: each.arguments_model().model_json_schema() for name, each in operations.items()
    }

    def rounds():
        """Some succeed only after others have."""
        for number in range(MOST_ROUNDS):
            if number < 2 or not all(succeeded[n] or each.owner for n, each in operations.items()):
                yield from drawn.chance.sample([*operations], len(operations))

    for name in rounds():
        step += 1
        filled = alone.fill(observer, TEXTS, step)
        assert crowded.fill(observer, TEXTS, step) == filled, "already different"
        drawn.learn(filled[1])
        wanted = succeeded[name] + SUCCESSES
        for _ in range(1 if operations[name].owner else MOST_TRIES):
            step += 1
            arguments = drawn.of(schemas[name], schemas[name].get("$defs"))
            role = "sub" if operations[name].who == "anyone" and succeeded[name] % 2 else "main"
            reply = alone.told(observer, role, name, arguments, step)
            if "failed" not in reply and name != "care.purge":
                crowded.told(drawn.chance.choice(others), role, name, arguments, step)
            if "disk_bytes" in reply:  # Some files hold an inode's number.
                reply["disk_bytes"] = pytest.approx(reply["disk_bytes"], abs=100)
            assert crowded.told(observer, role, name, arguments, step) == reply, (name, arguments)
            drawn.learn(reply)
            succeeded[name] += "failed" not in reply
            if succeeded[name] == wanted:
                break
    return {name: succeeded[name] for name, each in operations.items() if not each.owner}


@pytest.mark.parametrize(("observer", "seed"), [("ann", 1), (None, 2)])
def test_a_scope_is_told_the_same_whatever_others_hold(tmp_path, monkeypatch, observer, seed):
    succeeded = compare(tmp_path, monkeypatch, observer, seed)
    assert [name for name, count in succeeded.items() if not count] == []


def test_a_leak_would_be_seen(tmp_path, monkeypatch):
    real = places.digest
    monkeypatch.setattr(places, "digest", lambda name: real(name.lower()))
    with pytest.raises(AssertionError, match="already different"):
        compare(tmp_path, monkeypatch, "ann", 1)
