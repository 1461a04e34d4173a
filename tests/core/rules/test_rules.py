"""One example of each rule that the sweeps do not reach, and the look-alikes that stay clean."""

import json

import pytest

from seekmend.core.catalog import CODES, code_for_error
from seekmend.core.errors import InputError
from seekmend.core.offline import examine
from seekmend.core.options import Options
from seekmend.core.profiles import RELAY
from tests import oracle
from tests.agent import DIALECTS, PATHS, SCHEMA, tool_in
from tests.core.rules.conversations import assistant, history_key, request, results, user
from tests.core.rules.rich import INLINE
from tests.core.rules.support import Relay, as_bytes, examined

HI = [user("hi")]
OPTIONAL = {"type": "object", "properties": {"a": {"type": "string"}}, "required": []}


def step(dialect, call_id="a", name="read", thought="thought", output="result"):
    call = assistant(dialect, thought, "", [(call_id, name, {"path": "x"})])
    return call + results(dialect, [(call_id, output)])


def search(call_id, *tools):
    return [
        {"type": "reasoning", "content": [{"type": "reasoning_text", "text": call_id}]},
        {"type": "tool_search_call", "call_id": call_id, "arguments": {}},
        {"type": "tool_search_output", "call_id": call_id, "tools": list(tools)},
    ]


def chat(history=HI, **fields):
    return "chat", request("chat", history, **fields)


def messages(history=HI, **fields):
    return "messages", request("messages", history, **fields)


def responses(history=HI, **fields):
    return "responses", request("responses", history, **fields)


def output(**format):
    return {"format": {"type": "json_schema", **format}}


OLD_CALL = {"role": "assistant", "function_call": {"name": "read", "arguments": "{}"}}
PICTURE = {"type": "image_url", "image_url": {"url": INLINE}}
GONE = [{"type": "tool_reference", "tool_name": "gone"}]
MENDED = [
    ("ROLE_UNSUPPORTED", *messages([{"role": "developer", "content": "rules"}, *HI])),
    ("MESSAGE_ROLE_MISSING", *chat([*HI, step("chat")[0], {"tool_call_id": "a", "content": "x"}])),
    ("CONTENT_PART_FOREIGN", *messages([user([PICTURE])])),
    ("CONTENT_PART_FOREIGN", *responses([user([{"type": "text", "text": "hi"}])])),
    ("IMAGE_IN_ASSISTANT", *chat([*HI, {"role": "assistant", "content": [PICTURE]}, *HI])),
    (
        "IMAGE_INVALID",
        *messages([user([{"type": "image", "source": {"type": "url", "url": INLINE}}])]),
    ),
    ("TOOL_RESULT_ORPHAN", *responses([*HI, {"type": "custom_tool_call_output", "output": "x"}])),
    (
        "TOOL_RESULT_ORPHAN",
        *responses([*HI, *step("responses")[:2], *results("responses", [(None, "x"), ("a", "y")])]),
    ),
    ("CONTENT_INVALID", *messages(system=["rules"])),
    ("TOOL_FUNCTION_SHAPE", *messages(tools=[tool_in("messages", "a", type="custom")])),
    ("TOOL_FUNCTION_SHAPE", *responses(tools=[tool_in("chat", "a")])),
    ("TOOL_FUNCTION_SHAPE", *chat(tools=[tool_in("responses", "a")])),
    ("TOOL_PARAMETERS_MISSING", *messages(tools=[{"name": "a"}])),
    ("TOOL_NAME_INVALID", *chat(tools=[tool_in("chat", "a" * 129)])),
    ("TOOL_NAME_DUPLICATE", *chat(tools=[tool_in("chat", "a"), tool_in("chat", "a", OPTIONAL)])),
    ("TOOLS_ALL_DEFERRED", *messages(tools=[tool_in("messages", "a", defer_loading=True)])),
    ("TOOL_REFERENCE_UNKNOWN", *messages([*HI, *step("messages", output=GONE)])),
    ("SCHEMA_ROOT_NOT_OBJECT", *responses([*HI, *search("a", tool_in("responses", "x", {}))])),
    (
        "TOOL_NAME_DUPLICATE",
        *responses(
            [*HI, *search("a", tool_in("responses", "x"))], tools=[tool_in("responses", "x")]
        ),
    ),
    (
        "TOOL_CHOICE_FORCED",
        *messages(tools=[tool_in("messages", "a")], tool_choice={"type": "any"}),
    ),
    ("TOOL_CHOICE_FORCED", *responses(tools=[tool_in("responses", "a")], tool_choice="required")),
    ("TOOL_CHOICE_INVALID", *messages(tools=[tool_in("messages", "a")], tool_choice="auto")),
    (
        "STRICT_REQUIRED_MISSING",
        *responses(tools=[tool_in("responses", "a", OPTIONAL, strict=True)]),
    ),
    ("JSON_WORD_MISSING", *responses(text={"format": {"type": "json_object"}})),
    ("RESPONSE_FORMAT_INVALID", *responses(text=output(json_schema={"schema": SCHEMA}))),
    ("RESPONSE_FORMAT_NOT_STRICT", *responses(text=output(name="a", schema=OPTIONAL, strict=True))),
    ("THINKING_VALUE_INVALID", *chat(thinking=False)),
    ("MAX_TOKENS_INVALID", *chat(max_tokens=-1)),
    ("MAX_TOKENS_OVER_CONTEXT", *responses(max_output_tokens=10**6)),
    ("PARAMETER_OUT_OF_RANGE", *chat(top_p=0)),
    ("STREAM_OPTIONS_WITHOUT_STREAM", *chat(stream_options={"include_usage": True})),
    ("FIELD_TYPE_INVALID", *messages(thinking={"type": "enabled", "budget_tokens": -1})),
]


