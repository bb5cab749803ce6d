"""A model endpoint on loopback that speaks Messages, Responses, Chat Completions and Gemini.

A model's name says how it behaves: `worker` writes a file and reports, `looper` never stops,
`planner` writes a file and gives a plan,
`talker` answers in prose, `misplacer` puts its JSON in prose, `refuser` refuses, `tiring` is
rate-limited after its first answer, `assistant` takes a task over MCP and stops, and those in
`STATUSES` only ever get that status.
"""

import json
import re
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
    "remaining": "",
    "tasks": [],
}
STEP = {"objective": "Build it.", "acceptance": "", "scope": ["src"]}
PLAN = {
    "outcome": "plan",
    "summary": "Storage comes first.",
    "evidence": "",
    "tasks": [STEP | {"title": "Store", "after": []}, STEP | {"title": "Serve", "after": [1]}],
}
PROSE = {"talker": "I cannot help with that.", "misplacer": json.dumps(REPORT), "refuser": "No."}
WORK = "echo ok > health.py"
ASSISTING = [
    ("mcp__hidratador__start", {"next": True, "owner": "claude-code"}),
    ("mcp__hidratador__pack", {"task": 1}),
]
FRESH, WRITTEN, CACHED, OUTPUT = 100, 20, 1000, 30  # the usage of every answer
TOKENS = FRESH + WRITTEN + OUTPUT
PATHS = {
    "messages": "/v1/messages",
    "responses": "/v1/responses",
    "chat": "/v1/chat/completions",
    "gemini": "/v1beta/models/{model}:generateContent",
}
SHELLS = ("Bash", "bash", "run_shell_command")


def work(request):
    """It does better once it has been told what failed."""
    return "echo mended > health.py" if "health.py is not mended" in json.dumps(request) else WORK


def report(request, model):
    """Only a worker's schema has all the keys."""
    if model != "planner":
        return REPORT
    return PLAN if "Plan this task" in json.dumps(request) else REPORT | PLAN


def shell_call(request, model, steps):
    """For an agent that reports in the file that its prompt names: one command does it all."""
    text = json.dumps(request)
    file = re.search(r"write your result to the file (\S+?),", text)
    shell = next((name for name in SHELLS if f'"name": "{name}"' in text), None)
    if not (file and shell) or (steps and model != "looper"):
        return None
    command = f"{work(request)}; echo '{json.dumps(report(request, model))}' >{file[1]}"
    command = f"echo {steps}" if model == "looper" else command
    return shell, {"command": command, "description": "Do the work"}


def messages_events(request, model, steps):
    if model in PROSE:
        call = None
    elif model == "assistant":
        call = ASSISTING[steps] if steps < len(ASSISTING) and request.get("tools") else None
    elif "StructuredOutput" not in json.dumps(request.get("tools")):
        call = shell_call(request, model, steps)
    elif steps and model != "looper":
        call = ("StructuredOutput", report(request, model))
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
        text = PROSE.get(model) or json.dumps(report(request, model))
        content = [{"type": "output_text", "text": text}]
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


def chat_events(request, model, steps):
    delta, call = {"role": "assistant", "content": "Done."}, shell_call(request, model, steps)
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        tool = {"index": 0, "id": f"call_{uuid4().hex}", "type": "function", "function": function}
        delta["tool_calls"] = [tool]
    chunk = {"id": uuid4().hex, "object": "chat.completion.chunk", "model": request["model"]}
    choice = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    usage = {
        "prompt_tokens": FRESH + WRITTEN + CACHED,
        "prompt_tokens_details": {"cached_tokens": CACHED, "cache_write_tokens": WRITTEN},
        "completion_tokens": OUTPUT,
        "total_tokens": TOKENS + CACHED,
    }
    if not request.get("stream"):
        yield chunk | {"choices": [choice | {"message": delta}], "usage": usage}
        return
    yield chunk | {"choices": [{"index": 0, "delta": delta}]}
    yield chunk | {"choices": [choice | {"delta": {}}]}
    if request.get("stream_options", {}).get("include_usage"):
        yield chunk | {"choices": [], "usage": usage}


def gemini_events(request, model, steps):
    call = shell_call(request, model, steps)
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Done."}
    usage = {"promptTokenCount": FRESH + WRITTEN + CACHED}
    yield {"candidates": [], "usageMetadata": usage}
    usage = usage | {"cachedContentTokenCount": CACHED, "thoughtsTokenCount": 10}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": usage | {"candidatesTokenCount": OUTPUT - 10},
        "modelVersion": request["model"],
    }


def answer_to(protocol, request, model, steps):
    events = list(globals()[f"{protocol}_events"](request, model, steps))
    if request.get("stream"):
        named = (f"event: {e['type']}\n" if "type" in e else "" for e in events)
        text = "".join(f"{n}data: {json.dumps(e)}\n\n" for n, e in zip(named, events, strict=True))
        return text + ("data: [DONE]\n\n" if protocol == "chat" else "")
    if protocol == "messages":
        whole = events[0]["message"] | {"stop_reason": "end_turn"}
        return json.dumps(whole | {"usage": whole["usage"] | {"output_tokens": OUTPUT}})
    return json.dumps(events[-1].get("response", events[-1]))


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        page = self.server.pages.get(self.path.replace("limit=1000", "").rstrip("?"), 404)
        if isinstance(page, int):
            return self.answer(page, "{}")
        return self.answer(200, page if isinstance(page, str) else json.dumps(page))

    def do_POST(self):
        self.server.requests.append((self.path, dict(self.headers)))
        body = self.rfile.read(int(self.headers["Content-Length"])).decode(errors="replace")
        if self.server.keys and not any(key in str(self.headers) for key in self.server.keys):
            return self.answer(401, '{"error": {"type": "authentication_error", "message": "No"}}')
        request, self.server.last_body = json.loads(body), body
        protocol = next((name for name in PATHS if f"/{name}" in self.path), "gemini")
        if named := re.search(r"/models/(.*):(stream)?", self.path):
            request |= {"model": named[1], "stream": bool(named[2])}
        if "count" in self.path:
            return self.answer(200, '{"input_tokens": 9, "totalTokens": 9}')
        results = r'"(tool_result|function_call_output|functionResponse|tool_call_id)"'
        steps = len(re.findall(results, body))
        model = self.server.plays.get(request["model"], request["model"])
        model = "busy" if model == "tiring" and steps else model
        if model in STATUSES:
            error = {"type": "error", "error": {"type": "api_error", "message": f"model {model}"}}
            return self.answer(STATUSES[model], json.dumps(error))
        text = answer_to(protocol, request, model, steps)
        time.sleep(self.server.delay)
        self.server.served.append(request["model"])
        kind = "text/event-stream" if request.get("stream") else "application/json"
        return self.answer(200, text, kind)

    def answer(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        first, end, rest = text.encode().partition(b"\n\n")
        self.wfile.write(first + end)
        if rest:
            self.server.midway()
            self.wfile.write(rest)

    def log_message(self, *_):
        pass


@contextmanager
def model_endpoint():
    """Yields a server with `url`, the `requests` it saw, and `pages` to answer a GET from."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.pages, server.served = [], {}, []
        server.keys, server.midway = (), lambda: None  # those that it takes; after a first event
        server.plays, server.delay = {}, 0  # the part that a real model's name plays; seconds
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
