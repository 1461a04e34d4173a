import gc
import random
import tracemalloc

import pytest

from seekmend.core.record import Record
from seekmend.core.rules import reasoning, upstream
from seekmend.core.streams.reply import Usage
from seekmend.core.tracking import Tracker, follower, outliner
from tests.core.tracking.agents import PATHS, Agent, Said, Watch, breaks

dialects = pytest.mark.parametrize("dialect", PATHS)


def codes(findings):
    return [finding.code for finding in findings]


def title_request(agent):
    side = agent.copy()
    side.system, side.tools, side.history = "Write a title.", [], side.history[:1]
    return side


def summary_request(agent):
    side = agent.copy()
    side.system, side.tools = "Summarise.", []
    side.history.append(Said("user", "Sum it up."))
    return side


def suggestion_request(agent):
    side = agent.copy()
    side.history.append(Said("user", side.prose()))
    return side


@dialects
@pytest.mark.parametrize("seed", range(4))
def test_parallel_agents_and_side_requests_stay_apart_and_silent(dialect, seed):
    rng, watch, first = random.Random(seed), Watch(), Agent(dialect, seed)
    first.history.insert(0, Said("user", "The same notes open every session."))
    agents = [first.copy() for _ in range(5)]
    agents[1].history[1].text = "Another task."
    agents[2].system = "Another system prompt."
    agents[3].tools.pop()
    seen = [[] for _ in agents]
    for _ in range(50):
        at = rng.randrange(len(agents))
        seen[at].append(watch.send(agents[at]))
        side = rng.choice([None, title_request, summary_request, suggestion_request])
        if side:
            watch.send(side(agents[at]), calls=0)
    assert [found for event in watch.events for found in breaks(event)] == []
    ids = [{event.conversation for event in events} for events in seen]
    assert all(len(each) == 1 for each in ids)
    assert len(set.union(*ids)) == len(agents)


@dialects
def test_a_clock_breaks_every_turn_and_is_reported_once(dialect):
    watch, agent, calm = Watch(), Agent(dialect, 1), Agent(dialect, 2)
    events = []
    for minute in range(5):
        agent.system = f"It is 10:0{minute}."
        events.append(watch.send(agent, usage=Usage(2000 + 100 * minute, 0, 5)))
        watch.send(title_request(agent))
        assert not breaks(watch.send(calm))
    assert [event.turn for event in events] == [1, 2, 3, 4, 5]
    assert [event.lost for event in events] == [0, 2000, 2100, 2200, 2300]
    assert [len(event.fresh) for event in events] == [0, 1, 0, 0, 0]
    assert [codes(event.happened) for event in events[1:]] == [["CACHE_VOLATILE_TEXT"]] * 4
    assert "2,000 tokens" in events[1].fresh[0].message


def test_another_key_is_another_conversation():
    watch, agent = Watch(), Agent()
    first = watch.send(agent)
    agent.system = "Changed."
    second = watch.send(agent, scope=b"other")
    assert (second.turn, breaks(second)) == (1, [])
    assert second.conversation != first.conversation


@dialects
def test_a_cold_start_in_mid_conversation_blames_nobody(dialect):
    watch, agent, other = Watch(), Agent(dialect, 1), Agent(dialect, 1)
    other.history[0].text, other.rng = "Another task.", random.Random(9)
    for _ in range(4):
        agent.take(agent.step())
        watch.send(other)
    event = watch.send(agent, usage=Usage(50_000, 0, 5))
    assert (event.turn, event.lost, event.findings) == (1, 0, [])


@pytest.mark.parametrize("date_changes", [False, True])
def test_a_long_pause_is_expiry(date_changes):
    watch, agent = Watch(), Agent()
    agent.system = "Today is Monday."
    watch.send(agent, usage=Usage(9000, 0, 5))
    agent.system = "Today is Tuesday." if date_changes else agent.system
    event = watch.send(agent, usage=Usage(9100, 0, 5), pause=10 * 3600)
    assert [(each.code, each.party) for each in event.findings] == [("CACHE_EXPIRED", "host")]
    assert event.lost == 0


def test_a_relay_without_a_cache_costs_the_client_nothing():
    watch, agent = Watch(), Agent()
    events = [watch.send(agent, usage=Usage(9000, 0, 5)) for _ in range(5)]
    parties = [each.party for event in events for each in event.findings]
    assert parties == ["host", "host", "relay", "relay"]
    agent.system = "Changed."
    event = watch.send(agent, usage=Usage(9000, 0, 5))
    assert (event.lost, event.findings[0].severity) == (0, "info")


def test_a_host_that_has_hit_is_never_said_to_lack_a_cache():
    watch, agent = Watch(), Agent()
    for hit in (0, 8960, 0, 0, 0, 0):
        event = watch.send(agent, usage=Usage(9000, hit, 5))
    assert codes(event.findings) == ["CACHE_MISSED"]


@pytest.mark.parametrize(
    "usage", [None, Usage(900, None, 5), Usage(900, -7, 5), Usage(2**70, 0, 5)]
)
def test_without_usable_figures_the_break_is_named_and_not_priced(usage):
    watch, agent = Watch(), Agent()
    watch.send(agent, usage=usage)
    agent.tools.reverse()
    event = watch.send(agent, usage=usage)
    assert (breaks(event), event.lost) == ([("CACHE_TOOLS_REORDERED", "tools[0]")], 0)


