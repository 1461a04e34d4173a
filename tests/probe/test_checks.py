"""The probe's verdicts against the fake, with each of its faults in turn."""

import json

import pytest

from seekmend.core.options import Options
from seekmend.probe import checks, session
from seekmend.probe.catalog import CHECKS, select_checks
from seekmend.probe.plan import planned_requests
from seekmend.probe.run import probe
from seekmend.probe.target import make_target
from seekmend.proxy.server import serving
from seekmend.proxy.settings import ProxySettings
from seekmend.testing import FAULTS, FakeDeepSeek, Reply, default_reply
from tests import oracle

ALL = {check.name for check in CHECKS}
MODEL_SPEAKS = ALL - {"models"}
DIALECTS = {"messages", "responses"}
CHAT = MODEL_SPEAKS - DIALECTS
STRICT = {"strict_schema", "strict_enforced"}
THINKING_CALLS = {"streamed_tool_calls", "parallel_tool_calls", "call_ids", "dsml_leaks"} | DIALECTS
CALLS = THINKING_CALLS | STRICT | {"forced_tool_choice"}
OF_ANY_CALL = {"call_ids", "dsml_leaks"}
STREAMS = {"streaming", "first_token", "streamed_tool_calls"} | DIALECTS
DOCUMENTED = {"pass_back", "forced_tool_choice", "structured_output", "strict_enforced"}

#: A fault, the status that it causes, the checks that get it, and whether the proxy mends it.
VERDICTS = {
    "keep-alive": ("PASS", set(), None),
    "slow": ("PASS", set(), None),
    "no-pass-back": ("PASS", set(), None),
    "unauthorized": ("SKIP", ALL, None),
    "no-balance": ("SKIP", ALL, None),
    "rate-limit": ("SKIP", ALL, None),
    "server-error": ("FAIL", ALL, False),
    "overloaded": ("FAIL", ALL, False),
    "error-under-200": ("FAIL", MODEL_SPEAKS, False),
    "error-midway": ("FAIL", MODEL_SPEAKS, False),
    "cut": ("FAIL", MODEL_SPEAKS, False),
    "reset": ("FAIL", MODEL_SPEAKS, False),
    "stall": ("FAIL", MODEL_SPEAKS, False),
    "silent": ("FAIL", MODEL_SPEAKS, False),
    "junk": ("FAIL", MODEL_SPEAKS, False),
    "empty": ("WARN", MODEL_SPEAKS, False),
    "no-stream": ("WARN", STREAMS, False),
    "bad-arguments": ("FAIL", CALLS, False),
    "wrapped-arguments": ("WARN", CALLS - OF_ANY_CALL, True),
    "blank-ids": ("WARN", {"streamed_tool_calls"}, True),
    "finish-stop": ("WARN", CALLS - OF_ANY_CALL - {"responses"}, True),
    "dsml": ("FAIL", CALLS, True),
    "dsml-in-reasoning": ("FAIL", THINKING_CALLS, True),
    "reasoning-field": ("WARN", {"reasoning", "multi_turn_tool_messages"}, True),
    "no-reasoning": ("WARN", {"reasoning"}, False),
    "reused-ids": ("WARN", {"call_ids"}, False),
    "no-cache": ("WARN", {"cache_hits"}, False),
    "no-usage": ("WARN", {"cache_hits"}, False),
    "no-strict": ("WARN", {"strict_enforced"}, False),
    "no-tools": ("WARN", CALLS, False),
    "no-parallel": ("WARN", {"parallel_tool_calls"}, False),
    "no-forced-choice": ("WARN", {"forced_tool_choice"}, False),
    "no-json-mode": ("WARN", {"structured_output"}, False),
    "no-models": ("WARN", {"models"}, False),
    "no-chat": ("WARN", CHAT, False),
    "no-messages": ("WARN", {"messages"}, False),
    "no-responses": ("WARN", {"responses"}, False),
    "relay-paths": ("PASS", set(), None),
}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(checks, "CACHE_WAITS", (0, 0))
    monkeypatch.setattr(session, "RETRY_SECONDS", 0)


async def run(fake, names="all", timeout_ms=20_000, **settings):
    target = make_target(fake.url + "/v1", **{"model": "deepseek-flash"} | settings)
    report = await probe(target, select_checks([names]), timeout_ms=timeout_ms)
    return report, {check["capability"]: check for check in report["checks"]}


@pytest.mark.parametrize("profile", ["official", "openai", "relay", "self-hosted"])
async def test_a_healthy_endpoint_passes_with_its_documented_gaps_named(profile):
    async with FakeDeepSeek(recall=True) as fake:
        report, results = await run(fake, profile=profile)
    assert report["summary"]["capabilities"] == dict.fromkeys(ALL, "PASS")
    assert report["summary"]["status"] == "PASS"
    assert {name for name in results if results[name]["proxy_mends"]} == DOCUMENTED
    assert report["proxy_command"].endswith("--strict")
    assert report["requests_sent"] == len(fake.requests) <= 20


def test_every_fault_has_a_verdict():
    assert VERDICTS.keys() == FAULTS.keys()


