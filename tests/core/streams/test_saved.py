import json

import pytest

from seekmend.core.errors import InputError
from seekmend.core.streams.reply import Expected
from seekmend.core.streams.saved import inspect_stream
from tests.agent import DIALECTS
from tests.core.streams.upstream import Said, call_chunk, chat, event

TURN = Said("Secret thought.", "Secret answer.", [("c1", "read", '{"secret": 1}')], "tool_calls")
SAVINGS = {
    "as it came": lambda text: text,
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no blank lines": lambda text: text.replace("\n\n", "\n"),
    "a title and indents": lambda text: "My reply\n\n  " + text.replace("\n", "\n  "),
    "several data lines": lambda text: text.replace('data: {"', 'data: {\ndata: "'),
    "JSON lines": lambda text: "\n".join(
        line[6:] for line in text.split("\n") if line.startswith("data: {")
    ),
}


def inspect(text, show_text=False):
    text = text if isinstance(text, str) else b"".join(text).decode()
    return inspect_stream(text, source="file", expected=Expected(), show_text=show_text)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("saving", [*SAVINGS, "whole"])
def test_every_form_gives_the_same_facts(dialect, saving):
    if saving == "whole":
        text = json.dumps(json.loads(TURN.whole(dialect)), indent=2)
    else:
        text = SAVINGS[saving](b"".join(TURN.events(dialect)).decode())
    report, offsets = inspect(text, show_text=True)
    facts = report.facts
    assert (report.findings, facts["dialect"]) == ([], dialect)
    assert (facts["content"], facts["reasoning_content"]) == (TURN.text, TURN.reasoning)
    assert json.loads(facts["tool_calls"][0]["function"]["arguments"]) == {"secret": 1}
    assert all(text[offset] in "{[" for offset in offsets)
    assert "secret" not in json.dumps(inspect(text)[0].to_dict()).lower()


def test_a_finding_points_at_its_event():
    events = TURN.events("chat")
    events[2:2] = b": keep-alive\n\n", b"data: {oops\n\n"
    report, offsets = inspect(events)
    assert [(each.code, each.path) for each in report.findings] == [
        ("SSE_JSON_INVALID", "events[2]")
    ]
    assert b"".join(events)[offsets[2] :].startswith(b"{oops")


def test_valid_oddities_are_only_mentioned():
    events = chat(
        call_chunk("{", id="c1", name="read"),
        call_chunk("{}", id="c2", name="read", index=1),
        call_chunk(None),
        call_chunk("}"),
        event({"choices": []}),
    )
    report, _ = inspect(events)
    assert [each.severity for each in report.findings] == ["info"] * 3
    facts = report.facts
    assert (facts["data_chunks"], facts["empty_choices"], facts["done_seen"]) == (7, 1, True)
    assert (facts["observed_tool_indices"], facts["interleaved_tool_indices"]) == ([0, 1], True)


def test_leaked_markup_is_an_error():
    text = (
        '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="x">\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>'
    )
    report, _ = inspect(Said(text=text).events("chat"))
    assert [each.code for each in report.errors] == ["DSML_CALL_LEAKED"]


def test_the_upstreams_error_text_needs_show_text():
    text = json.dumps({"error": {"message": "Bad key sk-1", "type": "auth_error"}}, indent=1)
    report, _ = inspect(text)
    assert [(each.code, each.subject) for each in report.errors] == [
        ("SSE_UPSTREAM_ERROR", "auth_error")
    ]
    assert "sk-1" not in json.dumps(report.to_dict())
    assert inspect(text, show_text=True)[0].facts["error"] == "Bad key sk-1"


@pytest.mark.parametrize("text", ["", ": keep-alive\n\n", "data: [DONE]\n"])
def test_no_chunks(text):
    assert [each.code for each in inspect(text)[0].errors] == ["SSE_EMPTY"]


@pytest.mark.parametrize("text", ["Dear diary", '{"model": "m", "messages": []}'])
def test_what_is_no_reply(text):
    with pytest.raises(InputError):
        inspect(text)