@pytest.mark.parametrize(("code", "dialect", "body"), MENDED, ids=[row[0] for row in MENDED])
def test_one_cause_gives_one_error_and_an_accepted_mend(code, dialect, body):
    assert oracle.verdict(dialect, as_bytes(body))
    found = examined(dialect, body)
    assert [each.code for each in found.report.errors] == [code]
    assert oracle.verdict(dialect, found.mended) is None
    ignored = examined(dialect, body, options=Options(ignore=frozenset({code})))
    assert code not in [each.code for each in ignored.report.findings]
    assert ignored.mended != found.mended


CUSTOM = {"type": "custom", "name": "exec"}
REFUSED = [
    ("TOOL_CUSTOM_UNSUPPORTED", *responses(tools=[CUSTOM])),
    ("TOOL_FUNCTION_SHAPE", *messages(tools=[{"type": "bash_20250124", "name": "bash"}])),
    ("SCHEMA_ROOT_NOT_OBJECT", *chat(tools=[tool_in("chat", "a", {"type": "array"})])),
    ("PARAMETER_OUT_OF_RANGE", *chat(n=2)),
    ("MODEL_UNKNOWN", *chat(model="claude-sonnet-5")),
    ("INPUT_MESSAGES_MISSING", *messages([])),
    ("SERVER_STATE_UNAVAILABLE", *responses([{"type": "item_reference", "id": "msg_1"}, *HI])),
]


@pytest.mark.parametrize(("code", "dialect", "body"), REFUSED, ids=[row[0] for row in REFUSED])
def test_a_fault_with_no_honest_mend_is_left(code, dialect, body):
    found = examine(as_bytes(body), dialect=None if code == "MODEL_UNKNOWN" else dialect)
    assert [each.code for each in found.remaining] == [code]
    assert found.mended == as_bytes(body)


SAID = [*HI, {"role": "assistant", "content": "Hello"}]
CLEAN = [
    chat(max_tokens=None, tools=[{"type": "function", "function": {"name": "a"}}]),
    chat(tools=[], tool_choice="required"),
    chat(tools=[tool_in("chat", "a", {})], tool_choice="none"),
    chat([*HI, *step("chat", thought="")]),
    chat([*HI, *step("chat", "call_00_ET_abcdefghijklmnopqrst1234", thought=None)]),
    chat([*HI, *step("chat", thought=None)], model="deepseek-chat"),
    chat([*HI, *step("chat", "")]),
    messages(model="claude-opus-5"),
    responses(SAID, tools=[{"type": "web_search"}]),
    responses("hi", previous_response_id=None),
]


@pytest.mark.parametrize(("dialect", "body"), CLEAN)
def test_a_valid_look_alike_is_untouched(dialect, body):
    assert oracle.verdict(dialect, as_bytes(body)) is None
    found = examine(as_bytes(body))
    assert found.report.ok and found.mended == as_bytes(body)


@pytest.mark.parametrize(
    ("path", "dialect", "body"),
    [
        ("enable_thinking", *chat(enable_thinking=False)),
        ("reasoning", *chat(reasoning={"effort": "none"})),
        ("max_completion_tokens", *chat(max_completion_tokens=5)),
        ("parallel_tool_calls", *chat(parallel_tool_calls=False)),
        ("temperature", *chat(temperature=0)),
        ("$", *chat(made_up=1)),
        ("thinking", *responses(thinking={"type": "disabled"})),
        ("thinking.budget_tokens", *messages(thinking={"type": "enabled", "budget_tokens": 9})),
    ],
)
def test_an_ignored_parameter_gets_a_warning_and_no_edit(path, dialect, body):
    found = examined(dialect, body)
    assert [each.path for each in found.report.warnings] == [path]
    assert found.report.ok and found.mended == as_bytes(body)


