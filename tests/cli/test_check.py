import json

import pytest

from tests.saved.samples import COMPACT, PRETTY, REQUEST, STREAM, commands, entry, har
from tests.support import seekmend

HELLO = {"model": "deepseek-flash", "messages": [{"role": "user", "content": "Hi"}]}
CALL = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
FORGETFUL = [
    *HELLO["messages"],
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c", "content": "1"},
]


def check(request, *flags):
    text = request if isinstance(request, str) else json.dumps(request)
    done = seekmend("check", "-", "--format", "json", *flags, stdin=text)
    return done.returncode, json.loads(done.stdout)


def errors(report):
    return [each["code"] for each in report["findings"] if each["severity"] == "error"]


def test_text_points_at_the_place_as_a_compiler_does(tmp_path):
    (tmp_path / "a.json").write_text(PRETTY, encoding="utf-8")
    done = seekmend("check", "a.json", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, "")
    assert "a.json:9:15: error ROLE_UNSUPPORTED messages[1].role: " in done.stdout
    assert PRETTY.split("\n")[8][14:].startswith('"developer"')
    assert "FAIL a.json (request): 1 error" in done.stdout
    assert "\x1b" not in done.stdout


def test_json_has_the_doctors_fields_with_sorted_keys():
    status, report = check(HELLO | {"messages": FORGETFUL})
    assert status == 1
    assert list(report) == [
        "facts",
        "findings",
        "kind",
        "ok",
        "source",
        "summary",
        "tool",
        "version",
    ]
    assert (report["kind"], report["ok"], report["source"]) == ("request", False, "<stdin>")
    assert report["summary"] == {"errors": 1, "warnings": 0, "infos": 1}
    assert report["facts"].items() >= {
        ("message_count", 3),
        ("model", "deepseek-flash"),
        ("thinking_mode", "enabled"),
        ("tool_call_count", 1),
        ("tool_result_count", 1),
        ("pending_tool_call_count", 0),
    }
    missing = report["findings"][1]
    assert (missing["code"], missing["kit_code"]) == (
        "REASONING_CONTENT_MISSING",
        "DSK_REASONING_002",
    )
    assert missing.keys() >= {"severity", "message", "path", "hint", "line", "column"}


def test_the_thinking_flag_outranks_the_body():
    request = HELLO | {"messages": FORGETFUL}
    assert check(request | {"thinking": {"type": "enabled"}}, "--thinking", "disabled")[0] == 0
    assert check(request | {"thinking": {"type": "disabled"}}, "--thinking=enabled")[0] == 1
    assert check(request | {"extra_body": {"thinking": {"type": "disabled"}}})[0] == 0


def test_a_bare_array_is_checked():
    status, report = check(FORGETFUL)
    assert (status, errors(report)) == (1, ["REASONING_CONTENT_MISSING"])
    assert report["findings"][1]["column"] == json.dumps(FORGETFUL).index('{"role": "assi') + 1


def test_a_warning_fails_only_on_request():
    retired = HELLO | {"model": "deepseek-chat"}
    assert check(retired)[0] == 0
    assert check(retired, "--fail-on-warning")[0] == 1
    assert check(retired, "--fail-on-warning", "--ignore", "model_retired")[0] == 0


def test_the_host_comes_from_the_file_unless_a_flag_names_it():
    request, relay = HELLO | {"model": "deepseek/v4"}, "https://relay.example/v1"
    assert (
        "holds only on the official host"
        in seekmend("check", "-", stdin=json.dumps(request)).stdout
    )
    saved = har(entry(json.dumps(request), url=f"{relay}/chat/completions"))
    assert check(saved)[0] == check(request | {"base_url": relay})[0] == 0
    assert check(request, "--base-url", relay)[0] == check(request, "--profile", "relay")[0] == 0
    assert errors(check(saved, "--base-url", "https://api.deepseek.com")[1]) == ["MODEL_UNKNOWN"]


def test_each_entry_of_a_har_is_numbered_and_a_saved_refusal_is_explained():
    refusal = json.dumps({"error": {"message": "Authentication Fails, Your api key: ****wxyz"}})
    _, report = check(har(entry(json.dumps(HELLO), refusal), entry(COMPACT, STREAM)))
    faults = [(f["entry"], f["code"]) for f in report["findings"] if f["severity"] == "error"]
    assert faults == [(1, "UPSTREAM_KEY_REFUSED"), (2, "ROLE_UNSUPPORTED")]
    assert [facts["entry"] for facts in report["facts"]["entries"]] == [1, 2]
    assert "wxyz" not in json.dumps(report)


@pytest.mark.parametrize("shell", ["bash", "cmd", "powershell"])
def test_a_copied_command_is_checked(shell):
    assert errors(check(commands(COMPACT)[shell])[1]) == ["ROLE_UNSUPPORTED"]


def test_one_bad_file_does_not_hide_the_others(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(REQUEST))
    done = seekmend("check", "gone.json", "a.json", "--format", "json", cwd=tmp_path)
    assert done.returncode == 2
    assert [report["source"] for report in json.loads(done.stdout)] == ["a.json"]
    assert done.stderr == "seekmend: gone.json: No such file or directory\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b'{"model": "x",\n "messages": [}', "f:2:15: not JSON"),
        (b'{"name": "my-package"}', "no request in it"),
        (b"42", "no request in it"),
        (STREAM.encode(), "use `seekmend stream`"),
        (har().encode(), "holds no model request"),
        (b"\x89PNG\r\n\x1a\n\xff", "not UTF-8"),
        (b'{"messages": [' + b"[" * 300 + b"]" * 300 + b"]}", "nested more than"),
        (b'{"messages": [], "top_p": NaN}', "not JSON"),
    ],
    ids=range(9),
)
def test_bad_input_exits_2_with_the_file_and_the_cause(tmp_path, content, cause):
    (tmp_path / "f").write_bytes(content)
    done = seekmend("check", "f", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("seekmend: f:")
    assert cause in done.stderr


def test_names_from_the_file_cannot_steer_the_terminal():
    done = seekmend("check", "-", stdin=json.dumps(HELLO | {"model": "a\x1b[2J\nPASS"}))
    assert "\x1b" not in done.stdout
    assert "\nPASS" not in done.stdout
