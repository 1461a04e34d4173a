"""The fake accepts and refuses what DeepSeek's own library and the recordings do."""

import json
import random
import re

import pytest

from seekmend.testing.script import Request
from seekmend.testing.service import Service
from tests import oracle
from tests.support import cases, recordings
from tests.testing.shapes import PATHS

USER = {"role": "user", "content": "go"}


def as_bytes(body):
    return (body if isinstance(body, str) else json.dumps(body)).encode()


def refusal(path, body, service=None):
    request = Request("POST", path, "", {}, as_bytes(body))
    (service or Service()).respond(request)
    return request.error


def gist(message):
    """The service adds a path to some errors, which the library leaves out."""
    if message and message.startswith("Failed to"):
        return message.partition(":")[0]
    return message and re.sub(r"^messages[.\d]*: ?", "", message)


@pytest.mark.parametrize("case", cases("requests"), ids=lambda case: case["id"])
def test_labelled_requests_get_their_error(case):
    body = case.get("body") or case["body_text"]
    assert gist(refusal(case["path"], body)) == gist(case["upstream_error"])


def test_recorded_requests_get_the_librarys_verdict():
    official = [r for r in recordings() if r["host"] == "api.deepseek.com" and r["request"]]
    assert len(official) > 300
    for recorded in official:
        found = refusal(recorded["path"], recorded["request"])
        expected = oracle.verdict(recorded["dialect"], as_bytes(recorded["request"]))
        assert gist(found) == gist(expected), recorded["id"]
        assert recorded["status"] != 200 or found is None


@pytest.mark.parametrize("beta", [False, True])
def test_real_schemas_get_the_librarys_verdict(beta):
    for case in cases("schemas"):
        function = {"name": "f", "parameters": case["schema"], "strict": True}
        tools = [{"type": "function", "function": function}]
        body = {"model": "deepseek-flash", "messages": [USER], "tools": tools}
        found = refusal("/beta" * beta + PATHS["chat"], body)
        assert bool(found) == bool(oracle.verdict("chat", as_bytes(body), beta)), case["id"]


def chat_step(rng, ids):
    function = {"name": "f", "arguments": "{}"}
    turn = {"role": "assistant", "content": rng.choice(["", "a", None])}
    if ids:
        turn["tool_calls"] = [{"id": i, "type": "function", "function": function} for i in ids]
    turn |= rng.choice([{}, {"reasoning_content": rng.choice(["r", "", None])}] * 2)
    return [turn, *({"role": "tool", "tool_call_id": i, "content": "x"} for i in ids)]


def messages_step(rng, ids):
    blocks = [{"type": "thinking", "thinking": rng.choice(["r", ""])}] * (rng.random() < 0.7)
    blocks += [{"type": "text", "text": "a"}] * rng.randrange(2)
    blocks += [{"type": "tool_use", "id": i, "name": "f", "input": {}} for i in ids]
    results = [{"type": "tool_result", "tool_use_id": i, "content": "x"} for i in ids]
    results += [{"type": "text", "text": "b"}] * (rng.random() < 0.2)
    if rng.random() < 0.2:
        rng.shuffle(rng.choice([blocks, results]))
    turns = [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]
    return turns if results else turns[:1]


def responses_step(rng, ids):
    thought = [{"type": "reasoning_text", "text": rng.choice(["r", " ", ""])}]
    items = [{"type": "reasoning", "content": thought}] * (rng.random() < 0.8)
    items += [{"role": "assistant", "content": "a"}] * rng.randrange(2)
    items += [{"type": "function_call", "call_id": i, "name": "f", "arguments": ""} for i in ids]
    return items + [{"type": "function_call_output", "call_id": i, "output": "x"} for i in ids]


