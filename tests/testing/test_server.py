"""The fake over real sockets, as the real SDKs see it."""

import json
import subprocess
import sys
import time

import aiohttp
import anthropic
import openai
import pytest

from seekmend.core.errors import InputError
from seekmend.testing import FakeDeepSeek, Reply, ToolCall, by_step
from tests.agent import SCHEMA
from tests.support import recordings
from tests.testing.shapes import field_paths, payloads

MODEL = "deepseek-flash"
FUNCTION = {"name": "read", "parameters": SCHEMA}
CHAT_TOOLS = [{"type": "function", "function": FUNCTION}]
USER = {"role": "user", "content": "go"}
READ = Reply("Reading.", "Hm, 思考.", [ToolCall("read", {"path": "notes/é.txt"})])


def openai_for(fake, path="/v1", key="sk-test"):
    return openai.OpenAI(base_url=fake.url + path, api_key=key, max_retries=0)


def chat(fake, history=(USER,), stream=False, **fields):
    completions = openai_for(fake).chat.completions
    fields = {"model": MODEL, "messages": list(history), "tools": CHAT_TOOLS} | fields
    if not stream:
        return completions.create(**fields)
    with completions.stream(**fields) as events:
        return events.get_final_completion()


def dropping_reasoning(message):
    calls = [call.to_dict() for call in message.tool_calls]
    results = [{"role": "tool", "tool_call_id": call["id"], "content": "x"} for call in calls]
    return [USER, {"role": "assistant", "tool_calls": calls}, *results]


@pytest.mark.parametrize("stream", [False, True])
def test_chat_tool_loop(fake_deepseek, stream):
    fake_deepseek.script = [READ, "Done."]
    message = chat(fake_deepseek, stream=stream).choices[0].message
    assert (message.content, message.reasoning_content) == (READ.text, READ.reasoning)
    assert message.tool_calls[0].function.arguments == READ.calls[0].text
    history = dropping_reasoning(message)
    with pytest.raises(openai.BadRequestError, match="must be passed back"):
        chat(fake_deepseek, history, stream)
    history[1] = message
    assert chat(fake_deepseek, history, stream).choices[0].message.content == "Done."
    assert [request.status for request in fake_deepseek.requests] == [200, 400, 200]
    assert fake_deepseek.requests[0].headers["authorization"] == "Bearer sk-test"


@pytest.mark.parametrize("stream", [False, True])
def test_messages_tool_loop(fake_deepseek, stream):
    fake_deepseek.script = [READ, "Done."]
    client = anthropic.Anthropic(base_url=fake_deepseek.url + "/anthropic", api_key="sk-test")

    def ask(*history):
        tools = [{"name": "read", "input_schema": SCHEMA}]
        fields = {"model": MODEL, "max_tokens": 500, "messages": history, "tools": tools}
        if not stream:
            return client.messages.create(**fields)
        with client.messages.stream(**fields) as events:
            return events.get_final_message()

    thinking, text, call = ask(USER).content
    assert (thinking.thinking, text.text) == (READ.reasoning, READ.text)
    assert call.input == READ.calls[0].arguments
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id}]}
    with pytest.raises(anthropic.BadRequestError, match="must be passed back"):
        ask(USER, {"role": "assistant", "content": [text, call]}, result)
    last = ask(USER, {"role": "assistant", "content": [thinking, text, call]}, result)
    assert (last.content[-1].text, last.stop_reason) == ("Done.", "end_turn")


@pytest.mark.parametrize("stream", [False, True])
def test_responses_tool_loop(fake_deepseek, stream):
    fake_deepseek.script = [READ, "Done."]
    responses = openai_for(fake_deepseek).responses

    def ask(*history):
        fields = {"model": MODEL, "input": history, "tools": [{"type": "function", **FUNCTION}]}
        if not stream:
            return responses.create(**fields)
        with responses.stream(**fields) as events:
            return events.get_final_response()

    thinking, text, call = ask(USER).output
    assert (thinking.content[0].text, call.arguments) == (READ.reasoning, READ.calls[0].text)
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "x"}
    with pytest.raises(openai.BadRequestError, match="must be passed back"):
        ask(USER, text, call, result)
    assert ask(USER, thinking, text, call, result).output_text == "Done."


def test_recall_finds_reasoning_by_its_own_ids_only():
    with FakeDeepSeek(recall=True) as fake:
        message = chat(fake).choices[0].message
        assert chat(fake, dropping_reasoning(message)).choices[0].finish_reason == "stop"
        message.tool_calls[0].id = "call_foreign"
        with pytest.raises(openai.BadRequestError):
            chat(fake, dropping_reasoning(message))


def test_a_step_without_thought_needs_no_pass_back(fake_deepseek):
    fake_deepseek.script = [Reply(reasoning="", calls=READ.calls)]
    message = chat(fake_deepseek).choices[0].message
    assert message.tool_calls[0].id.startswith("call_00_ET_")
    assert chat(fake_deepseek, dropping_reasoning(message)).choices[0].finish_reason == "stop"


def test_the_cache_hits_up_to_the_first_change(fake_deepseek):
    def hit(text):
        reply = chat(fake_deepseek, [{"role": "user", "content": text}])
        return reply.usage.prompt_cache_hit_tokens

    text = "word " * 420
    assert [hit(text), hit(text), hit(text[:1100] + "!" + text), hit("!" + text)] == [
        0,
        512,
        256,
        0,
    ]


