"""Framing, any split into chunks, and the fast path against the full reader."""

import json
import random

import pytest

from seekmend.core.streams import sse
from tests.agent import DIALECTS
from tests.core.streams.client import pass_through, streamed
from tests.core.streams.properties import MENDING, check_other_readers, check_stream
from tests.core.streams.upstream import Said, chat, chunk

every_dialect = pytest.mark.parametrize("dialect", DIALECTS)
TURN = Said(
    "想 🌍 a\u2028b", 'Say "data: x"\n\n', [("c1", "read", '{"path": "é"}')], "tool_calls", 2
)
FRAMINGS = {
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "CR": lambda data: data.replace(b"\n", b"\r"),
    "no space": lambda data: data.replace(b"data: {", b"data:{"),
    "comments and ids": lambda data: data.replace(b"data: {", b": hm\nid: 7\nretry: 1\ndata: {"),
    "more blank lines": lambda data: data.replace(b"\n\n", b"\n\n\n: keep-alive\n\n"),
    "several data lines": lambda data: data.replace(b'data: {"', b'data: {\ndata: "'),
    "unknown events": lambda data: data.replace(
        b"\n\n", b'\n\nevent: x\ndata: {"type":"x"}\n\n', 3
    ),
}
WORDS = ["a", " b", "<", " <", "</", "x<", "\n", '"', "\\", "%d", "检", "🌍", "`", "<｜DSML｜", "}"]
WORDS += ["< ", "><", "|", "```\n"]
BLOCK = (
    '\n<｜DSML｜tool_calls>\n<｜DSML｜invoke name="read">\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>'
)
JUNK = [None, True, -1, 1, "", "x", "\ud83d", [], [1], {}, {"a": 1}]


@every_dialect
@pytest.mark.parametrize("framing", FRAMINGS)
def test_valid_framing_passes_unchanged(dialect, framing):
    data = FRAMINGS[framing](b"".join(TURN.events(dialect)))
    wanted = pass_through(dialect, TURN.events(dialect))[1]
    for size in 1, 7, len(data):
        chunks = [data[at : at + size] for at in range(0, len(data), size)]
        assert pass_through(dialect, chunks) == (data, wanted)


@every_dialect
def test_framing_that_sdks_misread_is_put_right(dialect):
    events = TURN.events(dialect)
    broken = [b"\xef", b"\xbb\xbf", events[0], b"data:\n\n", b"data: ping\n\n", *events[1:]]
    assert streamed(dialect, broken).data == b"".join(events)


def test_messages_events_get_their_names():
    events = TURN.events("messages")
    seen = streamed("messages", [each.partition(b"\n")[2] for each in events])
    assert (seen.data, seen.codes) == (b"".join(events), ["SSE_FRAMING"])


def test_an_emoji_shared_by_two_deltas_is_stored_whole():
    events = chat(*(chunk({"content": half}) for half in "a\ud83c\udf0d\ud83c"), finish="stop")
    data, reply = pass_through("chat", events)
    assert (data, reply.turns[0].text) == (b"".join(events), "a🌍\ufffd")


def test_escaped_markup_is_not_missed_by_the_fast_path():
    data = b"".join(Said(text="Let me look." + BLOCK.replace("read", "now")).events("chat"))
    assert streamed("chat", [data.replace(b"<", b"\\u003c")]).calls == [("now", {})]


@every_dialect
def test_runs_are_not_decoded_event_by_event(dialect, monkeypatch):
    decoded = []
    parse = sse.parse
    monkeypatch.setattr(sse, "parse", lambda raw: decoded.append(raw) or parse(raw))
    said = Said(
        "a < b " * 200, "c" * 999, [("c1", "read", json.dumps({"path": "d" * 999}))], size=2
    )
    events = said.events(dialect)
    for chunks in events, [b"".join(events)]:
        decoded.clear()
        assert pass_through(dialect, chunks)[1].turns[0].reasoning == said.reasoning
        assert len(decoded) < 25


def test_two_broken_events_do_not_make_two_strings_of_a_run():
    events = Said(text="abcd", size=1).events("chat")
    events[2], events[3] = events[2].replace(b'"b"', b'"b\\"'), events[3].replace(b'"c"', b'","c"')
    assert streamed("chat", [b"".join(events)]).codes == ["SSE_JSON_INVALID"]


def test_a_split_delta_does_not_renumber_the_rest_of_a_response():
    events = Said(text="See x<y now, and then some more.", size=6).events("responses")
    data, _ = pass_through("responses", events)
    assert data.count(b"data: ") == len(events)
    assert data.endswith(b"".join(events[5:])) and b'"<y now,"' in data


def random_turn(rng):
    def prose():
        return "".join(rng.choices(WORDS, k=rng.randrange(12))) + BLOCK * (rng.random() < 0.3)

    calls = [(f"c{n}", "read", json.dumps({"path": prose()})) for n in range(rng.randrange(3))]
    finish = rng.choice(["stop", "tool_calls", "tool_calls", "length", None])
    return Said(prose(), prose(), calls, finish, rng.randint(1, 9))


def random_cuts(rng, data):
    return sorted(rng.choices(range(len(data) + 1), k=rng.choice([0, 3, 80])))


@every_dialect
def test_any_split_gives_the_same_result(dialect):
    rng = random.Random(1)
    for _ in range(80):
        data = b"".join(random_turn(rng).events(dialect))
        _, reply = check_stream(dialect, data, cuts := random_cuts(rng, data))
        middle = cuts[len(cuts) // 2] if cuts else 0
        seen = streamed(dialect, [data[:middle], data[middle:]], MENDING)
        assert seen.codes == [finding.code for finding in reply.findings]


def retyped(value, rng):
    """The value with one node replaced by junk, or one key dropped."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice(JUNK)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.15:
        del value[key]
    else:
        value[key] = retyped(value[key], rng)
    return value


def damaged(events, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.choice([rng.randrange(len(events)), max(len(events) - rng.randint(1, 6), 0)])
        head, _, data = events[at].partition(b"data: ")
        action = rng.random()
        if action < 0.6 and data.startswith(b"{"):
            value = json.dumps(retyped(json.loads(data), rng)).encode()
            events[at] = b"%bdata: %b\n\n" % (head, value)
        elif action < 0.8 or len(events) < 2:
            events.insert(rng.randrange(len(events)), events[at])
        else:
            del events[at]
    return b"".join(events)


@every_dialect
def test_damaged_replies_never_break_a_rule(dialect, rounds=250, seed=2):
    rng = random.Random(seed)
    for _ in range(rounds):
        said = random_turn(rng)
        data = damaged(said.events(dialect), rng)
        check_stream(dialect, data, random_cuts(rng, data))
        check_other_readers(dialect, data)
        body = retyped(json.loads(said.whole(dialect)), rng)
        check_other_readers(dialect, json.dumps(body).encode())
