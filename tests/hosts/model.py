"""A scripted model on loopback, in the three vendors' protocols. It keeps each request."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Use(NamedTuple):
    """A call to the offered tool whose name ends so. Text is the input of a free-form tool."""

    tool: str
    arguments: dict | str
    namespace: str | None = None
    """Of one that the host has not listed."""


class Model(ThreadingHTTPServer):
    """Each request that offers tools takes the next step: a `Use`, or the text of a reply."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.steps, self.calls = [], [], 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, body):
        """The text, or else the call's id, namespace, name and arguments."""
        if not (offered := tools_in(body)):
            return "Fine."  # A title or a summary, which the host asks for by itself.
        self.requests.append(body)
        step = self.steps.pop(0) if self.steps else "Done."
        if isinstance(step, str):
            return step
        self.calls += 1
        matching = (each for each in offered if each[1].endswith(step.tool))
        return f"call_{self.calls}", *next(matching, (step.namespace, step.tool)), step.arguments


def tools_in(body):
    """The namespace and the name of each tool that the model is shown whole."""
    found = []
    for tool in body.get("tools", []):
        space = tool.get("name") if tool.get("type") == "namespace" else None
        for each in tool.get("tools") or tool.get("functionDeclarations") or [tool]:
            if "name" in each and not each.get("defer_loading"):
                found.append((space, each["name"]))
    return found


def _anthropic(answer):
    if is_text := isinstance(answer, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}
    else:
        block = {"type": "tool_use", "id": f"toolu_{answer[0]}", "name": answer[2], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer[3])}
    usage = {"input_tokens": 9, "output_tokens": 9}
    message = {"id": f"msg_{id(block)}", "role": "assistant", "content": [], "usage": usage}
    yield {"type": "message_start", "message": message | {"type": "message", "model": "scripted"}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = {"stop_reason": "end_turn" if is_text else "tool_use"}
    yield {"type": "message_delta", "delta": reason, "usage": usage}
    yield {"type": "message_stop"}


def _openai(answer):
    match answer:
        case str():
            content = [{"type": "output_text", "text": answer}]
            item = {"type": "message", "role": "assistant", "content": content}
        case call, _, name, str(text):
            item = {"type": "custom_tool_call", "call_id": call, "name": name, "input": text}
        case call, space, name, arguments:
            item = {"type": "function_call", "call_id": call, "name": name, "namespace": space}
            item["arguments"] = json.dumps(arguments)
    usage = {"input_tokens": 9, "output_tokens": 9, "total_tokens": 18}
    yield {"type": "response.created", "response": {"id": "scripted"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "scripted", "usage": usage}}


def _google(answer):
    is_text = isinstance(answer, str)
    part = {"text": answer} if is_text else {"functionCall": {"name": answer[2], "args": answer[3]}}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def _frame(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


_STREAMS = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _google}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        if stream := next((each for end, each in _STREAMS.items() if path.endswith(end)), None):
            kind, text = "text/event-stream", "".join(map(_frame, stream(self.server.answer(body))))
        else:
            counts = {"totalTokens": 9, "input_tokens": 9}
            kind, text = "application/json", json.dumps(next(_google("Fine.")) | counts)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
