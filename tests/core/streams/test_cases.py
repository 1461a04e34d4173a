"""The labelled cases and the recordings."""

import json

import pytest

from seekmend.core.streams import mend_whole
from seekmend.core.streams.reply import Expected
from seekmend.core.streams.saved import inspect_stream
from tests.agent import DIALECTS
from tests.core.streams.client import declared, expecting, pass_through, streamed, whole
from tests.core.streams.upstream import Said
from tests.support import cases, recordings


def calls_of(case):
    return [(call["name"], call["arguments"]) for call in case["calls"]]


@pytest.mark.parametrize("case", cases("streams"), ids=lambda case: case["id"])
def test_stream_case(case):
    data, expected = case["sse"].encode(), expecting(declared(case))
    how = "dropped" if case["ends"] == "dropped" else "closed"
    seen = streamed(case["dialect"], [data], expected, how)

    assert seen.calls == calls_of(case)
    assert seen.is_told or case["expect"] == "complete"
    assert any(each.severity != "info" for each in seen.reply.findings) == case["faulty"]
    assert len(seen.codes) == case["faulty"]
    turn = seen.reply.turns[0] if seen.reply.turns else seen
    assert (turn.text, turn.reasoning or "") == (case["text"], case["reasoning"])
    if not case["faulty"]:
        assert seen.data == data
    single_bytes = [data[at : at + 1] for at in range(len(data))]
    assert pass_through(case["dialect"], single_bytes, expected, how)[0] == seen.data


@pytest.mark.parametrize("case", cases("streams"), ids=lambda case: case["id"])
def test_stream_case_observed_or_saved(case):
    data, tools = case["sse"].encode(), declared(case)
    for expected in expecting(tools, observe=True), Expected(tools=tools, governed=False):
        out, reply = pass_through(case["dialect"], [data], expected)
        assert out == data
        assert [finding.mend for finding in reply.findings] == [""] * case["faulty"]
    report, _ = inspect_stream(case["sse"], source="", expected=expecting(tools), show_text=False)
    assert bool(report.errors or report.warnings) == case["faulty"]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("case", cases("dsml"), ids=lambda case: case["id"])
def test_dsml_case(case, dialect):
    native = [(call["id"], call["name"], call["arguments"]) for call in case["native_calls"]]
    expected = expecting(declared(case))

    def said(size):
        return Said(case["reasoning"], case["content"], native, case["finish_reason"], size)

    for seen in (
        whole(dialect, said(1).whole(dialect), expected),
        streamed(dialect, said(37).events(dialect), expected),
    ):
        assert seen.calls == calls_of(case)
        if case["expect"] == "invalid":
            assert seen.is_told
            continue
        assert seen.error is None
        assert not seen.calls or seen.finish in ("tool_calls", "tool_use", "completed")
        text = f"{seen.reasoning}\n{seen.text}"
        assert all(kept in text for kept in case["keeps"])
        if case["expect"] == "text":
            assert (seen.reasoning, seen.text) == (case["reasoning"], case["content"])
        else:
            assert text.count("<") == sum(kept.count("<") for kept in case["keeps"])

    events = said(1).events(dialect)
    for chunks in events, [b"".join(events)]:
        data, reply = pass_through(dialect, chunks, expected)
        [turn], [wanted] = reply.turns, seen.reply.turns
        assert (turn.text, turn.reasoning) == (wanted.text, wanted.reasoning)
        assert [(call.name, json.loads(call.arguments)) for call in turn.calls] == seen.calls
        assert reply.complete == seen.reply.complete
        if case["expect"] == "text":
            assert data == b"".join(events)


def test_deepseek_recordings_pass_byte_for_byte():
    accepted = [
        each
        for each in recordings()
        if each["status"] == 200 and each["dialect"] != "other" and each["request"]
    ]
    unchanged = 0
    for recording in accepted:
        data, dialect = recording["response"].encode(), recording["dialect"]
        expected = expecting(declared({"tools": recording["request"].get("tools")}))
        if "event-stream" in recording["content_type"]:
            chunks = [data[at : at + 509] for at in range(0, len(data), 509)]
            out, reply = pass_through(dialect, chunks, expected)
        else:
            _, out, reply = mend_whole(dialect, data, expected)
        if recording["host"] == "api.deepseek.com":
            is_cut = reply.turns[0].finish == "length" and b'"tool_calls"' in data
            assert reply.complete and reply.usage, recording["id"]
            assert (out == data) != is_cut, recording["id"]
            unchanged += out == data
        errors = {finding.code for finding in reply.findings if finding.severity == "error"}
        # Three of Together's recorded streams really end in half a call.
        allowed = {"SSE_TOOL_ARGUMENTS_INVALID"} if "together" in recording["host"] else set()
        assert errors <= allowed, recording["id"]
    assert unchanged > 250
