import json

import pytest

from tests.saved.exercise import KIT_LOG
from tests.saved.samples import COMPACT, PRETTY, STREAM, commands, entry, har
from tests.support import seekmend


def findings(command, path):
    report = json.loads(seekmend(command, path, "--format", "json").stdout)
    return [(each["code"], each["path"]) for each in report["findings"]]


@pytest.mark.parametrize(
    ("command", "text", "opening"),
    [
        ("check", PRETTY, '{\n  "model": "deepseek-flash"'),
        ("check", commands(COMPACT)["cmd"], '{\n  "log"'),
        ("stream", STREAM.replace('"lo"}', '"Be brief"'), "data: {"),
    ],
    ids=["request", "command", "stream"],
)
def test_the_copy_has_the_findings_and_not_the_text(tmp_path, command, text, opening):
    original, copy = tmp_path / "original", tmp_path / "new" / "copy"
    original.write_bytes(text.encode("utf-16"))
    done = seekmend("sanitize", original, "--out", copy)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert copy.read_text().startswith(opening)
    assert "brief" not in copy.read_text()
    assert findings(command, copy) == findings(command, original) != []


def test_a_log_keeps_its_line_numbers_from_a_file_or_a_pipe(tmp_path):
    lines = KIT_LOG.splitlines()
    text = "\n".join(["My title", *lines[:2], lines[2][:50] + lines[2], lines[3][:50]])
    (path := tmp_path / "log.jsonl").write_text(text)
    for done in (seekmend("sanitize", path), seekmend("sanitize", "-", stdin=text)):
        kinds = [line and json.loads(line)["type"] for line in done.stdout.splitlines()]
        assert (done.returncode, kinds) == (0, ["", "request", "response", "request", ""])
        assert "2 lines could not be read" in done.stderr


def test_a_finding_that_does_not_survive_is_named():
    schema = {"type": "object", "properties": {"a": {"type": "string", "maxLength": 1}}}
    asked = json.loads(COMPACT) | {"tools": [{"name": "f", "input_schema": schema}]}
    markup = '<｜DSML｜invoke name="f">{"a": "long"}</｜DSML｜invoke>'
    reply = {"choices": [{"message": {"content": markup}, "finish_reason": "stop"}]}
    done = seekmend("sanitize", "-", stdin=har(entry(json.dumps(asked), json.dumps(reply))))
    assert "DSML_INVALID_CALL: 1 in the original, but 0 in the copy" in done.stderr


@pytest.mark.parametrize("text", ["", "my secret", '{"name": "my secret"}', COMPACT[:-9]])
def test_what_cannot_be_read_writes_nothing(tmp_path, text):
    done = seekmend("sanitize", "-", "--out", tmp_path / "copy", stdin=text)
    assert done.returncode == 2
    assert not list(tmp_path.iterdir())


def test_the_original_is_never_replaced(tmp_path):
    (path := tmp_path / "log").write_text(KIT_LOG)
    assert seekmend("sanitize", path, "--out", path).returncode == 2
    assert path.read_text() == KIT_LOG