def between_questions(*history):
    return [*HI, *history, *HI]


def said(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def called(**call):
    return between_questions(said(None, tool_calls=[{"id": "a", **call}]), *step("chat")[1:])


KEPT = "only-copy"
KEPT_PARTS, KEPT_ARGUMENTS = [{"type": "text", "text": KEPT}], {"path": KEPT}
KEPT_SCHEMA = SCHEMA | {"description": KEPT}
USE = {"type": "tool_use", "id": "a", "name": "read", "arguments": json.dumps(KEPT_ARGUMENTS)}
OUTPUT = {"type": "function_call_output", "call_id": "a", "content": KEPT}
MISPLACED = [
    chat([{"role": "user", "text": KEPT}]),
    messages([{"role": "user", "parts": KEPT_PARTS}]),
    chat(between_questions({"role": "model", "parts": [{"text": KEPT}]})),
    chat([user([{"type": "text", "content": KEPT}])]),
    responses([user([{"type": "input_text", "value": KEPT}])]),
    responses([*HI, *step("responses")[:2], OUTPUT]),
    chat(between_questions(OLD_CALL, {"role": "function", "result": KEPT})),
    chat(called(name="read", parameters=KEPT_ARGUMENTS)),
    chat(called(type="function", function={"name": "read", "args": KEPT_ARGUMENTS})),
    chat(called(type="function", function={"name": "read"}, arguments=KEPT_ARGUMENTS)),
    messages(between_questions(said([USE]), *step("messages")[1:])),
    chat(tools=[{"name": "a", "schema": KEPT_SCHEMA}]),
    messages(tools=[{"name": "a", "schema": KEPT_SCHEMA}]),
    *(
        chat(between_questions(said([thought])), tools=[tool_in("chat", "a")])
        for thought in (
            {"type": "thinking", "thinking": KEPT_PARTS},
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": KEPT}]},
        )
    ),
]


@pytest.mark.parametrize(("dialect", "body"), MISPLACED)
def test_a_value_in_another_apis_place_reaches_the_model(dialect, body):
    assert oracle.verdict(dialect, as_bytes(body))
    mended = examined(dialect, body).mended
    assert oracle.prompt(dialect, mended).count(KEPT) == 1
    assert examined(dialect, mended).mended == mended


@pytest.mark.parametrize("field", RELAY.reasoning_fields[:2])
def test_a_message_that_holds_only_reasoning_is_kept(field):
    found = examined(*chat(between_questions(said(None, **{field: KEPT}))), profile=RELAY)
    assert json.loads(found.mended)["messages"][1] == said("", **{field: KEPT})


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({}, None),
        ({"type": None}, None),
        ({"budget_tokens": 2000}, {"type": "enabled"}),
        ({"budget_tokens": "plenty"}, None),
        ({"type": None, "enabled": True}, {"type": "enabled"}),
        ({"enabled": False, "budget_tokens": 2000}, {"type": "disabled"}),
        ({"effort": "high"}, {"effort": "high"}),
    ],
)
def test_thinking_is_switched_off_only_where_the_client_says_so(given, sent):
    assert json.loads(examined(*chat(thinking=given)).mended).get("thinking") == sent


def test_the_old_function_form_becomes_a_call_and_its_result():
    history = [*HI, OLD_CALL, {"role": "function", "name": "read", "content": "result"}]
    mended = examined(*chat(history)).mended
    _, call, result = json.loads(mended)["messages"]
    assert result == results("chat", [(call["tool_calls"][0]["id"], "result")])[0]
    assert oracle.verdict("chat", mended) is None


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_renamed_tool_has_one_name_everywhere(dialect):
    tools = [tool_in(dialect, "files.read"), tool_in(dialect, "files_read")]
    body = request(dialect, [*HI, *step(dialect, name="files.read")], tools=tools)
    found = examined(dialect, body)
    shown = {tool.name: name for name, tool in found.reading.request.tools.declared.items()}
    assert shown["files_read"] == "files_read" != shown["files.read"]
    assert found.mended.count(shown["files.read"].encode()) == 2
    assert b"files.read" not in found.mended


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_late_result_replaces_its_stand_in_once(dialect):
    *call, late = step(dialect, output="late result")
    history = [*HI, *call, user("stop")]
    relay, sent = Relay(dialect), []
    for number in range(6):
        history += step(dialect, f"id{number}") + [late] * (number == 3)
        sent.append(json.loads(relay.send(request(dialect, history))[0])[history_key(dialect)])
    kept = [sent[at + 1][: len(sent[at])] == sent[at] for at in range(5)]
    assert kept == [True, True, False, True, True]
    assert sent[-1][1 + len(call)] == late


HALF = [{"role": "developer", "content": "cut \ud83d"}, user("whole 🙂")]


