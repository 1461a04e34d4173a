"""A whole call or a visible error."""

import json

import pytest

from seekmend.core.streams import open_stream
from seekmend.core.streams.reply import DeclaredTool, Expected
from tests.agent import DIALECTS
from tests.core.streams.client import PATH, TOOLS, expecting, pass_through, streamed, whole
from tests.core.streams.upstream import DONE, Said, call_chunk, chat, chunk, event

A, B = '{"path": "a"}', '{"path": "b"}'
READ_A, READ_B, LIST_B = ("read", {"path": "a"}), ("read", {"path": "b"}), ("list", {"path": "b"})
OPEN = call_chunk("", id="c1", name="read")
HEAD, REST = A[:9], A[9:]


def calling(arguments, name="read", finish="tool_calls"):
    return Said("Think.", "Look.", [("c1", name, arguments)], finish)


ASSEMBLIES = {
    "null id and name": [OPEN, call_chunk(A, id=None, name=None)],
    "id on every delta": [OPEN, call_chunk(HEAD, id="c1"), call_chunk(REST, id="c1")],
    "new id on every delta": [OPEN, call_chunk(HEAD, id="c2"), call_chunk(REST, id="c3")],
    "name in pieces": [call_chunk("", id="c1", name="re"), call_chunk(A, name="ad")],
    "name in snapshots": [call_chunk("", id="c1", name="re"), call_chunk(A, name="read")],
    "name doubled": [call_chunk(A, id="c1", name="readread")],
    "name last": [call_chunk(A, id="c1", type="function"), call_chunk("", name="read")],
    "id last": [call_chunk(HEAD, name="read"), call_chunk(REST, id="c1")],
    "no id": [call_chunk(A, name="read")],
    "no type": [call_chunk(A, id="c1", name="read", type=...)],
    "index from 1": [call_chunk(HEAD, id="c1", name="read", index=1), call_chunk(REST, index=1)],
    "index -1": [call_chunk(A, id="c1", name="read", index=-1)],
    "index as text": [call_chunk(A, id="c1", name="read", index="0")],
    "index counts deltas": [OPEN, call_chunk(HEAD, index=1), call_chunk(REST, index=2)],
    "deltas, then all": [OPEN, call_chunk(HEAD), call_chunk(REST), call_chunk(A)],
    "deltas, then all respelt": [OPEN, call_chunk(A), call_chunk('{"path":"a"}')],
    "some deltas, then all": [OPEN, call_chunk(A[:3]), call_chunk(A[3:6]), call_chunk(A)],
    "{} first": [call_chunk("{}", id="c1", name="read"), call_chunk(HEAD), call_chunk(REST)],
    "{} last": [call_chunk(A, id="c1", name="read"), call_chunk("{}")],
    "an empty delta first": [call_chunk("", id="", name=""), OPEN, call_chunk(A)],
    "the call twice": [call_chunk(A, id="c1", name="read")] * 2,
    "the call at two indices": [call_chunk(A, id="c1", name="read", index=i) for i in (0, 1)],
    "arguments as an object": [call_chunk({"path": "a"}, id="c1", name="read")],
    "finish before the end": [OPEN, call_chunk(HEAD), chunk({}, "tool_calls"), call_chunk(REST)],
    "finish before the call": [chunk({}, "tool_calls"), OPEN, call_chunk(A)],
    "again after the finish": [OPEN, call_chunk(A), chunk({}, "tool_calls"), call_chunk(A)],
}
PAIRS = {
    "one index, deltas": [OPEN, call_chunk(A), call_chunk("", id="c2", name="list"), call_chunk(B)],
    "one index, no ids": [call_chunk(A, name="read"), call_chunk(B, name="list")],
    "one index, by id": [
        call_chunk(HEAD, id="c1", name="read"),
        call_chunk(B, id="c2", name="list"),
        call_chunk(REST, id="c1"),
    ],
    "no index": [
        call_chunk(A, id="c1", name="read", index=...),
        call_chunk(B[:4], id="c2", name="list", index=...),
        call_chunk(B[4:], index=...),
    ],
    "one id": [call_chunk(A, id="c1", name="read"), call_chunk(B, id="c1", name="list", index=1)],
    "a gap": [call_chunk(A, id="c1", name="read"), call_chunk(B, id="c2", name="list", index=4)],
    "a finish after each": [
        call_chunk(A, id="c1", name="read"),
        chunk({}, "tool_calls"),
        call_chunk(B, id="c2", name="list"),
    ],
}
GUESSES = {
    "no name": [call_chunk(A, id="c1", name="")],
    "two objects": [OPEN, call_chunk(A), call_chunk(B)],
    "an id for two objects": [call_chunk(each, id="c1", name="read") for each in (A, B)],
    "snapshots that stop short": [OPEN, call_chunk(A[:4]), call_chunk(A[:11])],
    "whole, then half": [OPEN, call_chunk(A), call_chunk(B[:11], id="c2", name="list", index=1)],
    "no index, two open": [
        call_chunk(HEAD, id="c1", name="read", index=...),
        call_chunk(HEAD, id="c2", name="list", index=...),
        call_chunk(REST, index=...),
        call_chunk(REST, index=...),
    ],
}


