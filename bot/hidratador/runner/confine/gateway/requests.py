"""What an agent may ask of its provider, and what is taken out of a request first. It is pure."""

import json
import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode

from hidratador.core.codec import JSON
from hidratador.runner.confine.network.wire import Headers, Rejected

MAX_REQUEST = 32 << 20  # bytes, as at Anthropic
MAX_VALUES = 1_000_000  # each takes some 100 bytes once it is parsed
KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")


class ModelProtocol(Enum):
    MESSAGES = auto()
    RESPONSES = auto()
    CHAT = auto()
    GEMINI = auto()


class Call(NamedTuple):
    """A request that the gateway passes."""

    protocol: ModelProtocol | None = None  # None for a list of models
    is_free: bool = True  # it only counts tokens, or lists models
    model: str = ""
    size: int = 0  # bytes
    max_output: int | None = None  # tokens


VERSION = r"/v1(?:beta|alpha)?"
_MODEL = r"/models/(?P<model>\w[\w.@:-]{0,199}?)"
_POSTS = {
    "/messages": Call(ModelProtocol.MESSAGES, is_free=False),
    "/messages/count_tokens": Call(ModelProtocol.MESSAGES),
    "/responses(/compact)?": Call(ModelProtocol.RESPONSES, is_free=False),
    "/responses/input_tokens": Call(ModelProtocol.RESPONSES),
    "(/chat)?/completions|/embeddings": Call(ModelProtocol.CHAT, is_free=False),
    f"{_MODEL}:(generateContent|streamGenerateContent)": Call(ModelProtocol.GEMINI, is_free=False),
    f"{_MODEL}:countTokens": Call(ModelProtocol.GEMINI),
}
_GETS = {f"/models|{_MODEL}": Call()}
_QUERY = {"alt", "beta", "limit", "after_id", "before_id", "pageSize", "pageToken"}
_QUERY |= {"client_version", "api-version"}
# Any other could choose another account, or steer a gateway that stands before the provider.
_HEADERS = (
    r"accept|user-agent|anthropic-(version|beta|dangerous-direct-browser-access)|openai-beta"
    r"|x-app|x-(stainless|claude-code|codex|openai|dashscope)-[\w-]+|x-goog-api-client"
    r"|originator|version|(session|thread|conversation)[-_]id|x-client-request-id"
)
# These have the provider search or call the web, answer later and unseen, or use another key.
_REMOVED_KEYS = {
    *("mcp_servers", "web_search_options", "search_parameters", "enable_search", "plugins"),
    *("background", "api_key", "api_base", "base_url", "extra_body", "extra_headers"),
}
# The kinds of tool that the agent runs itself. A provider may run any other, or any new one.
_OWN_TOOLS = (
    r"function|custom|namespace|local_shell|apply_patch|tool_search\w*"
    r"|(bash|text_editor|memory)_[0-9]+|computer\w*"
)
_FUNCTIONS = ("functionDeclarations", "function_declarations")
_LINKS = {"url", "image_url", "file_url", "video_url", "audio_url", "fileuri", "file_uri"}
# What the model wrote or a tool answered, and schemas: data, which no provider acts on.
_DATA = {"args", "response", "metadata", "client_metadata", "citations", "annotations", "action"}
_DATA |= {"schema", "parameters", "responseschema", "responsejsonschema"}


def classify(method: str, path: str) -> Call:
    for pattern, call in {"POST": _POSTS, "GET": _GETS}.get(method, {}).items():
        if found := re.fullmatch(f"(?:{VERSION})?(?:{pattern})", path, re.ASCII):
            return call._replace(model=found.groupdict().get("model") or "")
    raise Rejected(403, "the gateway passes only inference and lists of models")


def passed_query(query: str, ours: Mapping[str, str]) -> str:
    """With its question mark, if there is any."""
    kept = {name: value for name, value in parse_qsl(query) if name in _QUERY} | dict(ours)
    return f"?{urlencode(kept)}" if kept else ""


def passed_headers(headers: Mapping[str, str]) -> Headers:
    return [(name, value) for name, value in headers.items() if re.fullmatch(_HEADERS, name)]


