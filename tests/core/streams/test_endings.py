"""Cuts, errors and odd finishes; what is held, and when a turn counts as ended."""

import json

import pytest

from seekmend.core.streams import channels, mend_whole, notes, open_stream, outbox, reader
from seekmend.core.streams.reply import Usage
from tests.agent import DIALECTS
from tests.core.streams.client import expecting, pass_through, streamed, whole
from tests.core.streams.upstream import DONE, Said, call_chunk, chat, chunk, event

CALLS = [("c1", "read", '{"path": "a"}'), ("c2", "list", '{"path": "b"}')]
TURN = Said("Think.", "Look.", CALLS, "tool_calls")
LEAK = (
    '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="read">\n<｜DSML｜parameter name="path" '
    'string="true">{}</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>'
)
SECRET = "sk-secret in a prompt"
every_dialect = pytest.mark.parametrize("dialect", DIALECTS)


def finish_at(dialect, events):
    return len(events) - (1 if dialect == "responses" else 2)


@every_dialect
def test_text_flows_and_calls_wait_for_the_end(dialect):
    events, reading = TURN.events(dialect), open_stream(dialect, expecting())
    first_call = next(at for at, each in enumerate(events) if b'"c1"' in each)
    finish = finish_at(dialect, events)
    assert [reading.feed(each) for each in events[:first_call]] == events[:first_call]
    assert not any(map(reading.feed, events[first_call:finish]))
    assert reading.started and not reading.ended

    assert reading.feed(events[finish]) == b"".join(events[first_call : finish + 1])
    [turn] = reading.reply.turns
    assert reading.ended and (turn.reasoning, turn.text) == ("Think.", "Look.")
    assert [(call.id, call.name, call.arguments) for call in turn.calls] == CALLS
    tags = {"chat": ("reasoning_content", ""), "messages": ("", "sig"), "responses": ("", "rs_1")}
    assert (turn.reasoning_field, turn.reasoning_tag) == tags[dialect]
    reading.feed(events[-1])
    assert reading.finished and reading.close("closed") == b""


def test_chat_text_does_not_wait_behind_a_call():
    reading = open_stream("chat", expecting())
    reading.feed(call_chunk("{", id="c1", name="read"))
    assert reading.feed(text := chunk({"content": "Meanwhile"})) == text


@every_dialect
def test_words_do_not_wait_for_the_markup_after_them(dialect):
    events = Said(text="See x<" + "y now.", size=6).events(dialect)
    reading = open_stream(dialect, expecting())
    upto = next(at for at, each in enumerate(events) if b"See x<" in each) + 1
    assert b'"See x"' in reading.feed(b"".join(events[:upto]))
    assert streamed(dialect, events).text == "See x<y now."


@every_dialect
@pytest.mark.parametrize("last", ["<", " <", "< ", "</", "><"])
def test_a_lone_angle_needs_no_scanner(dialect, last, monkeypatch):
    monkeypatch.delattr(channels, "Scanner")
    text = f"{last:>2}ab{last:>2}"
    events = Said(text, text, CALLS, "tool_calls", size=2).events(dialect)
    for chunks in events, [b"".join(events)]:
        seen = streamed(dialect, chunks)
        assert (seen.data, seen.codes) == (b"".join(events), [])


@every_dialect
@pytest.mark.parametrize("how", ["closed", "dropped", "stalled"])
def test_a_cut_anywhere_before_the_finish_is_an_error(dialect, how):
    events = TURN.events(dialect)
    for count in range(1, finish_at(dialect, events) + 1):
        seen = streamed(dialect, [*events[:count], events[count][:40]], how=how)
        assert seen.codes == ["SSE_STALLED" if how == "stalled" else "SSE_CUT"]
        assert seen.codes[0] in seen.error and b'"c1"' not in seen.data


@pytest.mark.parametrize("dialect", ["chat", "messages"])
def test_a_cut_after_the_finish_is_none(dialect):
    events = TURN.events(dialect)[:-1]
    seen = streamed(dialect, events, how="dropped")
    assert (seen.data, seen.codes, len(seen.calls)) == (b"".join(events), [], 2)


@every_dialect
def test_a_last_event_without_its_blank_line_counts(dialect):
    events = TURN.events(dialect)
    data = b"".join(events[: finish_at(dialect, events) + 1])
    assert streamed(dialect, [data[:-2]]).data == data


