import json
import random
import re
from contextlib import suppress

import pytest

from seekmend.core.errors import InputError
from seekmend.core.offline import examine
from seekmend.core.record import Record
from seekmend.core.tracking import Tracker, log
from seekmend.saved.comparison import compare, side_of
from seekmend.saved.excerpts import Source
from seekmend.saved.logs import events
from seekmend.saved.reading import parse
from seekmend.saved.settings import Settings
from tests.agent import DIALECTS, PATHS, tool_in
from tests.core.rules.conversations import Writer, request, user
from tests.core.rules.damage import damage
from tests.core.rules.rich import RICH
from tests.saved import samples
from tests.saved.exercise import KIT_LOG, reports, sanitized
from tests.saved.samples import LEAK, chunk, commands, entry, har, sse
from tests.support import cases, recordings

MARK = "QUINCE"
#: Settings and counts are structure, so a secret number is planted only beside them.
NUMBER = 4111111111
#: What a report names, so that the user can find it.
NAMES = {"name", "tool_name", "namespace", "model", "id", "call_id"}
NAMES |= {"finish_reason", "stop_reason", "status"}
PLANTINGS = (
    "{mark}",
    "{text}{mark}",
    "{mark} {text}",
    "{half}{mark}{rest}",
    "{text}\n```{mark}\n> {mark}@example.com `{mark}`",
    '{{"{mark}": ["{mark}", {number}, {mark}',
    "https://{mark}:{mark}@{mark}.com/v1/{mark}?key={mark}#{mark}",
    "data:{mark};base64,{mark}",
    '<｜DSML｜{mark} {mark}="{mark}" string={mark}>{mark}<｜tool▁sep｜>{mark}<think {mark}>',
    "deepseek-{mark}",
    "The supported API model names are a, but you passed {mark}. Pointer '{mark}' does not exist",
    "Invalid schema for function '{mark}': {number} is not of type {mark}",
)


def url(dialect):
    return f"https://api.deepseek.com{PATHS[dialect]}"


