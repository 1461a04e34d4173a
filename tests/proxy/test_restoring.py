import json
import sqlite3

import pytest

from seekmend.core.options import Options
from seekmend.core.profiles import RELAY, SELF_HOSTED
from seekmend.testing import Reply, ToolCall
from tests import oracle
from tests.agent import DIALECTS, Agent, read
from tests.support import seekmend

every_dialect = pytest.mark.parametrize("dialect", DIALECTS)
streamed_or_not = pytest.mark.parametrize("stream", [False, True])
RESTORED = "x-deepseek-compat-reasoning-injected"


@every_dialect
@streamed_or_not
async def test_the_model_sees_what_a_keeping_client_would_show(
    start, fake_deepseek, dialect, stream
):
    both = [ToolCall("read", {"path": "b"}), ToolCall("read", {"path": "c"})]
    fake_deepseek.script = [read("a"), Reply("Two.", "Both now.", both), "Done.", read("d"), "End."]
    proxy = await start()
    dropping, keeping = (Agent(dialect, stream=stream, keeps=keeps) for keeps in (False, True))
    for turn in range(5):
        wanted = keeping.body()
        response = await proxy.turn(dropping)
        keeping.take(response.data)
        assert response.headers[RESTORED] == str(turn)
        assert oracle.prompt(dialect, fake_deepseek.requests[-1].body) == oracle.prompt(
            dialect, wanted
        )
        if turn == 2:
            dropping.say("More.")
            keeping.say("More.")
    assert len(fake_deepseek.requests) == 5


@every_dialect
@streamed_or_not
async def test_a_keeping_client_is_untouched(start, fake_deepseek, dialect, stream):
    fake_deepseek.script = [read(name) for name in "abcde"]
    proxy, agent = await start(), Agent(dialect, stream=stream, keeps=True, seed=9007199254740993)
    for _ in range(6):
        sent = agent.body()
        await proxy.turn(agent)
        assert fake_deepseek.requests[-1].body == sent


@every_dialect
async def test_a_stuck_conversation_is_rescued_once(start, client_of, fake_deepseek, dialect):
    fake_deepseek.script = [read("a"), read("b"), "Done."]
    direct, proxy, agent = client_of(fake_deepseek.url), await start(), Agent(dialect)
    await direct.turn(agent)
    assert (await direct.ask(agent.path, agent.body())).status == 400
    await proxy.turn(agent)
    rescued = oracle.prompt(dialect, fake_deepseek.requests[-1].body)
    assert (proxy.records[-1].attempts, proxy.codes()) == (2, ["REASONING_CONTENT_MISSING"])
    restarted = await start()
    await restarted.turn(agent)
    assert restarted.records[-1].attempts == 1
    assert oracle.prompt(dialect, fake_deepseek.requests[-1].body).startswith(rescued)
    assert b"I should read a." not in fake_deepseek.requests[-1].body


async def test_missing_reasoning_is_first_forwarded_as_it_is(start, client_of, fake_deepseek):
    fake_deepseek.script, fake_deepseek.faults = [read("a")], ["no-pass-back"]
    proxy, agent = await start(), Agent()
    await client_of(fake_deepseek.url).turn(agent)
    sent = agent.body()
    await proxy.turn(agent)
    assert fake_deepseek.requests[-1].body == sent
    assert [(each.severity, each.mend) for each in proxy.records[-1].findings] == [("warning", "")]


async def test_another_key_or_upstream_gets_nothing(start, fake_deepseek):
    fake_deepseek.script = [read("a", "private thought")]
    proxy, agent = await start(), Agent()
    await proxy.turn(agent, key="sk-one")
    elsewhere = await start(upstream=fake_deepseek.url.replace("127.0.0.1", "localhost"))
    await proxy.ask(agent.path, agent.body(), key="sk-two")
    await elsewhere.ask(agent.path, agent.body(), key="sk-one")
    assert not any(b"private thought" in each.body for each in fake_deepseek.requests)
    await proxy.ask(agent.path, agent.body(), key=None, x_api_key="sk-one")
    assert b"private thought" in fake_deepseek.requests[-1].body


async def test_reused_ids_do_not_cross_conversations(start, fake_deepseek):
    fake_deepseek.faults = ["reused-ids"]
    fake_deepseek.script = [read("a", "for one"), read("a", "for two")]
    proxy, one, two = await start(), Agent(task="one"), Agent(task="two")
    for agent in (one, two, one, two):
        await proxy.turn(agent)
    seen = [each.json["messages"][1]["reasoning_content"] for each in fake_deepseek.requests[2:]]
    assert seen == ["for one", "for two"]


async def test_two_replies_that_look_alike_restore_neither(start, fake_deepseek):
    fake_deepseek.faults = ["reused-ids"]
    fake_deepseek.script = [read("a", "first try"), read("a", "second try")]
    proxy, one, two = await start(), Agent(), Agent()
    for agent in (one, two, one):
        await proxy.turn(agent)
    assert fake_deepseek.requests[-1].json["messages"][1]["reasoning_content"] == ""


def rewrite_ids(history):
    history[1]["tool_calls"][0]["id"] = history[2]["tool_call_id"] = "toolu_1"


def respell(history):
    history[1]["tool_calls"][0]["function"]["arguments"] = '{ "path" :\n"\\u0061" }'


def compact(history):
    history[0]["content"], history[2]["content"] = "A summary.", "[pruned]"


def keep_a_fragment(history):
    history[1]["reasoning_content"] = "I should"