@pytest.mark.parametrize("name", [*ASSEMBLIES, *PAIRS])
def test_garbled_deltas_become_ordinary_ones(name):
    seen = streamed("chat", chat(*(ASSEMBLIES | PAIRS)[name]))
    assert seen.calls == ([READ_A, LIST_B] if name in PAIRS else [READ_A])
    assert len({id for id, _, _ in seen.raw_calls if id}) == len(seen.calls)
    assert seen.finish == "tool_calls"
    assert {each.severity for each in seen.reply.findings} <= {"warning"}
    assert seen.codes or name.startswith("finish before")
    assert pass_through("chat", [seen.data])[0] == seen.data


@pytest.mark.parametrize("name", GUESSES)
def test_a_guess_is_an_error(name):
    seen = streamed("chat", chat(*GUESSES[name]))
    assert seen.error and b"tool_calls" not in seen.data and b"[DONE]" not in seen.data
    assert seen.reply.turns[0].finish is None


def test_two_equal_calls_with_their_own_ids_both_run():
    events = chat(*(call_chunk(A, id=f"c{i}", name="read", index=i) for i in (0, 1)))
    seen = streamed("chat", events)
    assert seen.calls == [READ_A, READ_A]
    assert seen.data == b"".join(events)


def test_a_later_stop_does_not_undo_tool_calls():
    seen = streamed("chat", chat(OPEN, call_chunk(A), chunk({}, "tool_calls"), finish="stop"))
    assert (seen.calls, seen.finish) == ([READ_A], "tool_calls")


def test_a_mended_call_keeps_unknown_fields_text_and_usage():
    node = {"id": "c1", "function": {"name": "read", "arguments": A}, "extra_content": {"k": 1}}
    delta = {"role": "assistant", "content": "Hi", "tool_calls": [node]}
    last = json.loads(chunk(delta, "stop")[6:]) | {"usage": {"prompt_tokens": 3}, "cost": 2}
    seen = streamed("chat", [event(last), DONE])
    assert (seen.text, seen.calls, seen.finish) == ("Hi", [READ_A], "tool_calls")
    assert b'"extra_content":{"k":1}' in seen.data and b'"cost":2' in seen.data
    assert seen.data.count(b"prompt_tokens") == 1


