"""The fake's streams have the events and fields that DeepSeek's own library writes."""

import json
import re
from itertools import groupby

import deepseek_recipe as recipe
import pytest

from seekmend.testing.script import Reply, Request, ToolCall
from seekmend.testing.service import Service
from tests import oracle
from tests.testing.shapes import PATHS, field_paths, payloads

CALLS = [ToolCall("read", {"path": "é.txt", "lines": [1, 2]}), ToolCall("read", {"path": "b"})]
FUNCTION = {"name": "read", "parameters": {"type": "object"}}
TOOLS = {
    "chat": {"type": "function", "function": FUNCTION},
    "messages": {"name": "read", "input_schema": {"type": "object"}},
    "responses": {"type": "function", **FUNCTION},
}
# The recordings count reasoning tokens on Chat; the fake echoes few of a request's settings.
KNOWN_DIFFERENCES = re.compile(r"\.usage\.completion_tokens_details|\.response\.(?!output|usage)")


def body_for(dialect):
    fields = {"model": "deepseek-flash", "stream": True, "tools": [TOOLS[dialect]]}
    fields["input" if dialect == "responses" else "messages"] = [{"role": "user", "content": "a"}]
    return json.dumps(fields).encode()


def fakes(dialect, reply):
    request = Request("POST", PATHS[dialect], "", {}, body_for(dialect))
    writes = Service([reply]).respond(request).writes
    return payloads(b"".join(writes).decode()), request.reply


def librarys(dialect, text, calls):
    """The model's raw output is the fake's own leak, so the library reads that too."""
    leak = fakes(dialect, Reply(text, "Hm.", calls, faults={"dsml"}))[1]
    request = oracle.accept(dialect, body_for(dialect), beta=False)
    generator = oracle.PARSERS[dialect].chunk_generator(request, "id", "deepseek-flash")
    processor = recipe.StreamProcessor(generator, request.parsing_options)
    chunks = [
        recipe.InferenceChunk.ready(system_fingerprint="f"),
        recipe.InferenceChunk.text(f"Hm.</think>{leak.text}"),
        recipe.InferenceChunk.finish(recipe.InferenceFinishReason.Stop),
    ]
    events = [event for chunk in chunks for event in processor.push(chunk)] + processor.finish()
    return [json.loads(event.to_json()) for event in events]


def order(events):
    return [kind for kind, _ in groupby(e.get("type") for e in events if e.get("type") != "ping")]


@pytest.mark.parametrize("calls", [[], CALLS], ids=["text", "calls"])
@pytest.mark.parametrize("dialect", PATHS)
def test_a_stream_has_the_librarys_events_and_fields(dialect, calls):
    ours, theirs = fakes(dialect, Reply("Hi.", "Hm.", calls))[0], librarys(dialect, "Hi.", calls)
    assert order(ours) == order(theirs)
    differences = field_paths(ours) ^ field_paths(theirs)
    assert [path for path in differences if not KNOWN_DIFFERENCES.match(path)] == []


def test_a_leak_is_dsml_that_the_library_reads_back():
    output = librarys("responses", "Hi.", CALLS)[-1]["response"]["output"]
    read = [ToolCall(i["name"], json.loads(i["arguments"])) for i in output if "arguments" in i]
    assert read == CALLS
