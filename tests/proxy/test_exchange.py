"""Refusals, retries and faults of our own."""

import json

import pytest
from aiohttp import web

from seekmend.core.options import Options
from seekmend.core.profiles import RELAY, SELF_HOSTED
from seekmend.core.request import reader
from tests.agent import DIALECTS, Agent, read, tool_in


def message_of(response):
    return json.loads(response.data)["error"]["message"]


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_refusal_keeps_its_status_and_gains_our_diagnosis(start, dialect):
    proxy, agent = await start(), Agent(dialect, model="gpt-5.2")
    response = await proxy.ask(agent.path, agent.body())
    assert response.status == 400
    assert message_of(response).startswith("The supported API model names")
    assert "--model-alias" in message_of(response)
    assert [each.severity for each in proxy.records[-1].findings].count("error") == 1


@pytest.mark.parametrize(
    ("fault", "status", "code"),
    [
        ("unauthorized", 401, "UPSTREAM_KEY_REFUSED"),
        ("no-balance", 402, "UPSTREAM_NO_BALANCE"),
        ("rate-limit", 429, "UPSTREAM_RATE_LIMITED"),
        ("server-error", 500, "UPSTREAM_FAILED"),
    ],
)
async def test_other_failures_are_not_retried(start, fake_deepseek, fault, status, code):
    fake_deepseek.faults = [fault]
    proxy, agent = await start(), Agent()
    assert (await proxy.ask(agent.path, agent.body())).status == status
    assert (proxy.codes(), len(fake_deepseek.requests)) == ([code], 1)


async def test_an_alias_serves_another_vendors_name(start, fake_deepseek):
    proxy = await start(options=Options(model_aliases=(("gpt-*", "deepseek-flash"),)))
    await proxy.turn(Agent(model="gpt-5.2"))
    assert fake_deepseek.requests[-1].json["model"] == "deepseek-flash"


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("stream", [False, True])
async def test_a_renamed_tool_comes_back_under_its_own_name(start, fake_deepseek, dialect, stream):
    proxy, agent = await start(), Agent(dialect, stream=stream, tools=[tool_in(dialect, "fs.read")])
    assert b'"fs.read"' in (await proxy.turn(agent)).data
    await proxy.turn(agent)
    assert (proxy.records[-1].restored, proxy.records[-1].attempts) == (1, 1)
    assert b"fs.read" not in fake_deepseek.requests[-1].body


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("fault", ["dsml", "dsml-in-reasoning", "wrapped-arguments"])
async def test_a_mended_call_gets_its_reasoning_back(start, fake_deepseek, dialect, stream, fault):
    fake_deepseek.script = [read("a", faults=frozenset([fault]))]
    proxy, agent = await start(), Agent(dialect, stream=stream)
    assert agent.take((await proxy.ask(agent.path, agent.body())).data) == [{"path": "a"}]
    await proxy.turn(agent)
    assert b"I should read a." in fake_deepseek.requests[-1].body
    assert b"DSML" not in fake_deepseek.requests[-1].body


async def test_a_whole_replys_findings_are_in_its_headers(start, fake_deepseek):
    fake_deepseek.faults = ["dsml"]
    assert "DSML" in (await (await start()).turn(Agent())).headers["x-seekmend-findings"]


async def test_another_host_teaches_which_of_deepseeks_rules_it_shares(start, fake_deepseek):
    proxy = await start(profile=SELF_HOSTED)
    for attempts in (2, 1):
        await proxy.turn(Agent(tool_choice="required"))
        assert proxy.records[-1].attempts == attempts


async def test_another_model_on_a_relay_passes_through(start, fake_deepseek):
    fake_deepseek.script = [read("a")]
    fake_deepseek.extra_models = ["gpt-4o"]
    proxy, agent = await start(profile=RELAY), Agent(model="gpt-4o")
    agent.history.insert(0, {"role": "developer", "content": "Be brief."})
    await proxy.ask(agent.path, agent.body())
    assert [each.body for each in fake_deepseek.requests] == [agent.body()]


async def test_a_host_that_refuses_reasoning_gets_the_original(start, serve, http, fake_deepseek):
    async def picky(request):
        body = await request.read()
        if b"reasoning_content" in body:
            error = {"message": "Extra inputs are not permitted: reasoning_content"}
            return web.json_response({"error": error}, status=400)
        async with http.post(
            fake_deepseek.url + request.path, data=body, headers={"authorization": "Bearer k"}
        ) as reply:
            return web.Response(body=await reply.read(), content_type="application/json")

    fake_deepseek.script, fake_deepseek.faults = [read("a")], ["no-pass-back"]
    proxy, agent = await start(upstream=await serve(picky), profile=RELAY), Agent()
    await proxy.turn(agent)
    await proxy.turn(agent)
    assert (proxy.records[-1].attempts, proxy.records[-1].restored) == (2, 0)


async def test_a_failing_rule_costs_no_request(start, fake_deepseek, monkeypatch):
    def broken(*_):
        raise KeyError("a secret from the prompt")

    monkeypatch.setattr(reader, "follow", broken)
    proxy, agent = await start(), Agent(stream=True)
    sent = agent.body()
    await proxy.turn(agent)
    assert fake_deepseek.requests[-1].body == sent
    assert proxy.codes() == ["INTERNAL_ERROR"]
    assert "secret" not in repr(proxy.records[-1].findings)


async def test_observing_reports_and_changes_nothing(start, fake_deepseek):
    proxy, agent = await start(options=Options(observe=True)), Agent()
    agent.history.insert(0, {"role": "developer", "content": "Be brief."})
    response = await proxy.ask(agent.path, agent.body())
    assert fake_deepseek.requests[-1].body == agent.body()
    assert b"seekmend" not in response.data
    assert proxy.codes()
    assert not any(each.mend for each in proxy.records[-1].findings)
