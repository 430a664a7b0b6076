import json
import random
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

from tests.maintenance.stores import everything, files_holding
from tests.serving.conftest import Api, client_of, serving
from uasek_vec.interfaces.client import operation_table

EVENT = {"records": [{"content": "Job ran.", "store": "episodic"}]}
SCOPE, KEY = "Uasek-Scope", "Idempotency-Key"


def test_missing_wrong_and_revoked_tokens(root, store, url):
    token = store.tokens.add("ann").token
    assert files_holding(root, token[4:]) == []
    with client_of(url, token) as http:
        assert http.post("/v1/stats").status_code == 200
        store.tokens.revoke("ann")
        for given in (f"Bearer {token}", "Bearer wrong", "Bearer", token, "", b"Bearer \xff"):
            for path in ("/v1/stats", "/v1/nothing", "/mcp", "/openapi.json"):
                reply = http.post(path, headers={"Authorization": given})
                assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")
                assert "memory token add" in reply.json()["error"]
        assert http.get("/health").json() == {"ok": True}


def test_a_token_fixes_its_scope_and_its_role(store, api):
    app, ann, scout = api("app"), api("ann", scope="安"), api("scout", role="sub")
    app("save", {"content": "The salary is 70,000."}, headers={SCOPE: "bob"})
    ann("save", {"content": "The salary is 90,000."})
    assert app("list", headers={SCOPE: "%E5%AE%89"}) == ann("list") != app("list")
    ann("list", status=403, headers={SCOPE: "bob"})
    ann("list", {"scope": "bob"}, 400)
    app("list", status=400, headers={SCOPE: ""})
    assert scout("save", {"content": "An idea."}, headers={"Uasek-Role": "main"})["candidate"]
    scout("save_many", EVENT, 403)
    app("save_many", EVENT, 403, {"Uasek-Role": "sub"})
    assert everything(store) == {} and store.scopes().scopes == ["bob", "安"]


def test_nothing_of_the_servers_machine_is_within_reach(root, home, store, api):
    app = api("app")
    store.save("I am allergic to peanuts.", personal=True)
    for name in (name for name, row in operation_table().items() if row["owner"]):
        assert "owner" in app(name, status=403)["error"]
    app("save", {"content": "Mine.", "personal": True}, 403)
    (root / "secret.txt").write_text("Private.")
    task = {"task": "t", "stage": "s", "next": "n", "artifacts": ["secret.txt", "absent.txt"]}
    replies = [app("search", {"query": "peanuts"}), app("tasks.record", task), app("stats")]
    assert replies[0]["hits"] == replies[1]["warnings"] == [] == app("tasks.resume")["differences"]
    assert replies[1]["index"]["checksums"] == {}
    store.care.backup()
    replies += [app("care.purge", {"ids": replies[1]["memory"]["id"]})]
    (root / ".agents/memory/meta").write_text("In the way.")
    replies += [app("reflections.draft", status=503)]
    assert str(root) not in json.dumps(replies) and str(home) not in json.dumps(replies)


def test_a_retried_write_is_applied_once_even_after_a_restart(store):
    def send(operation, arguments, key, status=200):
        return Api(http)(operation, arguments, status, {KEY: key})

    token, replies = store.tokens.add("app").token, []
    for _ in range(2):
        with serving(store) as url, client_of(url, token) as http, ThreadPoolExecutor(4) as pool:
            replies += pool.map(lambda _: send("save", {"content": "Rent is due."}, "a"), range(4))
            replies += [send("reflections.draft", {}, "b") for _ in range(2)]
            assert "another request" in send("save", {"content": "Other."}, "a", 400)["error"]
    saves = {(each["memory"]["id"], each["created"]) for each in replies if "memory" in each}
    assert saves == {(*everything(store), True)}
    assert len({each["reflectionId"] for each in replies if "reflectionId" in each}) == 1
    with serving(store) as url, client_of(url, token) as http:
        purge = {"ids": list(everything(store))}
        assert send("care.purge", purge, "c") == send("care.purge", purge, "c")
        assert "purge" in send("save", {"content": "Rent is due."}, "a", 409)["error"]