def test_an_ignored_half_emoji_survives_other_mends():
    found = examined(*chat(HALF), options=Options(ignore=frozenset({"LONE_SURROGATE"})))
    assert [each.code for each in found.report.errors] == ["ROLE_UNSUPPORTED"]
    assert json.loads(found.mended)["messages"] == [HALF[0] | {"role": "system"}, HALF[1]]


def test_another_model_gets_only_its_alias():
    options = Options(model_aliases=(("fast", "qwen3"),))
    found = examined(*chat(HALF, model="fast"), profile=RELAY, options=options)
    assert json.loads(found.mended) == chat(HALF, model="qwen3")[1]
    assert [each.code for each in found.report.findings] == ["MODEL_ALIASED", "MODEL_NOT_DEEPSEEK"]


def test_missing_reasoning_is_only_a_warning_on_another_host():
    dialect, body = chat([*HI, *step("chat", thought=None)])
    found = examined(dialect, body, profile=RELAY)
    assert [each.code for each in found.report.warnings] == ["REASONING_CONTENT_MISSING"]
    assert found.report.ok and found.mended == as_bytes(body)


def test_a_mended_request_keeps_the_form_in_which_it_was_saved():
    saved = {"base_url": "https://api.deepseek.com", "extra_body": {"user_id": "me"}}
    _, body = chat(tools=[tool_in("chat", "a")], tool_choice="required", **saved)
    off = {"extra_body": {"user_id": "me", "thinking": {"type": "disabled"}}}
    assert json.loads(examine(as_bytes(body)).mended) == body | off
    bare = [{"role": "developer", "content": "rules"}]
    assert json.loads(examine(as_bytes(bare)).mended) == [{"role": "system", "content": "rules"}]


def test_the_thinking_flag_outranks_the_body():
    _, body = chat([*HI, *step("chat", thought=None)], thinking={"type": "enabled"})
    assert not examine(as_bytes(body)).report.ok
    assert examine(as_bytes(body), thinking="disabled").report.ok


def test_a_mend_keeps_the_bytes_of_everything_else():
    kept = b'{ "role" : "user", "content" : "\\u00e9" }'
    body = b'{"model":"deepseek-flash","x":1.10,"messages":[null,%b]}' % kept
    assert examine(body).mended == body.replace(b"null,", b"")


@pytest.mark.parametrize(
    "body", [b"", b"{", b'{"a": NaN}', b'{"a": "\xff"}', b"[" * 300 + b"]" * 300]
)
def test_an_unreadable_body_is_an_input_error(body):
    with pytest.raises(InputError):
        examine(body, url=PATHS["chat"])


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_number_out_of_range_is_reported_wherever_it_stands(dialect):
    history = [user("cut \ud83d") | {"n": "HERE"}, *step(dialect)]
    bounded = {"type": "object", "properties": {"n": {"type": "number", "maximum": "HERE"}}}
    for body in (
        request(dialect, HI, temperature="HERE"),
        request(dialect, HI, stream="HERE"),
        request(dialect, HI, tools=[tool_in(dialect, "read", bounded)]),
        request(dialect, history),
    ):
        sent = as_bytes(body).replace(b'"HERE"', b"-1e999")
        found = examined(dialect, sent)
        assert [each.code for each in found.report.findings] == ["NUMBER_OUT_OF_RANGE"]
        assert found.mended == sent


def test_a_number_out_of_range_keeps_its_spelling_beside_an_alias():
    body = b'{"model":"fast","n":1E+999,"messages":[]}'
    found = examine(body, options=Options(model_aliases=(("fast", "deepseek-flash"),)))
    assert found.mended == body.replace(b"fast", b"deepseek-flash")
    assert [code.name for code in code_for_error(oracle.verdict("chat", found.mended))] == [
        "NUMBER_OUT_OF_RANGE"
    ]


def test_json_is_asked_for_only_while_the_history_lacks_the_word():
    relay, json_mode = Relay("chat"), {"response_format": {"type": "json_object"}}
    first = json.loads(relay.send(request("chat", HI, **json_mode))[0])
    assert [each["role"] for each in first["messages"]] == ["system", "user"]
    valid = request("chat", [*HI, *assistant("chat", "hm", "{}"), user("More JSON.")], **json_mode)
    sent, findings = relay.send(valid)
    assert json.loads(sent) == valid and not findings


def test_the_catalog_has_every_family_of_codes():
    assert {"TOOL_RESULT_ORPHAN", "STRICT_IGNORED", "SSE_EMPTY", "DSML_INVALID_CALL"} <= set(CODES)
    assert any(name.startswith("CACHE_") for name in CODES)
    wrapped = "relay: 400 {'message': 'Tool names must be unique. (request_id: 1)'}"
    assert [code.name for code in code_for_error(wrapped)] == ["TOOL_NAME_DUPLICATE"]