def test_only_the_chosen_key_is_accepted():
    with FakeDeepSeek(api_key="sk-right") as fake:
        assert MODEL in [model.id for model in openai_for(fake, key="sk-right").models.list()]
        with pytest.raises(openai.AuthenticationError, match=r"\*\*\*\*rong is invalid"):
            openai_for(fake, key="sk-wrong").models.list()


def test_the_default_obeys_forced_choices_json_mode_and_strict(fake_deepseek):
    plain = {"extra_body": {"thinking": {"type": "disabled"}}}
    tools = [*CHAT_TOOLS, {"type": "function", "function": {"name": "other"}}]
    choice = {"type": "function", "function": {"name": "other"}}
    forced = chat(fake_deepseek, tools=tools, tool_choice=choice, **plain).choices[0].message
    assert forced.tool_calls[0].function.name == "other"
    asked = [{"role": "user", "content": 'As JSON: {"path": 1}'}]
    answer = chat(fake_deepseek, asked, tools=[], response_format={"type": "json_object"})
    assert json.loads(answer.choices[0].message.content) == {"path": 1}
    strict = [{"type": "function", "function": FUNCTION | {"strict": True}}]
    for path, value in ("/v1", 1), ("/beta", "example"):
        completions = openai_for(fake_deepseek, path).chat.completions
        message = completions.create(model=MODEL, messages=asked, tools=strict).choices[0].message
        assert json.loads(message.tool_calls[0].function.arguments) == {"path": value}


def test_by_step_is_not_shifted_by_side_requests_or_repeats(fake_deepseek):
    fake_deepseek.script = by_step([READ, "Done."])
    assert chat(fake_deepseek, tools=[]).choices[0].finish_reason == "stop"
    assert [chat(fake_deepseek).choices[0].message.content for _ in "ab"] == [READ.text] * 2


def test_an_exception_in_a_script_fails_the_test():
    with (
        pytest.raises(ZeroDivisionError),
        FakeDeepSeek(lambda request: 1 / 0) as fake,
        pytest.raises(openai.InternalServerError),
    ):
        chat(fake)


def test_a_misspelt_fault_is_refused():
    with pytest.raises(InputError, match="unknown fault 'cutt'"):
        Reply(faults={"cutt"})


async def post(session, fake, **fields):
    body = {"model": MODEL, "messages": [USER], "tools": CHAT_TOOLS, "stream": True} | fields
    return await session.post(fake.url + "/chat/completions", json=body)


async def test_a_fault_for_one_reply_leaves_the_next_whole():
    script = [Reply(calls=READ.calls, faults={fault}) for fault in ("cut", "reset", "rate-limit")]
    async with FakeDeepSeek(script) as fake, aiohttp.ClientSession() as session:
        cut = await (await post(session, fake)).text()
        assert "tool_calls" in cut and "[DONE]" not in cut and '"finish_reason":"' not in cut
        with pytest.raises(aiohttp.ClientPayloadError):
            await (await post(session, fake)).read()
        assert (await post(session, fake)).status == 429
        assert (await (await post(session, fake)).text()).endswith("data: [DONE]\n\n")


def test_a_hang_up_is_recorded(fake_deepseek):
    fake_deepseek.faults = {"stall"}
    completions = openai_for(fake_deepseek).chat.completions
    with completions.create(model=MODEL, messages=[USER], stream=True) as stream:
        next(stream)
    for _ in range(1000):
        if fake_deepseek.requests[0].hung_up:
            return
        time.sleep(0.01)
    pytest.fail("the hang-up was not seen")


async def test_scripted_errors_and_raw_bodies():
    script = [Reply("Busy", status=503, headers={"retry-after": "1"}), Reply(raw="data: x\n\n")]
    async with FakeDeepSeek(script) as fake, aiohttp.ClientSession() as session:
        busy = await post(session, fake)
        assert (busy.status, busy.headers["retry-after"]) == (503, "1")
        assert (await busy.json())["error"]["message"] == "Busy"
        assert await (await post(session, fake)).text() == "data: x\n\n"


def wire_fields(text):
    return field_paths(payloads(text))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("dialect", ["chat", "responses"])
async def test_every_field_sent_is_one_that_deepseek_was_recorded_sending(dialect, stream):
    like = [
        recorded
        for recorded in recordings()
        if (recorded["host"], recorded["dialect"]) == ("api.deepseek.com", dialect)
        and (recorded["status"], "stream" in recorded["content_type"]) == (200, stream)
    ]
    body = {"model": MODEL, "messages": [USER], "input": "go", "stream": stream}
    async with FakeDeepSeek([READ]) as fake, aiohttp.ClientSession() as session:
        sent = await (await session.post(fake.url + like[0]["path"], json=body)).text()
    unrecorded = wire_fields(sent).difference(*(wire_fields(r["response"]) for r in like))
    # DeepSeek's library, which is newer than the recordings, writes this one.
    assert [path for path in unrecorded if not path.endswith(".encrypted_content")] == []


def test_the_pytest_plugin_loads_no_server():
    code = "import sys, seekmend.testing.fixtures; print({'aiohttp', 'msgspec'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("script", ["Done.", Reply("Done.")])
def test_one_reply_or_one_model_needs_no_list(script):
    with FakeDeepSeek(script, extra_models="mine") as fake:
        assert chat(fake, model="mine").choices[0].message.content == "Done."
