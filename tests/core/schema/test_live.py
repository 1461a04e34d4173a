"""Real libraries get their own types through the proxy, from a fake that enforces strict mode."""

import json
import time
from contextlib import suppress
from datetime import date

import agents
import openai
import pydantic_ai
import pytest
from langchain_deepseek import ChatDeepSeek
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, Field
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from seekmend.core.schema.validate import violations
from seekmend.core.streams import codes
from seekmend.testing import FakeDeepSeek, Reply, ToolCall
from tests import oracle
from tests.running import RunningProxy

MODEL, KEY = "deepseek-flash", "sk-test"
QUESTION = [{"role": "user", "content": "Plan the work."}]


class Owner(BaseModel):
    name: str = Field(max_length=8)
    since: date | None = None


class Task(BaseModel):
    title: str
    owner: Owner | None = None
    hours: dict[str, int]
    steps: list["Task"]


TASK = Task(
    title="ship",
    owner=Owner(name="Ada", since=date(2026, 1, 2)),
    hours={"mon": 2},
    steps=[Task(title="test", hours={}, steps=[])],
)
#: The same, as strict mode lets the model write it.
WRITTEN = {
    "title": "ship",
    "owner": {"name": "Ada", "since": "2026-01-02"},
    "hours": [{"key": "mon", "value": 2}],
    "steps": [{"title": "test", "owner": None, "hours": [], "steps": []}],
}


@pytest.fixture(scope="module")
def running():
    agents.set_tracing_disabled(True)
    flags = ("--profile", "official", "--strict", "--state", "memory")
    with FakeDeepSeek() as fake, RunningProxy(fake.url, *flags) as proxy:
        yield fake, proxy


@pytest.fixture
def fake(running):
    fake, _ = running
    fake.requests.clear()
    fake.script = ()
    yield fake
    for request in fake.requests:
        assert oracle.verdict("chat", request.body, beta="/beta/" in request.path) is None


@pytest.fixture
def url(running):
    return running[1].url


def calling(arguments):
    """A model that is held to the schema that it was shown. It calls once, then answers."""

    def script(request):
        if request.prompt.step:
            return "Done."
        (tool,) = request.prompt.offered
        assert tool.strict and not violations(tool.schema, arguments)
        return Reply(calls=[ToolCall(tool.name, arguments)])

    return script


def chat_model(url):
    return agents.OpenAIChatCompletionsModel(MODEL, openai.AsyncOpenAI(base_url=url, api_key=KEY))


@pytest.mark.parametrize("path", ["/beta", "/v1"])
@pytest.mark.parametrize("stream", [False, True])
def test_openai_parse_gets_its_own_model_and_the_history_keeps_the_models_shape(
    fake, url, path, stream
):
    fake.script = calling(WRITTEN)
    completions = openai.OpenAI(base_url=url + path, api_key=KEY).chat.completions
    asked = {"model": MODEL, "tools": [openai.pydantic_function_tool(Task)]}
    if stream:
        with completions.stream(messages=QUESTION, **asked) as events:
            message = events.get_final_completion().choices[0].message
    else:
        message = completions.parse(messages=QUESTION, **asked).choices[0].message
    (call,) = message.tool_calls
    assert call.function.parsed_arguments == TASK

    result = {"role": "tool", "tool_call_id": call.id, "content": "saved"}
    completions.parse(messages=[*QUESTION, message, result], **asked)
    first, second = fake.requests
    assert first.path.startswith("/beta/") and first.json["tools"] == second.json["tools"]
    assert (
        json.loads(second.json["messages"][1]["tool_calls"][0]["function"]["arguments"]) == WRITTEN
    )


async def test_openai_agents_runs_its_tool_on_its_own_model(fake, url):
    fake.script = calling(WRITTEN)
    saved = []

    async def save(context, arguments):
        saved.append(Task.model_validate_json(arguments))
        return "saved"

    # The library's own strict converter refuses maps, so the mark is set after it would run.
    tool = agents.FunctionTool("save", "", Task.model_json_schema(), save, strict_json_schema=False)
    tool.strict_json_schema = True
    agent = agents.Agent(name="planner", tools=[tool], model=chat_model(url + "/beta"))
    assert (await agents.Runner.run(agent, "Plan the work.")).final_output == "Done."
    assert saved == [TASK]


def test_arguments_that_break_the_original_are_reported_and_not_altered(fake, running):
    fake.script = calling(WRITTEN | {"owner": {"name": "far too long", "since": None}})
    client = openai.OpenAI(base_url=running[1].url + "/beta", api_key=KEY)
    tools = [openai.pydantic_function_tool(Task)]
    reply = client.chat.completions.create(model=MODEL, messages=QUESTION, tools=tools)
    arguments = json.loads(reply.choices[0].message.tool_calls[0].function.arguments)
    assert arguments["owner"]["name"] == "far too long" and arguments["hours"] == {"mon": 2}
    deadline = time.monotonic() + 20  # the terminal is written after the reply
    while codes.ARGUMENTS_BREAK_SCHEMA.name not in running[1].printed():
        assert time.monotonic() < deadline, running[1].printed()
        time.sleep(0.05)


def by_chat_deepseek(url):
    chat = ChatDeepSeek(model=MODEL, api_base=url, api_key=KEY, max_retries=0)
    return chat.with_structured_output(Owner).invoke("Who?")


def by_chat_openai(url):
    chat = ChatOpenAI(model=MODEL, base_url=url, api_key=KEY, max_retries=0)
    return chat.with_structured_output(Owner).invoke("Who?")


def by_pydantic_ai(url):
    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=url, api_key=KEY))
    return pydantic_ai.Agent(model, output_type=Owner).run_sync("Who?").output


def by_openai_agents(url):
    agent = agents.Agent(name="asker", output_type=Owner, model=chat_model(url))
    return agents.Runner.run_sync(agent, "Who?").final_output


def by_openai_parse(url):
    completions = openai.OpenAI(base_url=url, api_key=KEY).chat.completions
    reply = completions.parse(model=MODEL, messages=QUESTION, response_format=Owner)
    return reply.choices[0].message.parsed


def answering(request):
    prompt, owner = request.prompt, WRITTEN["owner"]
    if prompt.offered:
        return Reply(calls=[ToolCall(prompt.offered[0].name, owner)])
    assert prompt.thinking and '"maxLength":8' in request.json["messages"][0]["content"]
    return json.dumps(owner)


@pytest.mark.parametrize(
    "ask", [by_chat_deepseek, by_chat_openai, by_pydantic_ai, by_openai_agents, by_openai_parse]
)
def test_structured_output_is_refused_directly_and_parsed_through_the_proxy(fake, url, ask):
    fake.script = answering
    with suppress(openai.BadRequestError):  # pydantic-ai tries again without forcing the call
        ask(fake.url + "/v1")
    assert fake.requests[0].status == 400
    fake.requests.clear()
    assert ask(url + "/v1") == TASK.owner
