import json
import random
from pathlib import Path

import pytest

from seekmend.core.errors import InputError
from seekmend.core.streams.reply import Usage
from seekmend.saved.logs import Log, events, lines
from tests.core.tracking.agents import PATHS, Agent, Watch, breaks
from tests.core.tracking.planted import CHANGES
from tests.core.tracking.test_conversations import summary_request, title_request

SAMPLE = Path(__file__).with_name("format-1.jsonl")


@pytest.fixture
def saved(tmp_path):
    def save(lines):
        (path := tmp_path / "log.jsonl").write_bytes(b"".join(lines))
        return path

    return save


def told(event):
    return event.conversation, event.turn, event.lost, event.findings, event.fresh, event.usage


def busy_run(seed, turns=60):
    """Agents of each dialect that now and then change something."""
    rng, watch = random.Random(seed), Watch()
    agents = [Agent(dialect, seed + at, tools=4) for at, dialect in enumerate([*PATHS] * 2)]
    plants = [plant for name, (plant, _, _) in CHANGES.items() if name != "json_mode"]
    for turn in range(turns):
        agent = rng.choice(agents)
        if rng.random() < 0.4:
            try:
                rng.choice(plants)(agent)
            except (IndexError, ValueError):
                continue
        usage = Usage(3000 + turn, rng.choice([0, 2944]), 9)
        watch.send(agent, usage=usage, status=rng.choice([200] * 9 + [429]))
        if rng.random() < 0.2:
            watch.send(rng.choice([title_request, summary_request])(agent))
    return watch


@pytest.mark.parametrize("seed", range(6))
def test_the_log_tells_what_was_told_live(saved, seed):
    watch = busy_run(seed * 10)
    assert any(event.lost for event in watch.events)
    for live, read in zip(watch.events, events(saved(watch.lines)), strict=True):
        assert (read.conversation, read.turn) == (live.conversation, live.turn)
        assert (breaks(read), read.lost, read.usage) == (breaks(live), live.lost, live.usage)
        assert {each.code for each in read.findings} == {each.code for each in live.findings}


@pytest.mark.parametrize("dialect", PATHS)
def test_a_break_between_two_processes_is_found_in_their_log(saved, dialect):
    workers, agent, lines = [Watch(), Watch()], Agent(dialect), []
    workers[1].time += 0.5
    for turn in range(6):
        worker = workers[turn >= 3]
        agent.effort = "max" if turn >= 3 else None
        assert not breaks(worker.send(agent, usage=Usage(900, 0, 1)))
        lines.append(worker.lines[-1])
    read = list(events(saved(lines)))
    assert [(event.turn, event.lost) for event in read] == [
        (n, 900 * (n == 4)) for n in range(1, 7)
    ]
    assert len({event.conversation for event in read}) == 1


def test_a_log_without_its_start_keeps_the_writers_verdicts(saved):
    watch, agent = Watch(), Agent()
    for turn in range(5):
        agent.system = f"Turn {turn}."
        watch.send(agent, usage=Usage(900, 0, 1))
    for live, read in zip(watch.events[2:], events(saved(watch.lines[2:])), strict=True):
        assert (read.turn, breaks(read), read.lost) == (live.turn, breaks(live), 900)


def test_a_torn_line_costs_only_itself(saved):
    watch, agent = Watch(), Agent()
    for _ in range(4):
        watch.send(agent)
    first, second, third, fourth = watch.lines
    log = Log(saved([first, second[:90], second, third, fourth[:-30]]))
    assert [step.event.turn for step in log.steps()] == [1, 2, 3]
    assert (log.skipped, log.first_skipped) == (2, "line 2: it is torn")


def test_an_endless_line_is_skipped(saved, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_CHARS", 5000)
    log = Log(saved([b"x" * 30_000 + b"\n", SAMPLE.read_bytes()]))
    assert next(log.steps()).line == 2
    assert log.skipped == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_log_that_an_editor_saved_reads_the_same(saved, encoding):
    spaced = [
        json.dumps(json.loads(line), sort_keys=True)
        for line in SAMPLE.read_bytes().split(b"\n")[:-1]
    ]
    path = saved(["\r\n\r\n".join(["Monday's run", *spaced]).encode(encoding)])
    assert list(map(told, events(path))) == list(map(told, events(SAMPLE)))


def test_a_log_of_format_1_opens():
    """Never write this file again: it stands for the logs that users hold."""
    read = list(events(SAMPLE))
    assert [(event.dialect, event.turn, event.status, breaks(event)) for event in read] == [
        ("chat", 1, 200, []),
        ("chat", 2, 200, []),
        ("chat", 3, 200, [("CACHE_VOLATILE_TEXT", "messages[0]")]),
        ("messages", 1, 200, []),
        ("messages", 2, 200, [("CACHE_TOOLS_REORDERED", "tools[0]")]),
        ("responses", 1, 200, []),
        ("responses", 2, 429, []),
    ]
    assert (read[1].restored, read[2].lost) == (1, read[1].usage.prompt - read[2].usage.cache_hit)


def test_a_later_format_is_refused_by_name(saved):
    path = saved([SAMPLE.read_bytes().replace(b'"seekmend_log":1', b'"seekmend_log":2')])
    with pytest.raises(InputError, match="a later seekmend wrote this log"):
        list(events(path))


def test_no_damaged_value_crashes_the_reader(saved):
    rng, records = random.Random(0), list(map(json.loads, SAMPLE.read_bytes().splitlines()))
    odd = [None, -1, 0, 10**30, 1e308, "", "é\ud83d", [], {}, [[]], True, "0001-01-01T00:00:00Z"]

    def damaged(value):
        if rng.random() < 0.02:
            return rng.choice(odd)
        if isinstance(value, dict):
            return {key: damaged(inner) for key, inner in value.items()}
        return list(map(damaged, value)) if isinstance(value, list) else value

    def spoilt(record):
        return {key: damaged(value) for key, value in record.items()} | {"seekmend_log": 1}

    lines = [json.dumps(spoilt(each)).encode() + b"\n" for each in records * 300]
    log = Log(saved(lines))
    assert 0 < len(list(log.steps())) <= len(lines) - log.skipped < len(lines)
