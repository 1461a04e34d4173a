"""Real SDKs, through the proxy and through the transport."""

import json
import logging

import anthropic
import httpx2
import openai
import pytest

from seekmend import transport
from seekmend.testing import by_step
from tests import oracle
from tests.agent import MODEL, Agent, read, tool_in
from tests.running import RunningProxy
from tests.sdk_loops import LOOPS, REFUSALS, TASK
from tests.support import free_port

pytestmark = pytest.mark.parametrize("stream", [False, True])
every_sdk = pytest.mark.parametrize("loop", LOOPS)


@pytest.fixture
def fake(fake_deepseek):
    fake_deepseek.script = by_step([read("a"), read("b"), "Done."])
    return fake_deepseek


def assert_seen_as_if_kept(fake, dialect):
    received, keeper = fake.requests[-1].body, Agent(dialect, TASK, keeps=True)
    keeper.fields["tools"] = json.loads(received)["tools"]
    for _ in range(2):
        reply = httpx2.post(fake.url + keeper.path, content=keeper.body(), auth=bearer)
        keeper.take(reply.content, "ok")
    assert oracle.prompt(dialect, received) == oracle.prompt(dialect, keeper.body())


def bearer(request):
    request.headers["authorization"] = "Bearer k"
    return request


@every_sdk
def test_the_loop_fails_alone(fake, loop, stream):
    steps = loop(fake.url, stream)
    next(steps)
    with pytest.raises(REFUSALS, match="must be passed back"):
        next(steps)


@every_sdk
def test_the_loop_survives_a_restart_of_the_proxy(fake, loop, stream):
    with RunningProxy(fake.url) as proxy:
        steps = loop(proxy.url, stream)
        next(steps)
        next(steps)
        proxy.kill_and_restart()
        assert next(steps) == "Done."
    assert [each.status for each in fake.requests] == [200] * 3
    assert_seen_as_if_kept(fake, LOOPS[loop])


@every_sdk
def test_the_transport_does_what_the_proxy_does(fake, loop, stream, caplog):
    events = []
    with transport.client(on_event=events.append) as http, caplog.at_level(logging.WARNING):
        steps = loop(fake.url, stream, http_client=http)
        assert [next(steps) for _ in range(3)][-1] == "Done."
    assert [event.restored for event in events] == [0, 1, 2]
    assert caplog.text.count("REASONING_RESTORED") == 1
    assert_seen_as_if_kept(fake, LOOPS[loop])


def test_the_transport_warns_once_of_each_kind(fake, stream, caplog):
    with transport.client() as http, caplog.at_level(logging.INFO, "seekmend"):
        for task in ("one", "two"):
            agent = Agent(task=task, stream=stream)
            for _ in range(2):
                agent.take(http.post(fake.url + agent.path, content=agent.body()).content)
    ours = [each.levelname for each in caplog.records if each.name == "seekmend"]
    assert ours == ["WARNING", "INFO"]


async def test_the_async_transport_recovers_a_leaked_call(fake, stream):
    fake.faults, messages = ["dsml"], [{"role": "user", "content": TASK}]
    request = {"model": MODEL, "max_tokens": 99, "tools": [tool_in("messages")]}
    async with anthropic.AsyncAnthropic(
        base_url=f"{fake.url}/anthropic", api_key="k", http_client=transport.async_client()
    ) as client:
        for path in "ab":
            if stream:
                async with client.messages.stream(messages=messages, **request) as events:
                    call = (await events.get_final_message()).content[-1]
            else:
                call = (await client.messages.create(messages=messages, **request)).content[-1]
            assert call.input == {"path": path}
            result = {"type": "tool_result", "tool_use_id": call.id, "content": "ok"}
            messages += [
                {"role": "assistant", "content": [call]},
                {"role": "user", "content": [result]},
            ]
    assert b"I should read a." in fake.requests[-1].body


async def test_the_transport_shows_failures_as_the_sdks_own_errors(fake, stream):
    async def ask(url):
        http = transport.async_client(state="memory")
        async with openai.AsyncOpenAI(
            base_url=url, api_key="k", max_retries=0, http_client=http
        ) as client:
            if url == fake.url:
                assert (await client.models.list()).data
                fake.faults = ["reset"]
            reply = await client.chat.completions.create(**json.loads(Agent(stream=stream).body()))
            return [piece async for piece in reply]

    with pytest.raises(openai.APIConnectionError):
        await ask(f"http://127.0.0.1:{free_port()}")
    with pytest.raises(openai.APIError):
        await ask(fake.url)
