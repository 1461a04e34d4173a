import json

import pytest

from tests.core.tracking.agents import PATHS, Agent
from tests.support import seekmend


@pytest.fixture
def diff(tmp_path):
    def run(earlier, later, *flags):
        (tmp_path / "a.json").write_bytes(earlier)
        (tmp_path / "b.json").write_bytes(later)
        return seekmend("diff", "a.json", "b.json", *flags, cwd=tmp_path)

    return run


def next_turn(agent):
    body = agent.body()
    agent.take(agent.step(2))
    return body


@pytest.mark.parametrize("dialect", PATHS)
def test_it_shows_the_text_that_differs_as_text(diff, dialect):
    agent = Agent(dialect)
    agent.take(agent.step(1))
    earlier = next_turn(agent)
    agent.history[1].reasoning += " \x1b[2Jagain"
    done = diff(earlier, agent.body())
    assert done.returncode == 1
    assert done.stdout.startswith(f"CACHE_REASONING_DROPPED {agent.key}[")
    assert " \\x1b[2Jagain" in done.stdout
    assert "\x1b" not in done.stdout


def test_what_does_not_reach_the_prompt_is_no_difference(diff):
    agent = Agent()
    earlier = next_turn(agent)
    agent.as_parts, agent.extra, agent.effort = True, {"temperature": 0}, "medium"
    done = diff(earlier, agent.body())
    assert (done.returncode, done.stdout) == (
        0,
        "OK The prompt of b.json extends that of a.json.\n",
    )


def test_no_text_leaves_the_text_out(diff):
    agent = Agent()
    earlier = next_turn(agent)
    agent.system = "A secret."
    done = diff(earlier, agent.body(), "--no-text", "--format", "json")
    assert json.loads(done.stdout)["findings"][0]["code"] == "CACHE_SYSTEM_CHANGED"
    assert "secret" not in done.stdout


def test_saved_replies_give_the_tokens_and_the_cost(tmp_path):
    agent, lines = Agent(), []
    for prompt in (50_000, 51_000):
        usage = {"prompt_tokens": prompt, "prompt_cache_hit_tokens": 128, "completion_tokens": 1}
        choice = {"index": 0, "message": {"content": "Hi"}, "finish_reason": "stop"}
        reply = {"object": "chat.completion", "choices": [choice], "usage": usage}
        lines += [next_turn(agent), json.dumps(reply).encode()]
        agent.tools.pop()
    (file := tmp_path / "run.jsonl").write_bytes(b"\n".join(lines))
    assert "--entries" in seekmend("diff", file, file).stderr
    done = seekmend("diff", file, file, "--entries", 1, 2)
    assert "tools[2]: A tool was removed. 49,872 tokens missed" in done.stdout
    assert "estimates" in done.stdout


@pytest.mark.parametrize(
    ("later", "cause"),
    [(b"", "empty"), (b'{"model": "deepseek-flash", "messages": []}', "no history")],
)
def test_what_is_no_request_is_exit_2(diff, later, cause):
    done = diff(Agent().body(), later)
    assert done.returncode == 2
    assert cause in done.stderr