def random_body(rng, dialect):
    step = {"chat": chat_step, "messages": messages_step, "responses": responses_step}[dialect]
    history = [USER]
    for _ in range(rng.randrange(4)):
        stems = rng.choices(["call_", "call_00_ET_"], [9, 1], k=rng.randrange(3))
        history += step(rng, [f"{stem}{rng.randrange(30)}" for stem in stems])
    for _ in range(rng.randrange(3)):
        role = rng.choice(["user", "system", "user", "system", "developer"])
        moved = rng.choice([{"role": role, "content": "n"}, rng.choice(history)])
        history.insert(rng.randrange(len(history) + 1), moved)
        if rng.random() < 0.4:
            history.pop(rng.randrange(len(history)))
    names = rng.choices(["f", "g", "h", "i", "a.b"], [5, 5, 5, 5, 1], k=rng.randrange(3))
    schema, name = {"type": "object"}, rng.choice("fg")
    tools = [{"type": "function", "name": each, "parameters": schema} for each in names]
    choices = ["none", "required", {"type": "function", "name": name, "function": {"name": name}}]
    off = {"thinking": {"type": "disabled"}}
    if dialect == "chat":
        tools = [{"type": "function", "function": tool} for tool in tools]
    elif dialect == "messages":
        tools = [{"name": each, "input_schema": schema} for each in names]
        choices = [{"type": "none"}, {"type": "any"}, {"type": "tool", "name": name}]
    else:
        off = {"reasoning": {"effort": "none"}}
    return {
        "model": rng.choice(["deepseek-flash"] * 6 + ["deepseek-v4-pro", "deepseek-chat", "x"]),
        "input" if dialect == "responses" else "messages": history,
        "tools": tools,
        **({"tool_choice": rng.choice(choices)} if rng.random() < 0.3 else {}),
        **(off if rng.random() < 0.2 else {}),
    }


@pytest.mark.parametrize("dialect", PATHS)
def test_random_histories_get_the_librarys_verdict(dialect):
    rng, accepted = random.Random(1), 0
    for _ in range(1500):
        body = random_body(rng, dialect)
        expected = oracle.verdict(dialect, as_bytes(body))
        assert bool(refusal(PATHS[dialect], body)) == bool(expected), (expected, body)
        accepted += expected is None
    assert 200 < accepted < 1300


@pytest.mark.parametrize("dialect", PATHS)
def test_a_value_of_the_wrong_type_anywhere_never_crashes_it(dialect):
    rng = random.Random(2)
    for _ in range(1000):
        node = body = json.loads(json.dumps(random_body(rng, dialect)))
        while True:
            key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (isinstance(node[key], dict | list) and node[key]) or rng.random() < 0.2:
                break
            node = node[key]
        node[key] = rng.choice([None, 1, True, "", "x", [], {}, [1], [{}], {"type": []}])
        request = Request("POST", PATHS[dialect], "", {}, as_bytes(body))
        assert Service().respond(request).status in (200, 400)


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff", b"[" * 100_000, rb'["\udc00"]'])
def test_a_body_that_is_no_request_gets_a_400(body):
    request = Request("POST", PATHS["chat"], "", {}, body)
    assert Service().respond(request).status == 400
    assert request.error.startswith("Failed to")


def test_a_result_in_blocks_is_read_as_its_text():
    call = {"type": "tool_use", "id": "call_00_ET_a", "name": "f", "input": {}}
    result = {"type": "tool_result", "tool_use_id": call["id"]}
    result["content"] = [{"type": "text", "text": '{"a": 1}'}]
    turns = [USER, {"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    body = as_bytes({"model": "deepseek-flash", "messages": turns})
    Service().respond(request := Request("POST", PATHS["messages"], "", {}, body))
    assert request.prompt.messages[-1].text == '{"a": 1}'


def test_context_overflow_is_refused_with_its_counts():
    body = {"model": "deepseek-flash", "messages": [USER], "max_tokens": 99}
    assert "maximum context length is 100 tokens" in refusal(
        PATHS["chat"], body, Service(context_limit=100)
    )
