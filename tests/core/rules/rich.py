"""One accepted request for each dialect that uses every feature, and every way to spoil a field."""

import json

from tests.agent import SCHEMA, tool_in
from tests.core.rules.conversations import assistant, request, results, user

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="  # noqa: E501
INLINE = f"data:image/png;base64,{PNG}"
CALL = [("call_a", "read", {"path": "a"})]
SAMPLING = {"temperature": 1, "top_p": 0.9, "stream": True}


def text(words, kind="text"):
    return {"type": kind, "text": words}


def _chat():
    image = {"type": "image_url", "image_url": {"url": INLINE, "detail": "low"}}
    history = [
        {"role": "system", "content": [text("Answer in json.")], "name": "rules"},
        user([text("look"), image, {"type": "file", "file_data": INLINE, "filename": "a.png"}]),
        *assistant("chat", "thought", "said", CALL),
        *results("chat", [("call_a", [text("result")])]),
        {"role": "assistant", "content": [text("done")], "prefix": False},
        user("more"),
    ]
    return request(
        "chat",
        history,
        **SAMPLING,
        tools=[tool_in("chat", "read", description="Reads.", strict=False)],
        tool_choice={"type": "function", "function": {"name": "read"}},
        thinking={"type": "disabled", "budget_tokens": 5},
        reasoning_effort="low",
        response_format={"type": "json_object"},
        stream_options={"include_usage": True},
        max_tokens=9,
        n=1,
        seed=1,
        stop=["x"],
        user_id="me",
        user="me",
        logprobs=True,
        top_logprobs=1,
        parallel_tool_calls=True,
        frequency_penalty=0,
        presence_penalty=0,
    )


def _messages():
    inline = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}
    link = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
    document = {"type": "document", "source": {"type": "text", "data": "words"}}
    found = {"type": "tool_reference", "tool_name": "later"}
    history = [
        user([text("look") | {"cache_control": {"type": "ephemeral"}}, inline, link, document]),
        {"role": "system", "content": [text("note")]},
        *assistant("messages", "thought", "said", CALL),
        *results("messages", [("call_a", [text("result"), inline])]),
        *assistant("messages", "thought", "", CALL),
        *results("messages", [("call_a", [found])]),
    ]
    history[-1]["content"][0]["is_error"] = False
    return request(
        "messages",
        history,
        **SAMPLING,
        system=[text("rules")],
        tools=[
            tool_in("messages", "read", description="Reads.", strict=False),
            tool_in("messages", "later", defer_loading=True),
            {"type": "web_search_20250305", "name": "web_search"},
        ],
        tool_choice={"type": "auto", "disable_parallel_tool_use": True},
        thinking={"type": "enabled", "budget_tokens": 1024},
        output_config={"effort": "low"},
        metadata={"user_id": "me"},
        stop_sequences=["x"],
        top_k=3,
    )


def _responses():
    image = {"type": "input_image", "image_url": INLINE, "detail": "auto"}
    history = [
        {"type": "message", "role": "developer", "content": "Answer in json."},
        user([text("look", "input_text"), image, {"type": "input_file", "file_data": "x"}]),
        *assistant("responses", "thought", "said", CALL),
        {"type": "custom_tool_call", "call_id": "call_b", "name": "apply_patch", "input": "patch"},
        *results("responses", [("call_a", [text("result", "input_text"), image])]),
        {"type": "custom_tool_call_output", "call_id": "call_b", "output": "done"},
    ]
    history[2] |= {"id": "rs_1", "summary": [text("gist", "summary_text")], "encrypted_content": ""}
    history[4] |= {"id": "fc_1", "namespace": "files", "status": "completed"}
    inner = [tool_in("responses", "read")]
    return request(
        "responses",
        history,
        **SAMPLING,
        instructions="rules",
        tools=[
            tool_in("responses", "list", description="Lists.", strict=False),
            {"type": "namespace", "name": "files", "description": "Files.", "tools": inner},
            {"type": "custom", "name": "apply_patch", "description": "Patches."},
            {"type": "web_search"},
        ],
        tool_choice="auto",
        reasoning={"effort": "low", "summary": "auto"},
        text={"format": {"type": "json_schema", "name": "a", "schema": SCHEMA}, "verbosity": "low"},
        max_output_tokens=9,
        top_logprobs=1,
        user="me",
        store=False,
        parallel_tool_calls=True,
        include=[],
        metadata={},
    )


RICH = {"chat": _chat(), "messages": _messages(), "responses": _responses()}
LEFT_OUT = object()
VALUES = (LEFT_OUT, None, True, -1, 3, 0.5, "", "a b", "true", "7", [], ["a"], {}, {"a": 1})


def paths(value, path=()):
    if path:
        yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths(value[key], (*path, key))


def replaced(body, path, value):
    node = body = json.loads(json.dumps(body))
    for key in path[:-1]:
        node = node[key]
    if value is LEFT_OUT:
        del node[path[-1]]
    else:
        node[path[-1]] = value
    return body
