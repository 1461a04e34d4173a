"""The probe on replies that the fake would not write: recorded ones, and spoilt ones."""

import json
import random
import re

from msgspec.structs import replace

from seekmend.probe import checks
from seekmend.probe.catalog import select_checks
from seekmend.probe.run import probe
from seekmend.probe.target import make_target
from seekmend.reports.probe import probe_markdown, result_line, summary_text
from seekmend.testing import Reply
from seekmend.testing.service import Service
from tests.support import recordings

JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')


async def run(fake, names):
    return await probe(make_target(fake.url, model="deepseek-flash"), select_checks([names]))


async def test_no_real_hosts_plain_answer_fails(fake_deepseek):
    answers = [
        recorded
        for recorded in recordings()
        if (recorded["dialect"], recorded["status"]) == ("chat", 200)
        and re.search(r'"finish_reason": ?"stop"', recorded["response"])
        and not re.search(r'"tool_calls": ?\[\s*\{', recorded["response"])
    ]
    assert len(answers) > 50
    for recorded in answers:
        fake_deepseek.script = [Reply(raw=recorded["response"])]
        report = await run(
            fake_deepseek, "stream" if "stream" in recorded["content_type"] else "chat"
        )
        # A few hosts did answer with nothing but reasoning.
        (result,) = report["checks"]
        assert result["status"] == "PASS" or result["findings"] == ["SSE_NO_ANSWER"], recorded["id"]


async def test_no_string_planted_in_a_reply_reaches_a_report(fake_deepseek, monkeypatch):
    monkeypatch.setattr(checks, "CACHE_WAITS", (0,))
    for seed, fault in enumerate(["no-cache", "dsml", "error-midway", "reasoning-field"] * 6):

        def spoilt(request, seed=seed, fault=fault):
            rng, share = random.Random(request.body + bytes([seed])), (seed + 1) ** 2 / 1000
            body = b"".join(Service(faults=[fault]).respond(replace(request)).writes).decode()

            def plant(match):
                marked = rng.choice(['"MARK"', match[0][:-1] + 'MARK"', '{"MARK": "MARK"}'])
                return marked if rng.random() < share else match[0]

            return Reply(raw=JSON_STRING.sub(plant, body), headers={"x-note": "MARK"})

        fake_deepseek.script = spoilt
        report = await run(fake_deepseek, "all")
        shown = [json.dumps(report), probe_markdown(report), summary_text(report)]
        assert "MARK" not in "".join([*shown, *map(result_line, report["checks"])])
    assert report["summary"]["status"] == "FAIL"