@every_dialect
@pytest.mark.parametrize("finish", ["length", "content_filter", "insufficient_system_resource"])
def test_no_call_survives_an_abnormal_finish(dialect, finish):
    said = Said("Think.", "Look.", CALLS, finish)
    for seen in streamed(dialect, said.events(dialect)), whole(dialect, said.whole(dialect)):
        assert seen.is_told and len(seen.codes) == 1
        assert (seen.error is None) == (finish == "length")


@pytest.mark.parametrize(
    ("said", "code", "fails"),
    [
        (Said("Think.", finish="length"), "SSE_NO_ANSWER", False),
        (Said("Think.", " \n"), "SSE_NO_ANSWER", False),
        (Said("Think.", finish="tool_calls"), "SSE_TOOL_CALL_LOST", True),
        (Said(text="Hi", finish="tool_calls"), "SSE_TOOL_CALL_LOST", False),
        (Said(text="Hi", finish="eos"), "SSE_FINISH_REASON_UNKNOWN", False),
        (Said(text="Hi", finish="insufficient_system_resource"), "SSE_CUT", True),
        (Said(calls=CALLS, finish="stop"), "SSE_FINISH_REASON_WRONG", False),
    ],
)
@pytest.mark.parametrize("dialect", ["chat", "messages"])
def test_odd_finishes(dialect, said, code, fails):
    for seen in streamed(dialect, said.events(dialect)), whole(dialect, said.whole(dialect)):
        assert (seen.codes, seen.error is not None) == ([code], fails)


@pytest.mark.parametrize(
    ("said", "code", "fails"),
    [
        (Said(text="Hi", finish=None), "SSE_FINISH_REASON_MISSING", False),
        (Said(calls=CALLS, finish=None), "SSE_FINISH_REASON_WRONG", False),
        (Said("Think.", finish=None), "SSE_CUT", True),
        (Said(calls=[("c1", "read", '{"pa')], finish=None), "SSE_CUT", True),
        (Said(calls=[("c1", "now", "")], finish=None), "SSE_CUT", True),
    ],
)
def test_an_end_marker_without_a_finish_reason(said, code, fails):
    seen = streamed("chat", [*said.events("chat"), DONE])
    assert (seen.codes, seen.error is not None) == ([code], fails)


@every_dialect
@pytest.mark.parametrize(
    "error",
    [
        event({"error": {"message": SECRET, "code": "overloaded"}, "choices": []}),
        event({"type": "error", "error": {"message": SECRET}}, named=True),
        event({"type": "error", "message": SECRET}, named=True),
        event({"object": "error", "message": SECRET}),
        event({"error": SECRET}),
        f"event: error\ndata: {SECRET}\n\n".encode(),
        json.dumps({"error": {"message": SECRET}}).encode(),
    ],
)
def test_an_upstream_error_reaches_the_client_but_no_finding(dialect, error):
    for before in [], TURN.events(dialect)[:-4]:
        data, reply = pass_through(dialect, [*before, error])
        assert [finding.code for finding in reply.findings] == ["SSE_UPSTREAM_ERROR"]
        assert "secret" not in repr(reply.findings) and b'"c1"' not in data
        assert SECRET in streamed(dialect, [*before, error]).error


def test_a_failed_response_loses_its_half_call():
    events = Said(calls=[("c1", "read", '{"pa')]).events("responses")
    last = json.loads(events.pop().split(b"data: ")[1]) | {"type": "response.failed"}
    last["response"] |= {"status": "failed", "error": {"code": "server_error", "message": "No."}}
    seen = streamed("responses", [*events, event(last, named=True)])
    assert (seen.error, seen.calls) == ("No.", [])


@every_dialect
@pytest.mark.parametrize("body", [b"", b"\n\n", b"<html>", b"[]", b"{}", b'\n{"error": "late"}'])
def test_a_whole_reply_that_is_none(dialect, body):
    assert "502" in whole(dialect, body).error
    assert mend_whole(dialect, body, expecting(observe=True))[:2] == (200, body)


@every_dialect
@pytest.mark.parametrize("margin", [b"", b"\n\n"])
def test_a_whole_reply_in_place_of_a_stream_is_named_as_that(dialect, margin):
    seen = streamed(dialect, [margin, TURN.whole(dialect), margin])
    assert seen.codes == ["SSE_NOT_A_STREAM"] and seen.is_told


