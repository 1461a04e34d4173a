import json
import random
import subprocess

import pytest
import zstandard

from seekmend.core.errors import InputError
from seekmend.saved.excerpts import Source
from seekmend.saved.locator import Locator
from seekmend.saved.reading import parse, read
from tests.saved.samples import (
    CHUNKS,
    COMPACT,
    PRETTY,
    REQUEST,
    STREAM,
    URL,
    ansi_c,
    commands,
    double_quoted,
    entry,
    har,
)
from tests.support import need_program

HEAD = "HTTP/2 200 \r\ncontent-type: text/event-stream\r\n\r\n"
VERBOSE = (
    "* Connected\n> POST /chat/completions HTTP/2\n> Host: api.deepseek.com\n>\n< HTTP/2 200\n<\n"
)
REQUEST_FILES = commands(COMPACT) | {
    "plain": PRETTY,
    "title": f"curl of Monday's failure [draft]\n\n{PRETTY}\nThanks!",
    "log": f'[INFO] headers={{"a": None}}\n[2027-01-02 10:00:00] [DEBUG] body={COMPACT} (2 ms)\n',
    "fence": f"It fails:\n```json\n{PRETTY}\n```\n",
    "raw http": f"POST /chat/completions HTTP/1.1\r\nHost: api.deepseek.com\r\n\r\n{COMPACT}",
    "batch line": json.dumps({"custom_id": "1", "url": "/chat/completions", "body": REQUEST}),
    "structured log": json.dumps({"level": "debug", "request": {"body": COMPACT}}),
    "har": har(entry("a=1", url="https://example.com/track"), entry(COMPACT)),
    "pretty cmd": commands(PRETTY)["cmd"],
    "pretty powershell": commands(PRETTY)["powershell"],
}
STREAM_FILES = {
    "plain": STREAM,
    "curl -i": HEAD + STREAM,
    "curl -v": VERBOSE + STREAM.replace("\n\n", "\n{ [5 bytes data]\n\n") + "* Connection closed\n",
    "transcript": f"$ curl {URL} -d @request.json\n{STREAM}",
    "fence": f"The reply:\n```text\n{STREAM}```\nAny idea?",
    "log": "".join(f"10:00:01 [sse] {line}\n" for line in STREAM.split("\n\n")[:-1]),
    "json lines": "\n".join(map(json.dumps, CHUNKS)),
    "logged chunks": "".join(f"chunk: {json.dumps(event)}\n" for event in CHUNKS),
    "jq": "\n".join(json.dumps(event, indent=2) for event in CHUNKS),
    "array": json.dumps(CHUNKS, indent=2),
    "har": har(entry(COMPACT, STREAM, encoded=True)),
}


def parsed(text):
    return parse(Source("f", text))


@pytest.mark.parametrize("name", REQUEST_FILES)
def test_the_request_is_found_whole_and_placed_in_the_file(name):
    text = REQUEST_FILES[name]
    saved = parsed(text)
    [exchange] = saved.exchanges
    assert not saved.problems
    assert json.loads(exchange.request.encode()) == REQUEST
    assert (saved.form == "json") == (name == "plain")
    offset = Locator(exchange.request).find("messages[1].role")
    assert text[offset:].lstrip('\\^`"').startswith("developer")


@pytest.mark.parametrize("name", [*commands(""), "har", "batch line"])
def test_the_url_is_read(name):
    assert parsed(REQUEST_FILES[name]).exchanges[0].url == URL


def test_random_bodies_survive_every_quoting():
    rng = random.Random(2)
    for _ in range(150):
        content = "".join(rng.choices("\\\"'^%$`!&|<> \n\tanux0中😀)", k=12))
        request = {"messages": [{"role": "user", "content": content}]}
        for name, text in commands(json.dumps(request, ensure_ascii=False)).items():
            assert json.loads(parsed(text).exchanges[0].request.encode()) == request, name


@pytest.mark.parametrize("quote", [ansi_c, double_quoted])
def test_the_samples_are_quoted_as_bash_reads_them(quote):
    body = PRETTY.replace("é", "e")
    script = f"printf %s {quote(body)}".encode()
    done = subprocess.run([need_program("bash")], input=script, capture_output=True)
    assert done.stdout.decode() == body


@pytest.mark.parametrize("name", STREAM_FILES)
def test_the_events_are_found(name):
    saved = parsed(STREAM_FILES[name])
    [exchange] = saved.exchanges
    lines = [line.removeprefix("data: ") for line in exchange.reply.text.splitlines() if line]
    assert not saved.problems
    assert [json.loads(line) for line in lines if line != "[DONE]"] == CHUNKS


def test_half_an_emoji_and_huge_integers_keep_their_spelling():
    body = '{"messages": [], "a": "\ud83d", "b": "\\ud83d", "c": ' + "9" * 5000 + "}"
    for text in (body, har(entry(body))):
        assert parsed(text).exchanges[0].request.encode().decode() == body.replace(
            "\ud83d", "\\ud83d"
        )


@pytest.mark.parametrize("text", [PRETTY[:-8], PRETTY.replace("]\n}", "],\n}"), COMPACT[:-1]])
def test_the_inside_of_a_broken_request_is_not_taken_for_one(text):
    saved = parsed(text)
    assert not saved.exchanges
    assert len(saved.problems) == 1
    assert ": not JSON: " in saved.problems[0]


def test_a_torn_line_does_not_hide_the_other_requests():
    saved = parsed(f"{COMPACT}\n{COMPACT[:40]}\n\n{COMPACT}\n")
    assert len(saved.exchanges) == 2
    assert [problem[:4] for problem in saved.problems] == ["f:2:"]


def test_a_broken_entry_does_not_hide_the_others():
    saved = parsed(har(entry(COMPACT[:-1]), entry(COMPACT)))
    assert (len(saved.exchanges), len(saved.problems)) == (1, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (repr(REQUEST), "Python's notation"),
        (f"curl {URL} -d @body.json", "the body is in body.json"),
        ("Dear diary", "f:1:1: not JSON"),
    ],
)
def test_the_cause_is_named(text, cause):
    assert cause in parsed(text).problems[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    path = tmp_path / "request.json"
    path.write_bytes(PRETTY.replace("\n", "\r\n").encode(encoding))
    assert json.loads(read(str(path)).exchanges[0].request.text) == REQUEST


def test_deep_nesting_is_refused():
    with pytest.raises(InputError, match="nested too deeply"):
        parsed("[" * 100_000)


def test_a_small_file_may_not_unpack_without_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("seekmend.saved.reading.MAX_FILE_BYTES", 2**20)
    path = tmp_path / "session.zstd"
    path.write_bytes(zstandard.compress(b" " * 2**22))
    with pytest.raises(InputError, match="unpacks to more than 1 MiB"):
        read(str(path))


def test_damaged_files_never_crash_the_reader():
    rng = random.Random(3)
    for text in [*REQUEST_FILES.values(), *STREAM_FILES.values()] * 30:
        start = rng.randrange(len(text))
        damaged = text[:start] + rng.choice("\"'\\^{[\n`") + text[start + rng.choice([0, 1, 999]) :]
        for exchange in parsed(damaged).exchanges:
            if exchange.request:
                assert Locator(exchange.request).find("messages[1].role") < len(damaged)
