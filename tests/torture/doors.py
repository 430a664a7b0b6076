"""The ways into a store, behind one `call`, as a worker uses them."""

import itertools
import json
import subprocess

from tests.conftest import BIN, Command
from uasek_vec.interfaces.client import Client


class CommandLine:
    """A process for each call."""

    def __init__(self, root):
        self._memory = Command("memory", root, afresh=True)

    def call(self, operation, **arguments):
        first = next(iter(arguments))
        options = [f"--{name}={value}" for name, value in arguments.items() if name != first]
        return self._memory.json(operation, arguments[first], *options)


class McpServer:
    """Spoken to directly, so that the server stays in this process group and dies with it."""

    def __init__(self, root):
        self._numbers = itertools.count(1)
        self.process = subprocess.Popen(
            [BIN / "memory", "--root", root, "mcp"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        host = {"name": "torture", "version": "1"}
        self._ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=host)
        self._send({"method": "notifications/initialized"})

    def call(self, operation, **arguments):
        result = self._ask("tools/call", name=f"memory_{operation}", arguments=arguments)
        assert not result.get("isError"), result
        return result["structuredContent"]

    def close(self):
        self.process.communicate(timeout=60)

    def _ask(self, method, **params):
        self._send({"id": next(self._numbers), "method": method, "params": params})
        return json.loads(self.process.stdout.readline())["result"]

    def _send(self, message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)


# A client runs the library in its own process, unless UASEK_RESIDENT lets it use a resident.
DOORS = {"cli": CommandLine, "mcp": McpServer, "library": Client, "resident": Client}


def found_ids(reply):
    return [hit["memory"]["id"] for hit in reply["hits"]]
