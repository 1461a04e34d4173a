"""What a reader keeps between a conversation's requests."""

import json

import pytest

from seekmend.core.dialects import CHAT
from seekmend.core.options import Options
from seekmend.core.profiles import OFFICIAL
from seekmend.core.reasoning.memory import Memory, pack
from seekmend.core.reasoning.restore import Restorer
from seekmend.core.request import recent
from seekmend.core.request.outgoing import outgoing_entries
from seekmend.core.request.reader import Reader
from tests.agent import tool_in
from tests.core.rules.conversations import assistant, request, results, user
from tests.core.rules.support import Relay, as_bytes


def loop(turns, task="task", name="read"):
    history = [user(task)]
    for number in range(turns):
        history += assistant("chat", None, "", [(f"id{number}", name, {})])
        history += results("chat", [(f"id{number}", f"result {number}")])
    return history


def read(reader, body, scope=b"scope", beta=False):
    return reader.read(CHAT, as_bytes(body), scope=scope, beta=beta, off=frozenset())


def sent(reading):
    return outgoing_entries(reading, Restorer(reading.request, reading.thread))


@pytest.mark.parametrize("fault", [[], [user("between")], [user("half \ud83d")]])
def test_earlier_turns_are_not_read_mended_or_renamed_again(fault):
    reader, history = Reader(OFFICIAL, Options()), loop(9, name="a.b")
    history[4:4] = fault
    tools = [tool_in("chat", "a.b")]
    first = sent(read(reader, request("chat", history[:-2], tools=tools)))
    second = sent(read(reader, request("chat", history, tools=tools)))
    assert all(one is other for one, other in zip(first, second, strict=False))
    assert len(second) == len(first) + 2


def test_an_unchanged_tool_list_is_compiled_once():
    reader = Reader(OFFICIAL, Options())
    tools = [tool_in("chat", "a", {"type": "object", "additionalProperties": True}, strict=True)]
    first, second = (read(reader, request("chat", loop(n), tools=tools), beta=True) for n in (0, 1))
    assert first.request.tools.declared["a"].restore
    assert first.request.tools is second.request.tools


def test_nothing_is_shared_between_keys():
    reader, body = Reader(OFFICIAL, Options()), request("chat", loop(5))
    first, second = (read(reader, body, scope) for scope in (b"one", b"two"))
    assert first.request.as_given[0] is not second.request.as_given[0]
    assert first.thread.turns[0].keys != second.thread.turns[0].keys


def test_a_copy_of_the_history_in_another_field_is_not_taken_for_it():
    relay = Relay("chat")
    relay.send(request("chat", loop(5)))
    body = {"metadata": {"messages": loop(5)}} | request("chat", [user("other")])
    assert json.loads(relay.send(body)[0]) == body


def test_a_change_of_model_reads_the_history_anew():
    relay, history = Relay("chat"), [user("half \ud83d"), *loop(5)]
    relay.send(request("chat", history))
    body = request("chat", history, model="deepseek-v4-pro")
    assert relay.send(body)[1] == Relay("chat").send(body)[1]


def test_restored_reasoning_counts_towards_the_memory_bound(monkeypatch):
    monkeypatch.setattr(recent, "MAX_BYTES", 5_000_000)
    reader, thought = Reader(OFFICIAL, Options()), pack(Memory("x" * 100_000))
    first = read(reader, request("chat", loop(5, "task 0")))
    for number in range(10):
        reading = read(reader, request("chat", loop(5, f"task {number}")))
        restorer = Restorer(reading.request, reading.thread)
        restorer.learn(dict.fromkeys(restorer.wanted(0)[::3], thought), 1)
        outgoing_entries(reading, restorer)
        assert len(restorer.restored) == 5
        assert 1_000_000 < reader.recent.weight <= 5_000_000
    again = read(reader, request("chat", loop(5, "task 0")))
    assert again.request.as_given[0] is not first.request.as_given[0]


@pytest.mark.parametrize("tools_first", [False, True])
def test_a_long_tool_list_is_passed_over_only_while_it_stands_unchanged(tools_first):
    relay, long = Relay("chat"), [tool_in("chat", "a.b", description="words " * 1000)]
    changed = [tool_in("chat", "a.c", description="words " * 1000)]
    rounds = [{"tools": long}] * 3 + [{"tools": changed}] * 2 + [{"other": changed}, {}]
    for turns, fields in enumerate(rounds, 4):
        history = request("chat", loop(turns, name="a.b"))
        body = fields | history if tools_first else history | fields
        found = relay.reader.recent.find(b"scope", "messages", as_bytes(body))
        if turns in (5, 6, 7, 8):
            assert bool(found.tools) == (turns != 7)
        fresh = Relay("chat", relay.store).send(body)
        assert relay.send(body) == fresh