@pytest.mark.parametrize("change", [rewrite_ids, respell, compact, keep_a_fragment])
async def test_a_turn_is_known_after_the_client_has_changed_it(start, fake_deepseek, change):
    fake_deepseek.script = [read("a")]
    proxy, agent = await start(), Agent()
    await proxy.turn(agent)
    change(agent.history)
    await proxy.turn(agent)
    assert fake_deepseek.requests[-1].json["messages"][1]["reasoning_content"] == "I should read a."


async def test_a_turn_mixed_from_two_gets_nothing(start, fake_deepseek):
    fake_deepseek.script = [read("a"), read("b")]
    proxy, agent = await start(), Agent()
    await proxy.turn(agent)
    await proxy.turn(agent)
    agent.history[1]["tool_calls"] += agent.history.pop(3)["tool_calls"]
    await proxy.turn(agent)
    assert b"I should read" not in fake_deepseek.requests[-1].body


async def test_empty_reasoning_is_restored_as_empty(start, fake_deepseek):
    fake_deepseek.script, fake_deepseek.faults = [read("a", "")], ["reused-ids"]
    proxy, agent = await start(), Agent()
    await proxy.turn(agent)
    await proxy.turn(agent)
    assert proxy.records[-1].attempts == 1
    assert fake_deepseek.requests[-1].json["messages"][1]["reasoning_content"] == ""


@streamed_or_not
@pytest.mark.parametrize("profile", [RELAY, SELF_HOSTED])
async def test_a_host_gets_its_own_field_back(start, fake_deepseek, stream, profile):
    fake_deepseek.script, fake_deepseek.faults = [read("a")], ["reasoning-field"]
    proxy, agent = await start(profile=profile), Agent(stream=stream)
    await proxy.turn(agent)
    await proxy.turn(agent)
    assert fake_deepseek.requests[-1].json["messages"][1]["reasoning"] == "I should read a."


async def test_reasoning_under_a_name_that_the_host_ignores_is_copied(start, fake_deepseek):
    fake_deepseek.script, fake_deepseek.faults = [read("a")], ["reasoning-field"]
    proxy, agent = await start(profile=SELF_HOSTED), Agent(keeps=True)
    await proxy.turn(agent)
    agent.history[1]["reasoning_content"] = agent.history[1].pop("reasoning")
    await proxy.turn(agent)
    assert fake_deepseek.requests[-1].json["messages"][1]["reasoning"] == "I should read a."
    assert proxy.records[-1].restored == 1


@every_dialect
async def test_old_reasoning_gives_way_to_a_full_context(start, fake_deepseek, dialect):
    fake_deepseek.script = [read("a", "long " * 4000), "Done.", read("b"), read("c"), "Done."]
    proxy, agent = await start(), Agent(dialect, max_tokens=50, max_output_tokens=50)
    await proxy.turn(agent)
    await proxy.turn(agent)
    agent.say("More.")
    await proxy.turn(agent)
    fake_deepseek.context_limit = 2000
    await proxy.turn(agent)
    assert proxy.records[-1].attempts == 2
    assert "CONTEXT_TOO_LONG" in proxy.codes()
    restarted = await start()
    await restarted.turn(agent)
    assert (restarted.records[-1].attempts, restarted.records[-1].restored) == (1, 2)


async def test_a_reference_to_reasoning_is_resolved_or_refused(start, fake_deepseek):
    fake_deepseek.script = [read("a")]
    proxy, agent = await start(), Agent("responses", keeps=True)
    await proxy.turn(agent)
    agent.history[1] = {"type": "item_reference", "id": agent.history[1]["id"]}
    assert (await proxy.ask(agent.path, agent.body())).status == 200
    assert b"I should read a." in fake_deepseek.requests[-1].body
    refused = await proxy.ask(agent.path, agent.body(), key="sk-two")
    assert (refused.status, len(fake_deepseek.requests)) == (400, 2)
    assert "store: false" in json.loads(refused.data)["error"]["message"]


@pytest.mark.parametrize("turns", [2, 8])
async def test_clearing_the_store_counts_at_once(start, fake_deepseek, turns):
    fake_deepseek.script = [read(str(turn)) for turn in range(turns)]
    proxy, agent = await start(), Agent()
    for _ in range(turns):
        await proxy.turn(agent)
    assert seekmend("state", "clear").returncode == 0
    await proxy.turn(agent)
    assert b"I should read" not in fake_deepseek.requests[-1].body


async def test_a_locked_store_fails_no_request(start, fake_deepseek, tmp_path):
    fake_deepseek.script = [read("a"), read("b"), "Done."]
    proxy, agent = await start(state=str(tmp_path / "s.db")), Agent()
    await proxy.turn(agent)
    other = sqlite3.connect(tmp_path / "s.db", isolation_level=None)
    other.execute("BEGIN EXCLUSIVE")
    await proxy.turn(agent)
    assert "STORE_UNAVAILABLE" in proxy.codes()
    assert (await proxy.turn(agent)).headers[RESTORED] == "2"
    other.close()


@pytest.mark.parametrize(
    "options",
    [
        Options(observe=True),
        Options(ignore=frozenset({"REASONING_RESTORED", "REASONING_CONTENT_MISSING"})),
    ],
)
async def test_restoring_can_be_switched_off(start, fake_deepseek, options):
    fake_deepseek.script = [read("a")]
    proxy, agent = await start(options=options), Agent()
    await proxy.turn(agent)
    assert (await proxy.ask(agent.path, agent.body())).status == 400
    assert [each.body for each in fake_deepseek.requests[1:]] == [agent.body()]
