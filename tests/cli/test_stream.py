import json

import pytest

from tests.saved.samples import (
    CHUNKS,
    COMPACT,
    LEAK,
    REQUEST,
    STREAM,
    STREAM_FILES,
    chunk,
    entry,
    har,
    sse,
)
from tests.support import seekmend

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "read", "parameters": SCHEMA}}]


def calling(arguments, name="read"):
    function = {"name": name, "arguments": arguments}
    call = {"index": 0, "id": "c", "type": "function", "function": function}
    thought = chunk({"reasoning_content": "my thought", "content": "my text"})
    return sse([thought, chunk({"tool_calls": [call]}), chunk({}, "tool_calls")])


def stream(text, *flags):
    done = seekmend("stream", "-", "--format", "json", *flags, stdin=text)
    return done.returncode, json.loads(done.stdout)


def codes(report):
    return [finding["code"] for finding in report["findings"]]


def test_the_doctors_facts_are_there_and_the_text_only_on_request():
    status, report = stream(calling('{"path": "my file"}'), "--show-text")
    assert (status, report["kind"], report["findings"]) == (0, "stream", [])
    function = {"name": "read", "arguments": '{"path": "my file"}'}
    facts = {
        "data_chunks": 3,
        "empty_choices": 0,
        "done_seen": True,
        "finish_reasons": ["tool_calls"],
        "content": "my text",
        "reasoning_content": "my thought",
        "tool_calls": [{"index": 0, "id": "c", "type": "function", "function": function}],
        "observed_tool_indices": [0],
        "interleaved_tool_indices": False,
    }
    assert {name: report["facts"][name] for name in facts} == facts
    assert "my " not in json.dumps(stream(calling('{"path": "my file"}')))


@pytest.mark.parametrize("prefix", ["", "HTTP/2 200\r\ncontent-type: text/event-stream\r\n\r\n"])
def test_a_finding_points_at_its_event(prefix):
    done = seekmend("stream", "-", stdin=prefix + STREAM.replace('"lo"}', '"lo"'))
    line = prefix.count("\n") + 3
    assert done.returncode == 1
    assert done.stdout.startswith(f"<stdin>:{line}:7: error SSE_JSON_INVALID events[1]: ")


@pytest.mark.parametrize("name", ["curl -v", "log", "jq", "har"])
def test_a_good_stream_passes_however_it_was_saved(name):
    status, report = stream(STREAM_FILES[name], "--fail-on-warning", "--show-text")
    assert (status, report["facts"]["content"]) == (0, "Hello")


def test_a_saved_refusal_is_named_by_its_cause():
    body = json.dumps({"error": {"message": "Thinking mode does not support this tool_choice"}})
    status, report = stream(f"HTTP/2 400\r\n\r\n{body}")
    assert (status, codes(report)) == (1, ["TOOL_CHOICE_FORCED"])


def test_a_cut_stream_and_an_empty_one_fail():
    assert stream(json.dumps(CHUNKS[0]))[0] == 1
    assert codes(stream("")[1]) == ["SSE_EMPTY"]


@pytest.mark.parametrize("given", [TOOLS, {"tools": TOOLS}, REQUEST | {"tools": TOOLS}])
def test_calls_are_checked_against_the_request_or_its_tools(tmp_path, given):
    (path := tmp_path / "request.json").write_text(json.dumps(given))
    wrapped = calling('{"arguments": {"path": "a"}}')
    assert codes(stream(wrapped, "--request", path)[1]) == ["SSE_TOOL_ARGUMENTS_WRAPPED"]


def test_in_a_har_each_reply_meets_its_own_request():
    asked = json.dumps(REQUEST | {"tools": TOOLS})
    capture = har(entry(asked, calling("{}")), entry(asked, calling("{}", "write")))
    assert [each["entry"] for each in stream(capture)[1]["findings"]] == [2]


def test_markup_from_another_model_on_a_relay_is_only_a_warning():
    leaking = sse([chunk({"content": LEAK}, "stop") | {"model": "tuned"}])
    assert codes(stream(leaking)[1]) == ["DSML_CALL_LEAKED"]
    assert codes(stream(leaking, "--profile", "relay")[1]) == ["DSML_OTHER_MODEL"]
    assert stream(leaking, "--profile", "relay", "--match", "tun*")[0] == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (COMPACT, "use `seekmend check`"),
        ("Dear diary", "not JSON"),
        (har(entry(COMPACT, "<html>502</html>")), "not a stream"),
    ],
    ids=["request", "prose", "html"],
)
def test_what_is_no_stream_exits_2(text, cause):
    done = seekmend("stream", "-", stdin=text)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("seekmend: <stdin>:")
    assert cause in done.stderr