def test_one_key_is_not_shared_between_tokens_or_scopes(api):
    app, other = api("app"), api("other")
    for client, scope in ((app, "ann"), (app, "bob"), (other, "ann")):
        record = {"records": [{"content": f"From {id(client)} to {scope}."}]}
        assert client("save_many", record, headers={KEY: "1", SCOPE: scope})["added"] == 1


def test_the_limits_on_size_and_rate(store):
    one, other = (store.tokens.add(name).token for name in ("one", "other"))
    with serving(store, body_bytes=100, rate=3) as url, client_of(url, one) as http:
        for body in (b" " * 101, iter([b" " * 60] * 2)):
            reply = http.post("/v1/list", content=body)
            assert reply.status_code == 413 and "100 bytes" in reply.json()["error"]
        assert http.post("/v1/list").status_code == 200
        reply = http.post("/v1/list")
        assert reply.status_code == 429 and 0 < int(reply.headers["retry-after"]) <= 20
        Api(http)("list", headers={"Authorization": f"Bearer {other}"})


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/save", b"{", 400, "not JSON"),
        ("/v1/save", b"[]", 400, "JSON object"),
        ("/v1/save", b'{"content": "\\ud83d"}', 400, "not JSON"),
        ("/v1/save", b"[" * 5_000, 400, "not JSON"),
        ("/v1/save", b"{}", 400, "`content` is required"),
        ("/v1/save", b'{"content": "x", "importance": 2}', 400, "`importance`"),
        ("/v1/search", b'{"query": "x", "limt": 1}', 400, "`limt`"),
        ("/v1/get", b'{"id": "none"}', 404, "No memory has the id"),
        ("/v1/close", b"{}", 404, "no operation"),
        ("/v2/save", b"{}", 404, "/v1/OPERATION"),
    ],
)
def test_bad_input_gets_a_4xx_that_names_the_cause(api, path, body, status, cause):
    reply = api("app").http.post(path, content=body)
    assert reply.status_code == status and cause in reply.json()["error"]


def test_any_input_gets_the_reply_that_the_document_describes(api):
    http, chance = api("app").http, random.Random(0)
    document = http.get("/openapi.json").json()
    schemas = document["components"]["schemas"]
    odd = [None, True, -1, 2**70, 0.5, "", "a", "\0", "../x", [], ["a"], [[]], {}, {"a": "b"}]
    odd += [[{"content": "Text."}], [{"fields": {"content": 1}}], [{"tags": {}}], "0001-01-01"]
    statuses = set()
    for path, item in document["paths"].items():
        if not path.startswith("/v1/"):
            continue
        given = item["post"]["requestBody"]["content"]["application/json"]["schema"]["$ref"]
        given = schemas[given.rpartition("/")[2]]
        for name in [*given["properties"], "call", "progress"]:
            for value in chance.sample(odd, 7):
                arguments = dict.fromkeys(given.get("required", ()), "a") | {name: value}
                reply = http.post(path, json=arguments)
                statuses.add(reply.status_code)
                assert reply.status_code < 500, (path, arguments)
                if reply.is_success:
                    schema = item["post"]["responses"]["200"]["content"]["application/json"]
                    described = schema["schema"] | {"components": document["components"]}
                    jsonschema.Draft202012Validator(described).validate(reply.json())
    assert {200, 400, 404} <= statuses and "/v1/care.backup" not in document["paths"]


def test_a_date_is_read_in_the_visitors_zone(api):
    app = api("app")
    app("save_many", {"records": [{"content": "Late.", "created_at": "2026-03-10T23:30:00Z"}]})
    for offset, total in (("+02:00", 1), ("-0200", 0)):
        listed = app("list", {"since": "2026-03-11"}, headers={"Uasek-UTC-Offset": offset})
        assert listed["total"] == total