def test_choices_keep_their_own_calls():
    def delta(choice, arguments, **node):
        function = {"arguments": arguments} | ({"name": "read"} if node else {})
        return chunk({"tool_calls": [{"index": 0, "function": function} | node]}, index=choice)

    events = [delta(choice, "", id=f"c{choice}", type="function") for choice in (0, 1)]
    events += [delta(0, char) for char in A] + [delta(1, char) for char in B]
    events += [chunk({}, "tool_calls"), chunk({}, "tool_calls", index=1), DONE]
    data, reply = pass_through("chat", [b"".join(events)])
    assert data == b"".join(events)
    assert [turn.calls[0].arguments for turn in reply.turns] == [A, B]

    events[-2:-1] = delta(1, B), chunk({}, "stop", index=1)
    data, _ = pass_through("chat", [b"".join(events)])
    again, reply = pass_through("chat", [data])
    assert (again, reply.findings) == (data, [])
    assert [turn.calls[0].arguments for turn in reply.turns] == [A, B]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("arguments", "value"),
    [
        ('{"path": "a\nb\t\x01\\n"}', {"path": "a\nb\t\x01\n"}),
        ('{\n "path": "a\n"\n}', {"path": "a\n"}),
        ('{"path": "a,}", "n": [1, 2,], }', {"path": "a,}", "n": [1, 2]}),
        ('```json\n{"path": "a"}\n```', {"path": "a"}),
        ('{"path": "a"}}', {"path": "a"}),
        ('{"path": "a"}\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>', {"path": "a"}),
        ('{"path": "a"}{"path": "a"}', {"path": "a"}),
        (json.dumps(A), {"path": "a"}),
        (json.dumps(json.dumps(A)), {"path": "a"}),
        (json.dumps({"arguments": A}), {"path": "a"}),
        ('{"input": {"arguments": {"path": "a"}}}', {"path": "a"}),
        ('{"name": "read", "arguments": {"path": "a"}}', {"path": "a"}),
        ('{"arguments": {"path": "a", "n": 9007199254740993}}', {"path": "a", "n": 2**53 + 1}),
    ],
)
def test_arguments_with_one_reading_are_mended(dialect, arguments, value):
    said = calling(arguments)
    seen = streamed(dialect, said.events(dialect))
    assert (seen.calls, seen.text, seen.reasoning) == ([("read", value)], "Look.", "Think.")
    assert seen.raw_calls[0][0] == "c1"
    assert all(each.mend and each.severity == "warning" for each in seen.reply.findings)
    if dialect != "messages":
        assert whole(dialect, said.whole(dialect)).calls == seen.calls


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "arguments",
    [
        '{"path": "a"',
        '{"path": "a',
        '{"path": "C:\\dir"}',
        '{"path": "say "hi""}',
        "{'path': 'a'}",
        '{"path": NaN}',
        '{"path": "a"} and then',
        '{"path": "a",,}',
        '{"o": {"p": 1}, "path": "a"}}',
        '["a"]',
        '"a"',
        "null",
        " ",
        "[" * 5000,
    ],
    ids=lambda text: text[:20],
)
def test_other_arguments_are_withheld(dialect, arguments):
    said = Said("Think.", "Look.", [("c0", "list", B), ("c1", "read", arguments)], "tool_calls", 99)
    seen = streamed(dialect, said.events(dialect))
    assert "SSE_TOOL_ARGUMENTS_" in seen.error
    assert b"c0" not in seen.data
    if dialect != "messages":
        assert whole(dialect, said.whole(dialect)).error.startswith("Error code: 502")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_empty_arguments_are_an_empty_object_if_none_is_required(dialect):
    assert streamed(dialect, calling("", "now").events(dialect)).calls == [("now", {})]


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        (PATH, '{"arguments": {"file": "a"}}'),
        (PATH, '{"arguments": {"path": "a"}, "path": "b"}'),
        ({"type": "object"}, '{"arguments": {"path": "a"}}'),
        ({"properties": {"path": {}}, "additionalProperties": True}, '{"input": {"path": "a"}}'),
        ({"$ref": "#/$defs/p", "$defs": {"p": {"properties": {"input": {}}}}}, '{"input": {}}'),
        (PATH, '{"path": "\\ud83d", "n": 1e999}'),
    ],
)
def test_look_alikes_are_left_alone(schema, arguments):
    events = calling(arguments).events("chat")
    data, reply = pass_through("chat", events, expecting({"read": DeclaredTool("read", schema)}))
    assert (data, reply.findings) == (b"".join(events), [])


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_client_gets_its_own_name_and_shape(dialect):
    def restore(value):
        return {"path": value["path"]}, ["$.path: too short"]

    expected = Expected(tools={"fs_read": DeclaredTool("fs.read", PATH, restore=restore)})
    said = calling('{"path": "a", "limit": null}', "fs_read")
    for seen in (
        streamed(dialect, said.events(dialect), expected),
        whole(dialect, said.whole(dialect), expected),
    ):
        assert seen.calls == [("fs.read", {"path": "a"})]
        assert "SSE_TOOL_ARGUMENTS_BREAK_SCHEMA" in seen.codes
        assert b"fs_read" not in seen.data


