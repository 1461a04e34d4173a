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
    HEAD,
    PRETTY,
    REQUEST,
    REQUEST_FILES,
    STREAM,
    STREAM_FILES,
    URL,
    ansi_c,
    commands,
    double_quoted,
    entry,
    har,
)
from tests.support import need_program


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


def test_a_log_of_several_exchanges_is_read_to_its_end():
    logged = STREAM_FILES["log"]
    for text in (
        f"{COMPACT}\n{STREAM}INFO sent {COMPACT}\n{STREAM}",
        f"{PRETTY}\n{logged}{PRETTY}\n{logged}",
        f"{commands(COMPACT)['bash']}{HEAD}{STREAM}" * 2,
    ):
        exchanges = parsed(text).exchanges
        assert [json.loads(each.request.text) for each in exchanges] == [REQUEST] * 2
        assert [each.reply.text.split() for each in exchanges] == [STREAM.split()] * 2


def test_streams_end_to_end_are_told_from_one_with_a_tail():
    assert len(parsed(STREAM * 3).exchanges) == 3
    for tail in ('data: {"choices": [], "usage": {}}\n\n', '{"error": {"message": "late"}}'):
        assert [each.reply.text for each in parsed(STREAM + tail).exchanges] == [STREAM + tail]


def test_no_line_is_passed_over_in_a_file_of_chunks():
    text = '{"choices": [\n' + STREAM_FILES["json lines"] + "\n[1]\n"
    assert [each.reply.text for each in parsed(text).exchanges] == [text]
