"""A mark is planted all over real traffic. None may reach the log or a report made from it."""

import json
import random

import httpx

from seekmend.testing import FakeDeepSeek, Reply, ToolCall
from tests.running import RunningProxy
from tests.support import cases, seekmend

MARK = "Zq7planted"
STRUCTURE = ("role", "type", "model", "tool_choice")
FAULTS = ["dsml", "bad-arguments", "wrapped-arguments", "error-midway", "cut", "junk", "empty"]


def planted(value, rng, anywhere, key=""):
    """Every text gets the mark. With the chance `anywhere`, so does a key or a structural word."""
    if isinstance(value, dict):
        named = key == "properties"
        marked = {
            name + MARK * (named or rng.random() < anywhere): planted(inner, rng, anywhere, name)
            for name, inner in value.items()
        }
        return marked | ({MARK: MARK} if rng.random() < anywhere else {})
    if isinstance(value, list):
        return [planted(inner, rng, anywhere, key) for inner in value]
    if rng.random() < anywhere:
        return MARK
    return value + MARK if isinstance(value, str) and key not in STRUCTURE else value


def test_nothing_planted_reaches_the_log_or_its_reports(tmp_path):
    rng, log = random.Random(0), tmp_path / "log.jsonl"

    def script(_):
        if rng.random() < 0.2:
            return Reply(f"{MARK} is wrong", status=rng.choice([400, 401, 500]))
        calls = [ToolCall(MARK, {MARK: MARK})] * rng.randrange(2)
        return Reply(MARK, MARK, calls, faults=frozenset(rng.sample(FAULTS, rng.randrange(2))))

    flags = ("--profile", "official", "--state", "memory", "--diagnostics-log", log)
    headers = {"authorization": f"Bearer sk-{MARK}", "x-note": MARK}
    with (
        FakeDeepSeek(script) as fake,
        RunningProxy(fake.url, *flags) as proxy,
        httpx.Client(base_url=proxy.url, headers=headers) as client,
    ):
        for case in (each for each in cases("requests") if "body" in each):
            for anywhere in (0, 0, 0.02, 0.05, 0.1, 0.2):
                body = planted(case["body"], rng, anywhere) | {"stream": rng.random() < 0.5}
                client.post(f"{case['path']}?{MARK}", content=json.dumps(body))
        client.post(f"/{MARK}/chat/completions", json={"model": MARK, "messages": [MARK]})
        client.post("/chat/completions", content=f'{{"{MARK}": {MARK}')
    reports = [tmp_path / name for name in ("report.json", "report.md", "report.html")]
    done = seekmend(
        "diagnose", log, "--out", reports[0], "--out-md", reports[1], "--html", reports[2]
    )
    summary = json.loads(reports[0].read_text())
    assert summary["summary"]["requests"] > 200
    assert summary["summary"]["skipped_lines"] == 0
    assert len(summary["codes"]) > 25
    for text in (done.stdout, done.stderr, *(path.read_text("utf-8") for path in (log, *reports))):
        assert MARK.lower() not in text.lower()
    assert "could not record" not in proxy.printed()