@every_dialect
def test_a_sound_whole_reply_is_the_same_object(dialect):
    body = b"\n\n" + TURN.whole(dialect)
    status, out, reply = mend_whole(dialect, body, expecting())
    assert (status, reply.findings, reply.usage) == (200, [], Usage(30, 20, 7))
    assert out is body


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b'{"choices": [{"delta": {"cont', "SSE_JSON_INVALID"),
        (b"[1]", "SSE_PAYLOAD_INVALID"),
        (b'{"choices": 1}', "SSE_CHOICES_INVALID"),
        (b'{"choices": [1]}', "SSE_CHOICE_INVALID"),
        (b'{"choices": [{"delta": 1}]}', "SSE_DELTA_INVALID"),
        (b'{"choices": [{"delta": {"tool_calls": 1}}]}', "SSE_TOOL_DELTAS_INVALID"),
        (b'{"choices": [{"delta": {"tool_calls": [1]}}]}', "SSE_TOOL_DELTA_INVALID"),
    ],
)
def test_a_malformed_event_ends_the_turn(data, code):
    events = TURN.events("chat")
    events.insert(-4, b"data: %b\n\n" % data)
    assert code in streamed("chat", events).error
    out, reply = pass_through("chat", events, expecting(observe=True))
    assert (out, [each.code for each in reply.findings]) == (b"".join(events), [code])


@pytest.mark.parametrize(
    ("events", "code"),
    [
        (Said(calls=[("c1", "read", '{"pa')], finish="tool_calls"), "SSE_TOOL_ARGUMENTS_INVALID"),
        (
            Said(calls=[("c1", "read", '{"path": "\n"}')], finish="tool_calls"),
            "SSE_TOOL_ARGUMENTS_MALFORMED",
        ),
        (Said(calls=CALLS, finish=None), "SSE_CUT"),
        (Said(calls=CALLS, finish="length"), "SSE_TOOL_CALL_AT_LIMIT"),
        (Said(text=LEAK), "DSML_CALL_RECOVERED"),
        (Said(text=LEAK[:90]), "DSML_INVALID_CALL"),
    ],
)
@every_dialect
def test_an_ignored_rule_neither_reports_nor_mends(dialect, events, code):
    events = events.events(dialect)
    assert [each.code for each in pass_through(dialect, events)[1].findings] == [code]
    data, reply = pass_through(dialect, events, expecting(ignore=frozenset([code])))
    assert (data, reply.findings) == (b"".join(events), [])


@every_dialect
def test_a_leak_is_left_when_observing_or_told_to(dialect):
    events = Said(text=LEAK).events(dialect)
    for options, codes in ({"observe": True}, ["DSML_CALL_LEAKED"]), ({"dsml": False}, []):
        data, reply = pass_through(dialect, events, expecting(**options))
        assert (data, [each.code for each in reply.findings]) == (b"".join(events), codes)
        assert (reply.turns[0].text, reply.turns[0].calls) == (LEAK, [])


@every_dialect
def test_what_waits_is_joined_past_a_size(dialect, monkeypatch):
    monkeypatch.setattr(outbox, "JOIN_AFTER_BYTES", 2000)
    long = "x" * 3000
    native = Said(calls=[("c1", "read", json.dumps({"path": long}))], finish="tool_calls")
    for said in native, Said(text=LEAK.format(long)):
        seen = streamed(dialect, said.events(dialect))
        assert seen.calls == [("read", {"path": long})] and "SSE_DELTAS_JOINED" in seen.codes
    draft = LEAK.format(long) + "\nNo, wait."
    assert streamed(dialect, Said(draft, "Hi").events(dialect)).reasoning == draft


def test_an_endless_event_or_call_is_an_error(monkeypatch):
    monkeypatch.setattr(reader, "MAX_BYTES", 5000)
    monkeypatch.setattr(notes, "MAX_BYTES", 5000)
    for chunks in [b"data: ", *[b"x" * 999] * 9], chat(*[call_chunk("x" * 999)] * 9):
        assert "SSE_TOO_LARGE" in streamed("chat", chunks).error
        assert pass_through("chat", chunks, expecting(observe=True))[0] == b"".join(chunks)


def test_a_fault_of_ours_loses_no_byte(monkeypatch):
    monkeypatch.setattr("seekmend.core.streams.draft.are_sound", lambda *_: 1 / 0)
    events = TURN.events("chat")
    data, reply = pass_through("chat", events)
    assert (data, [each.code for each in reply.findings]) == (b"".join(events), ["SSE_UNREAD"])


def test_a_hang_up_is_no_finding():
    reading = open_stream("chat", expecting())
    reading.feed(b"".join(TURN.events("chat")[:-4]))
    reading.abandon()
    assert (reading.close("dropped"), reading.reply.findings) == (b"", [])
    assert (reading.reply.turns[0].finish, reading.reply.complete) == (None, False)