@pytest.mark.parametrize("fault", VERDICTS)
async def test_each_fault_is_seen_where_it_is_and_nowhere_else(fault):
    status, affected, mended = VERDICTS[fault]
    hangs = fault in ("stall", "silent")
    async with FakeDeepSeek(faults=[fault]) as fake:
        names = ",".join(MODEL_SPEAKS) if hangs else "all"
        _, results = await run(fake, names, timeout_ms=200 if hangs else 20_000)
    found = {
        name: (result["status"], result["proxy_mends"])
        for name, result in results.items()
        if result["status"] != "PASS"
    }
    exceptions = {"multi_turn_tool_messages": ("WARN", False)} if fault == "reasoning-field" else {}
    assert found == dict.fromkeys(affected, (status, mended)) | exceptions


async def test_a_gap_behind_a_mended_fault_is_not_called_mended():
    async with FakeDeepSeek(faults=["dsml", "no-parallel"]) as fake:
        _, results = await run(fake, "parallel,dsml")
    assert [result["proxy_mends"] for result in results.values()] == [False, True]


@pytest.mark.parametrize("fault", [f for f in VERDICTS if f not in ("stall", "silent", "slow")])
async def test_the_real_proxy_mends_just_the_gaps_that_it_is_said_to(fault):
    async with FakeDeepSeek(faults=[fault]) as fake:
        report, before = await run(fake)
        options = Options(strict=report["proxy_command"].endswith("--strict"))
        settings = ProxySettings(upstream=fake.url + "/v1", port=0, options=options)
        async with serving(settings) as proxy:
            _, after = await run(proxy)
    # The proxy restores reasoning under any field's name, but does not rename the field.
    gaps = [name for name in before if before[name]["status"] != "PASS" and name != "reasoning"]
    said = {name for name in gaps if before[name]["proxy_mends"]}
    assert {name for name in gaps if after[name]["status"] == "PASS"} == said


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"api_key": "sk-other"}, "key"),
        ({"faults": ["rate-limit"]}, "rate_limit"),
        ({"faults": ["no-chat"]}, "not_found"),
        ({"script": lambda request: Reply("No.", status=400)}, "refused"),
        ({"script": lambda request: Reply("Model Not Exist", status=400)}, "model"),
    ],
)
async def test_a_probe_that_tested_nothing_fails_and_says_why(settings, cause):
    async with FakeDeepSeek(**settings) as fake:
        report, results = await run(fake, "basic,agent,models")
    assert results["chat_completions"]["cause"] == cause
    assert report["summary"]["status"] == "FAIL"
    assert report["summary"]["nothing_tested"] in results["chat_completions"]["notes"][0]


async def test_one_rate_limit_is_waited_out(fake_deepseek):
    fake_deepseek.script = [Reply(faults={"rate-limit"})]
    report, _ = await run(fake_deepseek, "chat")
    assert (report["summary"]["status"], report["requests_sent"]) == ("PASS", 2)


async def test_a_lasting_rate_limit_is_no_missing_feature(fake_deepseek):
    limited = Reply(faults={"rate-limit"})
    fake_deepseek.script = lambda request: limited if request.dialect == "responses" else None
    report, results = await run(fake_deepseek, "chat,responses")
    assert (results["responses"]["status"], report["summary"]["status"]) == ("SKIP", "WARN")


async def test_a_host_that_knows_no_thinking_switch_is_asked_without(fake_deepseek):
    def picky(request):
        if "thinking" in request.json:
            return Reply("Extra inputs are not permitted, field: 'thinking'", status=400)
        return default_reply(request)

    fake_deepseek.script = picky
    assert (await run(fake_deepseek, "basic"))[0]["summary"]["status"] == "PASS"


@pytest.mark.parametrize("body", ["{}", "[]", '{"choices": []}', '{"choices": [{}]}', "", "null"])
async def test_an_empty_shell_never_passes(fake_deepseek, body):
    fake_deepseek.script = lambda request: Reply(raw=body)
    report, _ = await run(fake_deepseek, ",".join(MODEL_SPEAKS))
    assert (report["summary"]["passed"], report["summary"]["status"]) == (0, "FAIL")


async def test_an_endless_reply_is_cut_short(fake_deepseek):
    fake_deepseek.script = [Reply(raw=" " * (session.MAX_REPLY_BYTES + 1))]
    assert (await run(fake_deepseek, "chat"))[1]["chat_completions"]["cause"] == "too_large"


def test_deepseeks_library_refuses_only_the_requests_that_test_a_refusal():
    target = make_target("https://api.deepseek.com", model="deepseek-flash")
    verdicts = []
    for planned in planned_requests(target, CHECKS):
        url = planned["urls"][0]
        dialect = next((name for name in DIALECTS if url.endswith(name)), "chat")
        if planned["body"]:
            body = json.dumps(planned["body"]).encode()
            verdicts.append(oracle.verdict(dialect, body, "/beta/" in url))
    assert set(verdicts) == {
        None,
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
        "Thinking mode does not support this tool_choice",
        "This response_format type is unavailable now",
    }
    assert len(verdicts) - verdicts.count(None) == 4
