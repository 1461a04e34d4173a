"""`seekmend dsml`"""

import json
from urllib.request import Request, urlopen

import pytest

from seekmend.testing import Reply, ToolCall, by_step
from tests.core.dsml.replies import TOOLS, sh
from tests.support import seekmend

SCHEMA = TOOLS["sh"]
FLAT = {"type": "function", "name": "sh", "parameters": SCHEMA}
CHAT_TOOL = {"type": "function", "function": {"name": "sh", "parameters": SCHEMA}}
ASK = [{"role": "user", "content": "go"}]
REQUESTS = {
    "/chat/completions": {"messages": ASK, "tools": [CHAT_TOOL]},
    "/anthropic/v1/messages": {
        "messages": ASK,
        "max_tokens": 999,
        "tools": [{"name": "sh", "input_schema": SCHEMA}],
    },
    "/responses": {"input": ASK, "tools": [FLAT]},
}
LS = [{"name": "sh", "arguments": {"cmd": "ls"}}]


@pytest.fixture
def dsml(tmp_path):
    def run(reply, *flags, tools=(CHAT_TOOL,)):
        (file := tmp_path / "tools.json").write_text(json.dumps(tools))
        done = seekmend("dsml", "--tools", file, *flags, stdin=reply)
        return done.returncode, json.loads(done.stdout)

    return run


def test_plain_text(dsml):
    left = {"reasoning": "", "content": "data: a\n", "findings": ["DSML_CALL_RECOVERED"]}
    assert dsml(f"data: a\n{sh()}") == (0, {"calls": LS, "error": None, **left})


@pytest.mark.parametrize("stream", [True, False], ids=["stream", "whole"])
@pytest.mark.parametrize("path", REQUESTS)
def test_a_saved_reply_and_its_request(dsml, fake_deepseek, path, stream):
    leak = Reply("Now.", calls=[ToolCall("sh", {"cmd": "ls"})], faults={"dsml"})
    fake_deepseek.script = by_step([leak])
    body = REQUESTS[path] | {"model": "deepseek-flash", "stream": stream}
    headers = {"content-type": "application/json", "authorization": "Bearer sk-test"}
    with urlopen(Request(fake_deepseek.url + path, json.dumps(body).encode(), headers)) as reply:
        code, result = dsml(reply.read().decode(), tools=body)
    assert (code, result["calls"], result["content"].strip()) == (0, LS, "Now.")


def test_one_object_with_its_tools():
    native = [{"function": {"name": "sh", "arguments": '{"cmd":"ls"}'}}]
    message = {"reasoning_content": sh(), "content": None, "tools": [FLAT]}
    for more, calls in (({}, LS), ({"tool_calls": native}, [])):
        assert (
            json.loads(seekmend("dsml", stdin=json.dumps(message | more)).stdout)["calls"] == calls
        )


@pytest.mark.parametrize(
    ("reply", "flags", "code", "findings"),
    [
        (f"```\n{sh()}\n```", [], 0, []),
        (f"{sh()}\nNo.", ["--reasoning"], 0, []),
        (sh().replace("cmd", "command"), [], 1, ["DSML_INVALID_CALL"]),
        (sh(), ["--max-buffer-chars", "50"], 1, ["DSML_INVALID_CALL"]),
        (sh()[:-40], ["--finish", "length"], 1, ["DSML_CALL_CUT"]),
    ],
)
def test_no_call(dsml, reply, flags, code, findings):
    exit_code, result = dsml(reply, *flags)
    assert (exit_code, result["calls"], result["findings"]) == (code, [], findings)


@pytest.mark.parametrize(
    "fields", [{"tool_choice": "none"}, {"messages": [{"role": "user", "content": sh()}]}]
)
def test_the_request_can_make_it_text(dsml, fields):
    request = REQUESTS["/chat/completions"] | {"model": "deepseek-flash"} | fields
    assert dsml(sh(), tools=request)[1]["content"] == sh()


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (sh(), "--tools"),
        (" \n", "empty"),
        ('{"content": "a", "tools": [{"type": "function", "function": {}}]}', "no function tool"),
        ('{"content": 5}', "$.content"),
        ('{"content": "a", "tools": [', "not JSON"),
        (json.dumps({"messages": ASK}), "no reply"),
    ],
)
def test_bad_input(reply, said):
    done = seekmend("dsml", stdin=reply)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_other_line_ends(dsml, end):
    status, result = dsml(f"Now.\n{sh()}\n".replace("\n", end))
    assert (status, result["calls"]) == (0, LS)
