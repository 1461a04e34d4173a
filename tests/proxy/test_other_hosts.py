"""Hosts whose ids, refusals and labels are not the fake's."""

import json
import random
import string

import pytest
from aiohttp import web
from xxhash import xxh3_64_intdigest

from seekmend.core.profiles import RELAY
from seekmend.core.reasoning.call_ids import is_random
from seekmend.core.request.entry import CallFacts

PASS_BACK = "The `reasoning_content` in the thinking mode must be passed back to the API."
TOOLS = [{"type": "function", "function": {"name": "f"}}]
USER = {"role": "user", "content": "Go."}
ID = "call_w4lTG0OPSog3hSDSlRocpMex"


def said(text, **others):
    return {"role": "assistant", "content": text, **others}


def step(call_id=ID, **others):
    call = {"id": call_id, "type": "function", "function": {"name": "f", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": call_id, "content": "ok"}
    return [said(None, tool_calls=[call], **others), result]


def reply(message):
    finish = "tool_calls" if "tool_calls" in message else "stop"
    return web.json_response({"choices": [{"message": message, "finish_reason": finish}]})


def refusal(text=PASS_BACK, status=400):
    return web.json_response({"error": {"message": text}}, status=status)


def events(*payloads, content_type="text/event-stream"):
    text = "".join(f"data: {json.dumps(each)}\n\n" for each in payloads)
    return web.Response(text=text, content_type=content_type)


class Host:
    """Gives the answers in `script`, then whatever `judge` makes of the request, else "Done."."""

    def __init__(self):
        self.script, self.bodies, self.judge = [], [], lambda body: None

    async def handle(self, request):
        self.bodies.append(await request.json())
        answer = self.script.pop(0) if self.script else self.judge(self.bodies[-1])
        return reply(said("Done.")) if answer is None else answer

    async def ask(self, *history, path="/v1/chat/completions", headers=None, **fields):
        key = "input" if path.endswith("responses") else "messages"
        body = {"model": "deepseek-flash", key: history, "tools": TOOLS} | fields
        return await self.proxy.ask(path, json.dumps(body), **(headers or {}))

    def thoughts(self):
        turns = [each for each in self.bodies[-1]["messages"] if each["role"] == "assistant"]
        return [turn.get("reasoning_content") for turn in turns]

    def wants_reasoning(self, make=refusal, refused=(None,)):
        self.judge = lambda body: make() if set(refused) & set(self.thoughts()) else None

    async def teach(self, message, **others):
        self.script = [reply(message)]
        await self.ask(USER, **others)


@pytest.fixture
async def host(start, serve):
    made = Host()
    made.proxy = await start(upstream=await serve(made.handle), profile=RELAY)
    return made


def deepseeks_id(letter):
    stem = f"call_00_{letter}b1Cd2Ef3Gh4Ij5Kl6Mn"
    return f"{stem}{xxh3_64_intdigest(stem.replace('_', '').encode()) % 10_000:04}"


async def test_an_unseen_reply_of_deepseeks_does_not_get_its_twins_reasoning(host):
    await host.teach(step(deepseeks_id("A"), reasoning_content="first try")[0])
    for call_id, wanted in [(deepseeks_id("B"), None), (ID, "first try")]:
        await host.ask(USER, *step(call_id))
        assert host.thoughts() == [wanted]


@pytest.mark.parametrize(
    "call_id",
    [
        "call_deepseekV4Flash_turn1_tool0",
        "toolcall_step1_turn2_index0_v1",
        "call_20270104T121500Z_0001",
        "call_2027-01-04T12:15:00.123Z",
        "callReadFileToolNumber12",
        "chatcmpl-tool-0000000000000000000000000000a1f3",
    ],
)
def test_a_counted_id_is_not_random(call_id):
    assert not is_random(CallFacts(call_id, "f", b""))


@pytest.mark.parametrize(
    "letters", ["0123456789abcdef", string.ascii_lowercase + string.digits, string.ascii_letters]
)
def test_nearly_every_random_id_counts_as_one(letters):
    draw = random.Random(1).choices
    ids = ["call_" + "".join(draw(letters, k=24)) for _ in range(2000)]
    assert sum(is_random(CallFacts(each, "f", b"")) for each in ids) >= 1985


@pytest.mark.parametrize("name", ["x_api_token", "x_auth_key", "x_token"])
async def test_a_key_in_any_header_has_its_own_reasoning(host, name):
    await host.teach(step(reasoning_content="mine")[0], headers={"key": None, name: "one"})
    for key, wanted in [("two", None), ("one", "mine")]:
        await host.ask(USER, *step(), headers={"key": None, name: key})
        assert host.thoughts() == [wanted]


@pytest.mark.parametrize("status", [200, 500])
async def test_a_refusal_under_another_status_is_cured(host, status):
    host.wants_reasoning(lambda: refusal(status=status))
    assert b"Done." in (await host.ask(USER, *step())).data
    assert host.proxy.codes() == ["REASONING_CONTENT_MISSING"]


async def test_after_a_refusal_inside_a_stream_the_next_try_is_mended(host):
    host.wants_reasoning(lambda: events({"error": {"message": PASS_BACK}}))
    assert b"passed back" in (await host.ask(USER, *step(), stream=True)).data
    assert b"Done." in (await host.ask(USER, *step())).data
    assert len(host.bodies) == 2


@pytest.mark.parametrize(("running", "attempts"), [([], 2), (step("call_1"), 3)])
async def test_a_host_that_checks_every_turn_is_satisfied(host, running, attempts):
    host.wants_reasoning()
    for wanted in (attempts, 1):
        assert (await host.ask(USER, *step(), said("So."), USER, *running)).status == 200
        assert host.proxy.records[-1].attempts == wanted


async def test_a_host_that_is_never_satisfied_is_asked_twice(host):
    host.judge = lambda body: refusal()
    assert (await host.ask(USER, *step())).status == 400
    assert len(host.bodies) == 2


async def test_a_host_that_ignores_the_switch_gets_its_reasoning(host):
    off = {"thinking": {"type": "disabled"}}
    await host.teach(step(reasoning_content="thought anyway")[0], **off)
    host.wants_reasoning()
    assert (await host.ask(USER, *step(), **off)).status == 200
    assert host.thoughts() == ["thought anyway"]


async def test_a_host_that_wants_a_space_gets_one_for_the_clients_blank(host):
    text = "thinking is enabled but reasoning_content is missing in assistant tool call message"
    host.wants_reasoning(lambda: refusal(text), refused=(None, ""))
    assert (await host.ask(USER, *step(reasoning_content=""))).status == 200


async def test_a_refusal_for_an_unknown_model_names_the_flag(host):
    host.wants_reasoning()
    assert b"--match" in (await host.ask(USER, *step(), model="ep-2027")).data


async def test_an_overflow_that_has_another_cause_costs_no_reasoning(host):
    await host.teach(said("So.", reasoning_content="kept"))
    host.judge = lambda body: refusal("maximum context length") if "max_tokens" in body else None
    assert (await host.ask(USER, said("So."), USER, max_tokens=300_000)).status == 400
    await host.ask(USER, said("So."), USER)
    assert host.thoughts() == ["kept"]


async def test_refused_reasoning_is_withdrawn_and_other_mends_stay(host):
    await host.teach(step(reasoning_content="unwanted")[0])
    host.wants_reasoning(lambda: refusal("Extra input: reasoning_content"), refused=("unwanted",))
    assert (await host.ask(USER, step()[0], USER)).status == 200
    assert [each["role"] for each in host.bodies[-1]["messages"]][2] == "tool"


async def test_an_outage_is_no_reason_to_withdraw_reasoning(host):
    await host.teach(step(reasoning_content="kept")[0])
    host.script = [refusal("No channel for deepseek-thinking", 503)]
    assert (await host.ask(USER, *step())).status == 503


async def test_a_stream_that_is_labelled_as_json_is_read(host):
    delta = said("So.", reasoning_content="found")
    chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}]}
    host.script = [events(chunk, content_type="application/json")]
    assert (await host.ask(USER, stream=True)).status == 200
    await host.ask(USER, said("So."), USER)
    assert host.thoughts() == ["found"]


async def test_a_reply_that_thought_twice_goes_back_untouched(host):
    def thought(text):
        part = {"type": "reasoning_text", "text": text}
        return {"type": "reasoning", "id": text, "summary": [], "content": [part]}

    text = said([{"type": "output_text", "text": "So."}], type="message")
    call = {"type": "function_call", "call_id": ID, "name": "f", "arguments": "{}"}
    output = [thought("one"), text, thought("two"), call]
    host.script = [web.json_response({"status": "completed", "output": output})]
    history = [USER, *output, {"type": "function_call_output", "call_id": ID, "output": "ok"}]
    for part in (history[:1], history):
        await host.ask(*part, path="/v1/responses", tools=[{"type": "function", "name": "f"}])
    assert host.bodies[-1]["input"] == history
