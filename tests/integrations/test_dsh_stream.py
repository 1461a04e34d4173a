"""DSH's chunks through the adapter, with no DSH."""

import json
from collections import defaultdict

import pytest

from seekmend.integrations.dsh.stream import Config, Request, Stream
from tests.core.dsml.replies import TOOLS, replay, sh
from tests.support import cases


def open_stream(tools=TOOLS, model="deepseek-flash", provider="gw", **config):
    declared = [{"name": name, "parameters": schema} for name, schema in tools.items()]
    return Stream(Request(provider, model, declared, [], Config(**config)))


def chunks_of(blocks, kind="stop", size=3):
    for index, block in enumerate(blocks):
        yield {"type": "block-start", "index": index, "blockType": block["type"]}
        text = block.get("text", "") if size else ""
        for at in range(0, len(text), size or 1):
            yield {"type": f"{block['type']}-delta", "index": index, "text": text[at : at + size]}
        yield {"type": "block-end", "index": index, "block": block}
    yield {"type": "usage", "usage": {"totalTokens": 1}}
    state = {"response": {"id": "r"}, "blocks": [{"type": block["type"]} for block in blocks]}
    yield {"type": "finish", "reason": {"kind": kind}, "replayState": state}


def through(stream, chunks):
    return [out for chunk in chunks for out in stream.feed(chunk)]


def text(content):
    return {"type": "text", "text": content}


@pytest.mark.parametrize("size", [0, 1, 7], ids=["only at the end", "1", "7"])
def test_every_labelled_case_reads_as_in_the_scanner(size):
    for case in cases("dsml"):
        tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in case["tools"]}
        native = [(call["name"], call["arguments"]) for call in case["native_calls"]]
        blocks = [{"type": "reasoning", "text": case["reasoning"]}, text(case["content"])]
        blocks += [{"type": "tool-call", **call} for call in case["native_calls"]]
        kind = {"length": "max-tokens", "tool_calls": "tool-calls"}.get(
            case["finish_reason"], "stop"
        )
        *out, finish = through(open_stream(tools), chunks_of(blocks, kind, size))

        wanted = replay(tools, case["reasoning"], case["content"], case["finish_reason"], native)
        stored = [chunk["block"] for chunk in out if chunk["type"] == "block-end"]
        streamed = defaultdict(str)
        for chunk in out:
            streamed[chunk["type"]] += chunk.get("text", "")
        assert stored[0]["text"] == streamed["reasoning-delta"] == wanted.reasoning
        assert stored[1]["text"] == streamed["text-delta"] == wanted.content
        calls = [(block["name"], json.loads(block["arguments"])) for block in stored[2:]]
        assert calls == [(call["name"], call["arguments"]) for call in case["calls"]]
        assert len({block["id"] for block in stored[2:]}) == len(calls)
        assert finish["replayState"]["blocks"] == [{"type": block["type"]} for block in stored]
        assert finish["reason"]["kind"] == (
            "error" if wanted.error else "tool-calls" if calls else kind
        )


def test_plain_chunks_pass_one_for_one():
    stream = open_stream()
    for chunk in chunks_of([{"type": "reasoning", "text": "Hm, so."}, text("ab <b> c")]):
        assert stream.feed(chunk) == [chunk]


def test_what_is_out_and_what_is_held_always_make_up_the_reply():
    stream, out, received = open_stream(), [], ""
    for chunk in list(chunks_of([text(f"a <\n{sh()}")], size=5))[:-1]:
        out += stream.feed(chunk)
        received += chunk.get("text", "")
        assert "".join(each.get("text", "") for each in [*out, *stream.held]) == received


@pytest.mark.parametrize("kind", ["aborted", "error"])
def test_a_failed_stream_gets_no_call(kind):
    chunks = list(chunks_of([text(sh())], kind))
    assert through(open_stream(), chunks) == chunks


def test_deltas_that_the_final_text_disowns_give_no_call():
    chunks = list(chunks_of([text(sh())]))
    chunks[-3]["block"] = text("Never mind.")
    assert through(open_stream(), chunks) == chunks


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({}, "DSML_OTHER_MODEL"),
        ({"match": ("ali*",)}, "DSML_CALL_RECOVERED"),
        ({"provider": "deepseek-official"}, "DSML_CALL_RECOVERED"),
    ],
)
def test_a_model_under_another_name(options, code):
    stream = open_stream(model="alias", **options)
    through(stream, chunks_of([text(sh())]))
    assert [finding.code for finding in stream.findings] == [code]
