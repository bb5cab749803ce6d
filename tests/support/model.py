"""A model endpoint on loopback that speaks the Messages and the Responses API.

A model's name says how it behaves: `worker` writes a file and reports, `looper` never stops,
`talker` answers in prose, `misplacer` puts its JSON in prose, `refuser` refuses, `tiring` is
rate-limited after its first answer, `assistant` takes a task over MCP and stops, and those in
`STATUSES` only ever get that status.
"""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

STATUSES = {"busy": 429, "down": 503, "locked": 401, "missing": 404}
REPORT = {
    "outcome": "done",
    "summary": "Added health.py",
    "evidence": "1 test passes",
    "replies": [],
}
PROSE = {"talker": "I cannot help with that.", "misplacer": json.dumps(REPORT), "refuser": "No."}
WORK = "echo ok > health.py"
ASSISTING = [
    ("mcp__hidratador__start", {"next": True, "owner": "claude-code"}),
    ("mcp__hidratador__pack", {"task": 1}),
]
FRESH, WRITTEN, CACHED, OUTPUT = 100, 20, 1000, 30  # the usage of every answer


def work(request):
    """It does better once it has been told what failed."""
    return "echo mended > health.py" if "health.py is not mended" in json.dumps(request) else WORK


def messages_events(request, model, steps):
    if model in PROSE:
        call = None
    elif model == "assistant":
        call = ASSISTING[steps] if steps < len(ASSISTING) and request.get("tools") else None
    elif steps and model != "looper":
        call = ("StructuredOutput", REPORT)
    else:
        call = ("Bash", {"command": work(request)})
    usage = {
        "input_tokens": FRESH,
        "cache_creation_input_tokens": WRITTEN,
        "cache_read_input_tokens": CACHED,
        "output_tokens": 1,
    }
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant"}
    message["model"] = request["model"]
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    text = {"type": "text_delta", "text": PROSE.get(model, "Working on it.")}
    blocks = [({"type": "text", "text": ""}, text)]
    if call:
        tool = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": call[0], "input": {}}
        blocks.append((tool, {"type": "input_json_delta", "partial_json": json.dumps(call[1])}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = "tool_use" if call else "refusal" if model == "refuser" else "end_turn"
    usage = {"output_tokens": OUTPUT}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def responses_events(request, model, steps):
    name = uuid4().hex
    if model in PROSE or (steps and model != "looper"):
        content = [{"type": "output_text", "text": PROSE.get(model, json.dumps(REPORT))}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{name}", "content": content}
    else:
        item = {"type": "function_call", "call_id": f"call_{name}", "name": "exec_command"}
        item["arguments"] = json.dumps({"cmd": work(request)})
    usage = {
        "input_tokens": FRESH + WRITTEN + CACHED,
        "input_tokens_details": {"cached_tokens": CACHED, "cache_write_tokens": WRITTEN},
        "output_tokens": OUTPUT,
        "total_tokens": FRESH + WRITTEN + CACHED + OUTPUT,
    }
    yield {"type": "response.created", "response": {"id": name}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": name, "usage": usage}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        page = self.server.pages.get(self.path.replace("limit=1000", "").rstrip("?"), 404)
        if isinstance(page, int):
            return self.answer(page, "{}")
        return self.answer(200, page if isinstance(page, str) else json.dumps(page))

    def do_POST(self):
        self.server.requests.append((self.path, dict(self.headers)))
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        request = json.loads(body)
        self.server.last_body = body
        steps = body.count('"tool_result"') + body.count('"function_call_output"')
        model = self.server.plays.get(request["model"], request["model"])
        model = "busy" if model == "tiring" and steps else model
        if model in STATUSES:
            error = {"type": "error", "error": {"type": "api_error", "message": f"model {model}"}}
            return self.answer(STATUSES[model], json.dumps(error))
        events = (responses_events if "/responses" in self.path else messages_events)(
            request, model, steps
        )
        text = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        time.sleep(self.server.delay)
        self.server.answers += 1
        return self.answer(200, text, "text/event-stream")

    def answer(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def model_endpoint():
    """Yields a server with `url`, the `requests` it saw, and `pages` to answer a GET from."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.pages, server.answers = [], {}, 0
        server.plays, server.delay = {}, 0  # the part that a real model's name plays; seconds
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