def planted(value, rng, rate, *, in_names):
    """With marks in strings, and marked members in objects."""
    if isinstance(value, list):
        return [planted(item, rng, rate, in_names=in_names) for item in value]
    if isinstance(value, dict):
        members = {
            key: item
            if key in NAMES and not in_names
            else planted(item, rng, rate, in_names=in_names)
            for key, item in value.items()
        }
        if rng.random() < rate:
            key = MARK if in_names else "x-api-key"
            members[key] = rng.choice([MARK, NUMBER, [{MARK: NUMBER}], {"index": NUMBER}])
        return members
    if rng.random() >= rate:
        return value
    text = value if isinstance(value, str) else ""
    half, rest = text[: len(text) // 2], text[len(text) // 2 :]
    return rng.choice(PLANTINGS).format(mark=MARK, number=NUMBER, text=text, half=half, rest=rest)


def own_log():
    tracker, history, lines = Tracker(b"key", logged=True), [], []
    for turn in range(3):
        history += [user(f"Question {turn}"), {"role": "assistant", "content": "So."}]
        system = {"role": "developer", "content": f"It is 10:0{turn}."}
        found = examine(json.dumps(request("chat", [system, *history[:-1]])).encode())
        record = Record(turn, "/chat/completions", "chat", b"", found.reading, status=200)
        record.findings = found.report.findings
        lines.append(log.line(tracker.observe(record)).decode())
    return "".join(lines)


def in_lines(text, plant):
    """Plant in each line's JSON."""
    return re.sub(r"(?m)\{.*\}", lambda line: json.dumps(plant(json.loads(line[0]))), text)


def every_kind_of_input(plant):
    schemas = [case["schema"] for case in cases("schemas")[::10]]
    tools = [tool_in("chat", f"t{number}", schema) for number, schema in enumerate(schemas)]
    record = {"role": "tool", "tool_call_id": "a", "content": {"n": NUMBER, "name": "Ann"}}
    bodies = [*RICH.values(), request("chat", [user("Hi"), record], tools=tools)]
    streams = [case["sse"] for case in cases("streams") if case["kind"] != "sse-framing"]
    streams += [sse([chunk({"content": LEAK}, "stop"), {"error": {"message": "No"}}])]
    whole = {"choices": [{"index": 0, "message": {"role": "assistant", "content": LEAK}}]}
    for body in bodies:
        text = json.dumps(plant(body))
        yield text
        yield f"Authorization: {MARK}\n" + commands(text)["bash"].replace("*/*", MARK)
        captured = entry(text, json.dumps(plant(whole)), f"https://{MARK}:{MARK}@a.com/v1?k={MARK}")
        captured["request"]["headers"] = [{"name": MARK, "value": MARK}]
        yield har(captured, entry(MARK, MARK, f"https://{MARK}.com"))
    for stream in streams:
        yield f": {MARK}\nid: {MARK}\nevent: {MARK}\n\n{in_lines(stream, plant)}\ndata: {MARK}\n\n"
    says = samples.dsh_says(samples.DSH_CALL, {"type": "text", "text": LEAK})
    reason = {"kind": "error", "error": {"message": "No"}}
    first, rest = samples.dsh(says, samples.DSH_RESULT, reason=reason).split("\n", 1)
    yield f"{first.replace('/me', MARK)}\n{in_lines(rest, plant)}"
    plain = [{"type": "request", **RICH["chat"]}, {"type": "response", **whole["choices"][0]}]
    for lines in (KIT_LOG, own_log(), "\n".join(map(json.dumps, plain))):
        yield f"{lines.splitlines()[0]}\n{MARK}\n{in_lines(lines, plant)}"


def assert_unmarked(text):
    found = re.search(f"(?i){MARK}|{NUMBER}", text)
    assert not found, text[max(found.start() - 150, 0) : found.end() + 50]


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.3, 1])
def test_no_mark_survives_in_a_copy_or_in_a_report_on_it(rate):
    rng, copies = random.Random(rate), 0
    for _ in range(2):
        for text in every_kind_of_input(lambda value: planted(value, rng, rate, in_names=True)):
            assert MARK in text or rate < 1
            with suppress(InputError):
                copy, notes = sanitized(text)
                copies += 1
                assert_unmarked(copy + "".join(notes) + reports(copy))
    assert copies > 60


@pytest.mark.parametrize("rate", [0.02, 0.1, 1])
def test_a_report_on_the_original_holds_names_at_most(rate):
    rng = random.Random(rate)
    for text in every_kind_of_input(lambda value: planted(value, rng, rate, in_names=False)):
        with suppress(InputError):
            assert_unmarked(reports(text))


def test_a_guess_cannot_be_tested_against_a_stand_in():
    text = json.dumps([user("1234"), user("1234"), user("1235")])
    first, second = ([each["content"] for each in json.loads(sanitized(text)[0])] for _ in "ab")
    assert first[0] == first[1] != first[2]
    assert not set(first) & set(second)
    for lines, digest in ((KIT_LOG, "sha256=(\\w+)"), (own_log(), r'\d,"([\w+/]{12})"[],]')):
        digests = re.findall(digest, lines)
        assert digests
        assert not any(map(sanitized(lines)[0].count, digests))


def assert_same_findings(text):
    assert sanitized(text)[1] == [], text


def test_the_labelled_requests_and_schemas_keep_their_findings():
    for case in cases("requests"):
        body = case.get("body_text") or json.dumps(case["body"])
        assert_same_findings(body)
        assert_same_findings(har(entry(body, url=f"https://api.deepseek.com{case['path']}")))
    for case in cases("schemas"):
        body = request(
            "chat", [user("Hi")], tools=[tool_in("chat", "t", case["schema"], strict=True)]
        )
        assert_same_findings(json.dumps(body | {"base_url": "https://api.deepseek.com/beta"}))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_damaged_conversations_keep_their_findings(dialect):
    for seed in range(150):
        rng = random.Random(seed)
        writer = Writer(rng, dialect)
        body = writer.request()
        damage(rng, writer, body)
        assert_same_findings(har(entry(json.dumps(body), url=url(dialect))))


