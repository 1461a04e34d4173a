import json
import os

import pytest

from tests.saved.samples import COMPACT, PRETTY, REQUEST, commands, entry, har
from tests.support import seekmend

MENDED = json.loads(COMPACT.replace("developer", "system"))


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "request.json"
    path.write_text(PRETTY, encoding="utf-8")
    return path


def test_the_request_goes_to_stdout_and_the_changes_to_stderr(path):
    done = seekmend("fix", path)
    assert done.returncode == 0
    assert done.stdout == PRETTY.replace("developer", "system") + "\n"
    assert ":9:15: mended ROLE_UNSUPPORTED messages[1].role: " in done.stderr
    assert path.read_text(encoding="utf-8") == PRETTY


def test_a_valid_request_comes_back_as_it_was():
    messages = '[{"role":"user","content":"\\u0041"}]'
    text = f'{{ "seed": 9007199254740993, "model":"deepseek-flash", "messages": {messages}}}\n'
    done = seekmend("fix", "-", stdin=text)
    assert (done.stdout, done.stderr) == (text, "<stdin>: 0 changes, 0 errors left\n")


def test_what_cannot_be_mended_is_listed_and_fails():
    done = seekmend("fix", "-", stdin=json.dumps(REQUEST | {"model": "gpt-4o"}))
    assert (done.returncode, json.loads(done.stdout)) == (1, MENDED | {"model": "gpt-4o"})
    assert "error MODEL_UNKNOWN" in done.stderr
    aliased = seekmend("fix", "-", "--model-alias", "gpt-*=deepseek-flash", stdin=done.stdout)
    assert (aliased.returncode, json.loads(aliased.stdout)) == (0, MENDED)


def test_no_reasoning_is_made_up():
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    history = [
        {"role": "user", "content": "Go"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "1"},
    ]
    mended = json.loads(seekmend("fix", "-", stdin=json.dumps(history)).stdout)
    assert mended == [history[0], history[1] | {"reasoning_content": ""}, history[2]]


def test_the_input_is_replaced_only_when_asked(path):
    assert seekmend("fix", path, "-o", path.name, cwd=path.parent).returncode == 2
    assert path.read_text(encoding="utf-8") == PRETTY
    windows = PRETTY.replace("  ", "\t").replace("\n", "\r\n") + "\r\n"
    path.write_bytes(windows.encode())
    path.chmod(0o600)
    mode = path.stat().st_mode
    assert seekmend("fix", path, "--in-place").stdout == ""
    assert path.read_bytes().decode() == windows.replace("developer", "system")
    assert (path.stat().st_mode, list(path.parent.iterdir())) == (mode, [path])


def test_a_file_that_holds_more_than_a_request_is_never_replaced(path):
    text = commands(COMPACT)["bash"]
    path.write_bytes(text.encode())
    assert seekmend("fix", path, "--in-place").returncode == 2
    assert path.read_bytes().decode() == text
    assert seekmend("fix", path, "-o", path.parent / "new" / "out.json").returncode == 0
    assert json.loads((path.parent / "new" / "out.json").read_bytes()) == MENDED


def test_several_requests_come_out_one_a_line_or_singly():
    capture = har(entry(PRETTY), entry(json.dumps(MENDED | {"seed": 2})))
    lines = seekmend("fix", "-", stdin=capture).stdout.splitlines()
    assert list(map(json.loads, lines)) == [MENDED, MENDED | {"seed": 2}]
    assert json.loads(seekmend("fix", "-", "--entry", 2, stdin=capture).stdout)["seed"] == 2
    assert "the last is 2" in seekmend("fix", "-", "--entry", 3, stdin=capture).stderr


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_pipe_is_written_to_and_not_replaced(path):
    os.mkfifo(pipe := path.parent / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert seekmend("fix", path, "--out", pipe).returncode == 0
        assert json.loads(reader.read()) == MENDED
    assert pipe.is_fifo()
