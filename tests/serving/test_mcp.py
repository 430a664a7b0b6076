"""The SDK's client over Streamable HTTP."""

import json
from contextlib import asynccontextmanager

import pytest
from mcp import Client as Host
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client

from tests.agents.test_mcp import Agent

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@asynccontextmanager
async def connected(url, token, mode="auto"):
    async with (
        create_mcp_http_client({"Authorization": f"Bearer {token}"}) as http,
        Host(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as host,
    ):
        yield Agent(host)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_each_token_has_the_tools_in_its_own_scope_and_role(store, url, mode):
    tokens = [store.tokens.add(name, scope=name).token for name in ("ann", "bob")]
    scout = store.tokens.add("scout", scope="ann", role="sub").token
    async with connected(url, tokens[0], mode) as ann, connected(url, tokens[1], mode) as bob:
        metadata = {"trip": "rome", "passage": 1}
        saved = await ann("save", title="Seats", content="Prefers aisle seats.", metadata=metadata)
        assert saved["memory"]["metadata"] == metadata
        assert await ann.finds("where to sit?", where={"trip": "rome"}) == ["Prefers aisle seats."]
        assert await ann.finds("where to sit?", where='{"trip": "oslo"}') == []
        assert await bob.finds("where to sit?") == []
        assert "No memory" in await bob.text("show", id=saved["memory"]["id"], fails=True)
        assert "out of reach" in await bob.text("save", content="A.", personal=True, fails=True)
    async with connected(url, scout, mode) as sub:
        assert "You are a sub-agent" in sub.host.instructions
        assert (await sub("save", title="Idea", content="Try the window."))["candidate"]


async def test_a_token_that_is_revoked_stops_working_in_mid_session(store, url):
    async with connected(url, store.tokens.add("ann").token) as ann:
        assert await ann.finds("anything") == []
        store.tokens.revoke("ann")
        with pytest.raises(Exception, match=r"401|error response"):
            await ann("save", title="Late", content="Too late.")
    assert store.stats().memories == 0


def test_text_that_ends_in_half_an_emoji_is_saved(store, api):
    save = {"name": "memory_save", "arguments": {"content": "Released on time \ud83c"}}
    message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": save})
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    assert api("ann").http.post("/mcp", content=message, headers=headers).status_code == 200
    assert store.list().memories[0].content == "Released on time \ufffd"