def test_a_recovered_call_gets_its_namespace_or_its_free_text():
    tools = {
        "goals::get": DeclaredTool("get", {}, namespace="goals"),
        "apply_patch": DeclaredTool("apply_patch", None, custom=True),
    }
    text = (
        '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="goals::get">\n</｜DSML｜invoke>\n'
        '<｜DSML｜invoke name="apply_patch">\n<｜DSML｜parameter name="input" string="true">'
        "*** Begin</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>"
    )
    data, reply = pass_through("responses", Said(text=text).events("responses"), expecting(tools))
    _, goal, patch = json.loads(data.rsplit(b"data: ", 1)[1])["response"]["output"]
    assert (goal["name"], goal["namespace"], goal["arguments"]) == ("get", "goals", "{}")
    assert (patch["type"], patch["input"]) == ("custom_tool_call", "*** Begin")
    again, second = pass_through("responses", [data], expecting(tools))
    assert (again, second.findings, second.turns) == (data, [], reply.turns)


@pytest.mark.parametrize("dialect", ["messages", "responses"])
def test_a_whole_call_whose_closing_event_is_missing(dialect):
    events = calling(A).events(dialect)
    del events[-3 if dialect == "messages" else -2]
    seen = streamed(dialect, events)
    assert (seen.calls, seen.codes) == ([READ_A], ["SSE_TOOL_CALL_GARBLED"])


def test_messages_text_after_a_mended_call_keeps_the_blocks_in_sequence():
    events = Said(calls=[("c1", "read", json.dumps(A))]).events("messages")
    text = Said(text="Done.").events("messages")[1:-2]
    events[-2:-2] = [each.replace(b'"index":0', b'"index":1') for each in text]
    seen = streamed("messages", events)
    assert (seen.text, seen.calls, seen.finish) == ("Done.", [READ_A], "tool_use")


def test_responses_deltas_and_item_must_agree():
    events = calling(A).events("responses")
    differing = [each.replace(b'\\"a\\"', b'\\"b\\"') for each in events[-3:]]
    assert streamed("responses", events[:-3] + differing).is_told
    emptied = [each.replace(json.dumps(A).encode(), b'""') for each in events]
    assert streamed("responses", emptied).calls == [READ_A]


def test_an_undeclared_tool_is_only_reported():
    seen = streamed("chat", calling(A, "write").events("chat"), expecting(TOOLS))
    assert (seen.calls, seen.codes) == ([("write", {"path": "a"})], ["SSE_TOOL_UNDECLARED"])
    assert seen.reply.findings[0].subject == "write"


def test_two_calls_of_one_tool_with_neither_id_nor_index():
    events = chat(*(call_chunk(each, name="read", index=...) for each in (A, B)))
    assert streamed("chat", events).calls == [READ_A, READ_B]


@pytest.mark.parametrize("dialect", ["messages", "responses"])
def test_a_call_that_is_opened_twice(dialect):
    events = calling(A).events(dialect)
    opener = next(at for at, each in enumerate(events) if b'"c1"' in each)
    events.insert(opener, events[opener])
    assert streamed(dialect, events).calls == [READ_A]


@pytest.mark.parametrize(
    ("name", "arguments", "finish", "code"),
    [
        ("read", '{"path": "a"}', "function_call", None),
        ("now", "", "stop", None),
        ("read", '{"path": "a', "function_call", "SSE_TOOL_ARGUMENTS_INVALID"),
        ("read", '{"path": "a', "length", "SSE_TOOL_ARGUMENTS_INVALID"),
        ("read", '{"path": "a"}', "length", "SSE_TOOL_CALL_AT_LIMIT"),
        ("read", '{"path": "a"}', "insufficient_system_resource", "SSE_CUT"),
        ("", '{"path": "a"}', "function_call", "SSE_TOOL_NAME_MISSING"),
    ],
)
def test_an_old_function_call_is_whole_or_withheld(name, arguments, finish, code):
    deltas = [{"name": name, "arguments": ""}, *({"arguments": each} for each in arguments)]
    events = chat(*(chunk({"function_call": each}) for each in deltas), finish=finish)
    message = {"role": "assistant", "function_call": {"name": name, "arguments": arguments}}
    body = json.dumps({"choices": [{"message": message, "finish_reason": finish}]}).encode()
    for seen, sent in (streamed("chat", events), b"".join(events)), (whole("chat", body), body):
        if code:
            assert seen.codes == [code] and seen.is_told and b'"path' not in seen.data
        else:
            assert (seen.data, seen.codes) == (sent, [])


def test_text_does_not_wait_for_a_blank_function_call():
    blank = {"name": "", "arguments": ""}
    text = chunk({"content": "Hi", "function_call": blank})
    assert open_stream("chat", expecting()).feed(text) == text