def cleaned(call: Call, body: bytes) -> tuple[Call, bytes]:
    """The call with what its body says of it, and the body to send: the same, if it may be."""
    if sum(map(body.count, (b",", b"[", b"{"))) > MAX_VALUES:
        raise Rejected(413, f"a request may hold {MAX_VALUES:,} values")
    try:
        request = json.loads(body.decode(), object_pairs_hook=_unambiguous)
        if not isinstance(request, dict):
            raise ValueError
        changed = _clean(request)
        if call.protocol == ModelProtocol.CHAT:
            changed |= _ask_for_usage(request)
        if changed:
            body = json.dumps(request, separators=(",", ":")).encode()
    except (ValueError, RecursionError):
        raise Rejected(400, "the request is not one plain JSON object") from None
    model = request.get("model")
    return call._replace(
        model=call.model or (model[:200] if isinstance(model, str) else ""),
        size=len(body),
        max_output=_max_output(request),
    ), body


def _unambiguous(pairs: list[tuple[str, Any]]) -> JSON:
    """Of two equal keys, a provider might read the one that we did not."""
    table = dict(pairs)
    if len(table) < len(pairs):
        raise ValueError
    return table


def _clean(request: JSON) -> bool:
    """Gives whether it changed anything. Some servers read keys in any letter case."""
    removed = [key for key in request if key.lower() in _REMOVED_KEYS]
    for key in removed:
        del request[key]
    changed = _walk(request) or bool(removed)
    if changed and not request.get("tools"):  # or the provider would refuse it
        for key in ("tools", "tool_choice", "parallel_tool_calls"):
            request.pop(key, None)
    return changed


def _walk(value: object) -> bool:
    """Tools may also be declared within the conversation."""
    changed = False
    if isinstance(value, list):
        for item in value:
            changed |= _walk(item)
    elif isinstance(value, dict):
        is_tool_call = str(value.get("type")).endswith("tool_use")
        for key, item in value.items():
            name = key.lower()
            if isinstance(item, str):
                is_link = name in _LINKS or (name == "file_data" and "://" in item[:100])
                if is_link and not item.startswith("data:"):
                    raise Rejected(400, "the provider may fetch no address: send the file itself")
            elif name == "tools" and item is not None:
                value[key] = _own_tools(item)
                changed |= value[key] != item
            elif name not in _DATA and not (is_tool_call and key == "input"):
                changed |= _walk(item)
    return changed


def _own_tools(tools: object) -> list[JSON]:
    listed = tools if isinstance(tools, list) else [tools]
    return [own for tool in listed if isinstance(tool, dict) and (own := _own_part(tool))]


def _own_part(tool: JSON) -> JSON:
    kinds = [value for key, value in tool.items() if key.lower() == "type" and value is not None]
    if not kinds:
        if "name" in tool and "input_schema" in tool:  # Messages
            return tool
        return {key: tool[key] for key in _FUNCTIONS if key in tool}  # Gemini
    if kinds == ["shell"]:
        return tool if tool.get("environment") in (None, {"type": "local"}) else {}
    if not all(re.fullmatch(_OWN_TOOLS, str(kind)) for kind in kinds):
        return {}
    return tool | {"tools": _own_tools(tool["tools"])} if "tools" in tool else tool


def _ask_for_usage(request: JSON) -> bool:
    """A stream of Chat Completions tells its usage only if it is asked to."""
    for key in request:
        if key.lower() in ("stream", "stream_options") and not key.islower():
            raise ValueError
    options = request.get("stream_options")
    options = options if isinstance(options, dict) else {}
    wanted = {key: options[key] for key in options if key.islower()} | {"include_usage": True}
    if not request.get("stream") or options == wanted:
        return False
    request["stream_options"] = wanted
    return True


def _max_output(request: JSON) -> int | None:
    config = request.get("generationConfig")
    limits = [request.get(f"max_{kind}tokens") for kind in ("", "output_", "completion_")]
    limits.append(config.get("maxOutputTokens") if isinstance(config, dict) else None)
    return max((n for n in limits if isinstance(n, int) and 0 < n < 10**8), default=None)