@pytest.mark.parametrize("usage", [Usage(-1, 0, 5), Usage(9, -1, 5), Usage(9, None, 10**400)])
def test_impossible_usage_is_left_out(usage):
    assert Watch().send(Agent(), usage=usage).usage is None


@pytest.mark.parametrize(("hit", "expected"), [(0, ["CACHE_USER_CHANGED"]), (8960, [])])
@dialects
def test_a_new_user_id_counts_only_if_the_cache_missed(dialect, hit, expected):
    watch, agent = Watch(), Agent(dialect)
    watch.send(agent, usage=Usage(9000, 0, 5))
    agent.user_id = "someone"
    assert codes(watch.send(agent, usage=Usage(9100, hit, 5)).findings) == expected


def test_a_refused_request_is_not_what_the_next_is_measured_against():
    watch, agent = Watch(), Agent()
    events = [watch.send(agent, status=429), watch.send(agent, status=429), watch.send(agent)]
    agent.effort = "max"
    events.append(watch.send(agent, status=500))
    agent.effort = None
    events.append(watch.send(agent))
    assert [(event.turn, breaks(event)) for event in events] == [(n, []) for n in range(1, 6)]


@dialects
def test_a_retry_an_edit_of_the_last_message_and_a_rewind_are_no_breaks(dialect):
    watch, agent, past = Watch(), Agent(dialect), []
    for _ in range(5):
        past.append(agent.copy())
        watch.send(agent, calls=0)
    edited = past[4].copy()
    edited.history[-1].text = "Or rather this."
    events = [watch.send(each) for each in (past[4], edited, past[1], past[1])]
    assert [breaks(event) for event in events] == [[]] * 4
    assert {event.conversation for event in events} == {watch.events[0].conversation}


def test_requests_that_share_a_few_shot_example_are_not_one_conversation():
    watch, template = Watch(), Agent(tools=0)
    template.take(template.step())
    for number in range(4):
        agent = template.copy()
        agent.history[-1].text = f"Question {number}"
        event = watch.send(agent)
        assert (event.turn, breaks(event)) == (1, [])


def test_a_summary_in_place_of_all_turns_is_a_note():
    watch, agent = Watch(), Agent()
    for _ in range(4):
        watch.send(agent)
    agent.history[1:] = [Said("user", "So far: much.")]
    event = watch.send(agent)
    assert (event.turn, breaks(event)) == (5, [("CACHE_HISTORY_COMPACTED", "messages[2]")])
    assert event.findings[0].severity == "info"


def test_a_forced_call_is_blamed_on_tool_choice_and_not_on_our_thinking_switch():
    watch, agent = Watch(), Agent()
    watch.send(agent)
    agent.extra = {"tool_choice": "required"}
    assert breaks(watch.send(agent)) == [("CACHE_TOOL_CHOICE_CHANGED", "tool_choice")]


def test_the_instruction_that_we_add_is_blamed_on_the_format():
    watch, agent = Watch(), Agent(model="deepseek-v4-pro")
    watch.send(agent)
    agent.json_mode = True
    assert breaks(watch.send(agent)) == [("CACHE_FORMAT_CHANGED", "response_format")]
    assert breaks(watch.send(agent)) == []


def test_each_finding_is_fresh_once_a_conversation():
    watch, agents = Watch(), [Agent(seed=1), Agent(seed=2)]
    fresh = []
    for turn in range(3):
        for agent in agents:
            step = agent.step()
            record = watch.record(agent, step)
            record.findings = [reasoning.RESTORED.at(f"messages[{n}]") for n in range(turn + 1)]
            fresh.append(len(watch.tracker.observe(record).fresh))
            agent.take(step)
    assert fresh == [1, 1, 0, 0, 0, 0]


def test_unread_requests_share_a_conversation():
    tracker, findings = Tracker(b"key"), [upstream.FAILED.at("$")]
    record = Record(1.0, "/v1/messages", "messages", b"scope", status=500, findings=findings)
    first, second = tracker.observe(record), tracker.observe(record)
    assert (first.fresh, second.fresh, second.happened, second.turn) == (findings, [], findings, 2)


@dialects
def test_only_new_entries_are_looked_at(dialect, monkeypatch):
    watch, agent, read = Watch(), Agent(dialect), []
    agent.as_parts = agent.cache_mark = True
    for _ in range(30):
        watch.send(agent, calls=1)
    part = outliner.Part
    monkeypatch.setattr(outliner, "Part", lambda *fields: read.append(fields) or part(*fields))
    assert watch.send(agent).turn == 31
    assert 0 < len(read) <= 10


def test_memory_stops_growing(monkeypatch):
    monkeypatch.setattr(follower, "MAX_VISITS", 32)
    monkeypatch.setattr(outliner, "MAX_TOOLS", 8)
    watch, sizes = Watch(), []
    only_ours = [tracemalloc.Filter(True, "*/seekmend/core/tracking/*")]
    tracemalloc.start()
    try:
        for seed in range(300):
            agent = Agent(seed=seed, tools=1)
            agent.system, agent.tools[0]["description"] = "Help.", str(seed)
            for _ in range(2):
                step = agent.step(1)
                watch.tracker.observe(watch.record(agent, step))
                agent.take(step)
            if seed in (99, 299):
                gc.collect()
                traces = tracemalloc.take_snapshot().filter_traces(only_ours).traces
                sizes.append(sum(trace.size for trace in traces))
    finally:
        tracemalloc.stop()
    assert sizes[1] < sizes[0] * 1.1
