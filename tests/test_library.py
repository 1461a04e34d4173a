import copy
import json
import re
import subprocess
import sys

import pytest
from openai.types.chat import ChatCompletionChunk, ChatCompletionMessage

import seekmend
from tests.saved.samples import CHUNKS, COMPACT, LEAK, REQUEST, STREAM, chunk, sse
from tests.support import ROOT, cases, recordings

HELLO = {"model": "deepseek-flash", "messages": [{"role": "user", "content": "Hi"}]}


def codes(findings):
    return [finding.code for finding in findings]


def test_importing_the_package_loads_nothing_else():
    script = "import seekmend, sys; print(*[m for m in sys.modules if m.startswith('seekmend')])"
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"seekmend"]


def test_every_public_name_is_there():
    assert all(callable(getattr(seekmend, name)) for name in seekmend.__all__)
    assert not hasattr(seekmend, "nothing")


@pytest.mark.parametrize("page", ["library.md", "schemas.md"])
def test_the_manuals_examples_run(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)
    assert examples
    for example in examples:
        exec(example, {})


@pytest.mark.parametrize("given", [REQUEST, REQUEST["messages"], COMPACT, COMPACT.encode("utf-16")])
def test_a_request_may_come_in_any_form_and_is_not_touched(given):
    before = copy.deepcopy(given)
    mended = seekmend.mend(given)
    assert codes(seekmend.check(given).errors) == codes(mended.changes) == ["ROLE_UNSUPPORTED"]
    assert mended.ok and seekmend.check(mended.request).ok
    assert given == before


def test_valid_bytes_come_back_as_they_were():
    body = json.dumps(HELLO, indent=3).encode()
    assert seekmend.mend(body) == seekmend.Mended(body, [], [])


def test_an_sdks_message_may_stand_in_the_history():
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    said = ChatCompletionMessage(role="assistant", tool_calls=[call], reasoning_content="Hm.")
    history = [*HELLO["messages"], said, {"role": "tool", "tool_call_id": "c", "content": "1"}]
    assert seekmend.check(history).ok
    del said.reasoning_content
    assert codes(seekmend.check(history).errors) == ["REASONING_CONTENT_MISSING"]
    assert seekmend.check(history, thinking="disabled").ok


def test_the_keywords_do_what_the_flags_do():
    request = HELLO | {"model": "gpt-4o"}
    assert codes(seekmend.mend(request).remaining) == ["MODEL_UNKNOWN"]
    assert seekmend.mend(request, model_aliases={"gpt-*": "deepseek-flash"}).request == HELLO
    assert seekmend.check(request, ignore="model_unknown").ok
    assert seekmend.check(request, profile="relay").ok
    assert seekmend.check(request, base_url="http://localhost:8000/v1").ok


def test_a_context_limit_of_ones_own_gives_one_finding():
    for limit in (9000, 10**6):
        report = seekmend.check(HELLO | {"max_tokens": limit}, context_limit=8192)
        assert codes(report.errors) == ["MAX_TOKENS_OVER_CONTEXT"]
    assert seekmend.check(HELLO | {"max_tokens": 8192}, context_limit=8192).ok


def test_a_value_that_is_no_request_is_a_finding_as_it_is_for_the_doctor():
    assert codes(seekmend.check(42).errors) == ["INPUT_NOT_OBJECT"]
    assert "INPUT_MESSAGES_MISSING" in codes(seekmend.check({}).errors)


@pytest.mark.parametrize(
    ("request_", "keywords"),
    [
        ("{", {}),
        ({"messages": [object()]}, {}),
        (HELLO, {"ignore": ["NO_SUCH"]}),
        (HELLO, {"profile": "mine"}),
        (HELLO, {"thinking": True}),
        (HELLO, {"base_url": "ftp://a"}),
    ],
)
def test_bad_input_raises_one_kind_of_error(request_, keywords):
    with pytest.raises(seekmend.InputError):
        seekmend.check(request_, **keywords)


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(TypeError, match="baseurl"):
        seekmend.check(HELLO, baseurl="x")


@pytest.mark.parametrize(
    "given",
    [
        STREAM,
        STREAM.splitlines(),
        STREAM.splitlines(keepends=True),
        STREAM.encode().splitlines(),
        [bytes([byte]) for byte in STREAM.encode()],
        iter(CHUNKS),
        [ChatCompletionChunk.construct(**each) for each in CHUNKS],
        {"choices": [{"message": {"content": "Hello"}, "finish_reason": "stop"}]},
    ],
    ids=range(8),
)
def test_a_stream_may_come_in_any_form(given):
    report = seekmend.check_stream(given, show_text=True)
    assert (report.findings, report.facts["content"]) == ([], "Hello")


def test_a_stream_is_checked_against_its_tools():
    leaking, tool = sse([chunk({"content": LEAK}, "stop")]), {"name": "ls", "input_schema": {}}
    assert codes(seekmend.check_stream(leaking, request=[tool]).errors) == ["DSML_INVALID_CALL"]


def test_the_labelled_cases():
    for case in cases("requests"):
        body = case.get("body_text") or case["body"]
        report = seekmend.check(body, base_url=f"https://api.deepseek.com{case['path']}")
        if case["expect"] == "untouched" or case["upstream_error"]:
            assert report.ok == (case["expect"] == "untouched"), case["id"]
    for case in cases("streams"):
        report = seekmend.check_stream(case["sse"], request=case["tools"] or None)
        assert bool(report.errors or report.warnings) == case["faulty"], case["id"]


def test_accepted_recordings_raise_no_error():
    for each in recordings():
        if each["status"] == 200 and each["request"] and each["host"] == "api.deepseek.com":
            assert seekmend.check(each["request"]).errors == [], each["id"]
            assert seekmend.check_stream(each["response"]).errors == [], each["id"]


@pytest.mark.parametrize("limit", [[9], "many", {"a": 9}, None])
def test_a_context_limit_passes_over_an_output_limit_that_is_no_number(limit):
    request = HELLO | {"model": "other", "max_tokens": limit}
    assert seekmend.check(request, context_limit=5, profile="relay").ok


@pytest.mark.parametrize("kind", [bytes, bytearray])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_stream_that_is_cut_inside_a_character_is_a_cut_stream(kind, encoding):
    text = sse([chunk({"content": "Hi"})]).replace("data: [DONE]\n\n", "") + 'data: {"a": "'
    report = seekmend.check_stream(kind(f"{text}中".encode(encoding)[:-1]))
    assert report.errors
    assert report == seekmend.check_stream(text)