def test_broken_streams_and_arguments_stay_broken():
    for case in cases("streams"):
        asked = request(case["dialect"], [user("Hi")], tools=case["tools"])
        assert_same_findings(case["sse"] or ":\n\n")
        assert_same_findings(har(entry(json.dumps(asked), case["sse"], url(case["dialect"]))))


def test_leaked_markup_still_leaks_and_quoted_markup_is_still_quoted():
    for case in cases("dsml"):
        texts = {"reasoning_content": case["reasoning"], "content": case["content"]}
        deltas = [
            {key: text[at : at + 7]} for key, text in texts.items() for at in range(0, len(text), 7)
        ]
        stream = sse([*map(chunk, deltas), chunk({}, case["finish_reason"])])
        assert_same_findings(stream)
        asked = request("chat", [user("Hi")], tools=case["tools"])
        assert_same_findings(har(entry(json.dumps(asked), stream)))


def test_recorded_exchanges_keep_their_findings():
    for each in recordings()[::3]:
        if each["request"]:
            address = f"https://{each['host']}{each['path']}"
            assert_same_findings(har(entry(json.dumps(each["request"]), each["response"], address)))


def plain_log(*systems):
    lines = []
    for turn, system in enumerate(systems):
        history = [user("Go"), {"role": "assistant", "content": "So."}] * (turn + 1)
        asked = request("chat", [{"role": "system", "content": system}, *history[:-1]])
        lines += [{"type": "request", **asked}, {"type": "response", "message": history[-1]}]
    return "\n".join(map(json.dumps, lines))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (KIT_LOG, "REASONING_CONTENT_MISSING"),
        (own_log(), "CACHE_VOLATILE_TEXT"),
        (plain_log("It is 10:01.", "It is 10:02."), "CACHE_VOLATILE_TEXT"),
        (plain_log("Plan it.", "Build it."), "CACHE_SYSTEM_CHANGED"),
    ],
    ids=["kit", "own", "plain with a clock", "plain with a mode"],
)
def test_a_log_keeps_its_diagnosis(tmp_path, text, code):
    def diagnosis(lines):
        (tmp_path / "log").write_text(lines, encoding="utf-8")
        return [
            (event.turn, event.status, finding.code, finding.path, finding.severity)
            for event in events(tmp_path / "log")
            for finding in event.findings
        ]

    assert code in [each[2] for each in diagnosis(text)]
    assert diagnosis(sanitized(text)[0]) == diagnosis(text)


@pytest.mark.parametrize(
    "around",
    [
        lambda text: request("chat", [{"role": "system", "content": text}, user("Go")]),
        lambda text: request("chat", [{"role": "developer", "content": text}, user("Go")]),
        lambda text: request("messages", [user("Go")], system=[{"type": "text", "text": text}]),
        lambda text: request("responses", [user("Go")], instructions=text),
    ],
    ids=["system", "developer", "messages", "responses"],
)
def test_a_clock_in_a_system_prompt_is_still_a_clock(around):
    text = "\n".join(json.dumps(around(f"It is 10:0{minute}.")) for minute in (1, 2))
    copy = parse(Source("f", sanitized(text)[0]))
    sides = (side_of(copy, Settings(), number) for number in (1, 2))
    assert compare(*sides).finding.code == "CACHE_VOLATILE_TEXT"


def test_other_texts_do_not_show_that_only_a_number_differs():
    copy = sanitized(json.dumps([user("My PIN is 1234"), user("My PIN is 1235")]))[0]
    first, second = (set(each["content"].split()) for each in json.loads(copy))
    assert not first & second


def test_a_value_is_judged_by_its_place_however_often_it_came_before():
    counted = chunk({"content": "Hi"}) | {"index": NUMBER, "n": 1, "stream": True}
    hidden = chunk({"content": {"index": NUMBER}}) | {"metadata": {"index": NUMBER}, "n": True}
    first, second = re.findall("data: ({.*)", sanitized(sse([counted, hidden]))[0])
    assert json.loads(first)["index"] == NUMBER
    assert json.loads(second)["n"] is True
    assert_unmarked(second)
