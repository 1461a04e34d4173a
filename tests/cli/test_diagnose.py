import json

import pytest

from tests.core.tracking.agents import Agent
from tests.support import ROOT, seekmend

PEER = ROOT / "tests" / "cases" / "peer-files"
KIT_LOG = PEER / "diagnostics.jsonl"
OUR_LOG = ROOT / "tests" / "saved" / "logs" / "format-1.jsonl"
CALL = {"id": "call_1", "type": "function", "function": {"name": "read", "arguments": "{}"}}
ASKED = {"role": "user", "content": "Read it."}
RESULT = {"role": "tool", "tool_call_id": "call_1", "content": "text"}


@pytest.fixture
def diagnose(tmp_path):
    def run(log, *flags):
        if isinstance(log, list):
            text = "".join(json.dumps(line) + "\n" for line in log)
            (log := tmp_path / "log.jsonl").write_text(text)
        done = seekmend("diagnose", log, "--out", tmp_path / "new" / "report.json", *flags)
        return done, json.loads((tmp_path / "new" / "report.json").read_text())

    return run


def brief(report):
    return [(each["level"], each["code"], each["path"]) for each in report["findings"]]


def causes(report):
    found = (each["first_cause"] for each in report["conversations"])
    return [(each["code"], each["party"], each["turn"]) for each in found]


def test_the_kits_log_gives_the_kits_report(diagnose):
    done, ours = diagnose(KIT_LOG)
    kits = json.loads((PEER / "diagnose-report.json").read_text())
    assert done.returncode == 1
    assert kits.keys() <= ours.keys()
    assert kits["summary"].items() <= ours["summary"].items()
    assert (ours["gate"], brief(ours)) == (kits["gate"], brief(kits))
    assert "ERROR DSK_REASONING_001 events[6].messages[1]: " in done.stdout
    assert causes(ours)[:2] == [
        ("DSK_REASONING_004", "client", 2),
        ("DSK_REASONING_002", "client", 1),
    ]


def test_our_log_gives_each_conversations_cause_and_the_cost(diagnose, tmp_path):
    markdown, page = tmp_path / "report.md", tmp_path / "run.html"
    done, report = diagnose(OUR_LOG, "--out-md", markdown, "--html", page)
    assert causes(report) == [
        ("UPSTREAM_RATE_LIMITED", "host", 2),
        ("CACHE_VOLATILE_TEXT", "client", 3),
        ("CACHE_TOOLS_REORDERED", "client", 2),
    ]
    assert report["usage"]["tokens_lost"] == 3051 + 132
    assert 0 < report["usage"]["estimated_cost_lost"] < report["usage"]["estimated_cost"]
    for text in (done.stdout, markdown.read_text("utf-8"), page.read_text("utf-8")):
        assert "CACHE_VOLATILE_TEXT" in text
        assert "estimate" in text


def test_warnings_fail_only_under_the_gate():
    mended = "".join(OUR_LOG.read_text().splitlines(keepends=True)[:2])
    assert seekmend("replay", "-", stdin=mended + '{"seekmend_log":1,"ti').returncode == 0
    assert seekmend("replay", "-", "--fail-on-warn", stdin=mended).returncode == 1


@pytest.mark.parametrize("log", [KIT_LOG, OUR_LOG], ids=["kit", "ours"])
def test_a_sanitized_log_gives_the_same_diagnosis(diagnose, tmp_path, log):
    assert seekmend("sanitize", log, "--out", tmp_path / "clean.jsonl").returncode == 0
    before, after = diagnose(log)[1], diagnose(tmp_path / "clean.jsonl")[1]
    assert (after["summary"], causes(after)) == (before["summary"], causes(before))
    assert after["usage"] == before["usage"]


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning", None])
def test_a_plain_log_shows_dropped_reasoning(diagnose, field):
    turn = {"role": "assistant", "content": None, "tool_calls": [CALL]}
    back = turn | ({field: "<redacted:present>"} if field else {})
    done, report = diagnose(
        [
            {"type": "request", "messages": [ASKED]},
            {"type": "response", "message": turn | {"reasoning_content": "<redacted:present>"}},
            {"type": "request", "messages": [ASKED, back, RESULT]},
        ]
    )
    dropped = [] if field else [("ERROR", "DSK_REASONING_001", "events[2].messages[1]")]
    assert (done.returncode, brief(report)) == (len(dropped), dropped)
    assert report["summary"]["conversations"] == 1


def test_a_plain_log_shows_why_a_request_was_refused(diagnose):
    log = [{"type": "request", "messages": [ASKED, RESULT]}, {"type": "response", "status": 400}]
    assert causes(diagnose(log)[1]) == [("TOOL_RESULT_ORPHAN", "client", 1)]


def test_a_plain_log_shows_a_cache_break(diagnose):
    agent, log = Agent(), []
    usage = {"prompt_tokens": 700, "prompt_cache_hit_tokens": 0, "completion_tokens": 1}
    for _ in range(2):
        log.append({"type": "request"} | agent.request())
        agent.take(agent.step(0))
        log.append({"type": "response", "message": agent.request()["messages"][-2], "usage": usage})
        agent.tools.reverse()
    report = diagnose(log)[1]
    assert brief(report) == [("WARN", "CACHE_TOOLS_REORDERED", "events[2] tools[0]")]
    assert report["usage"]["tokens_lost"] == 700


def test_a_bad_key_in_the_kits_log_outranks_what_the_request_lacks(diagnose):
    request, response = map(json.loads, KIT_LOG.read_text().splitlines()[8:10])
    assert (
        causes(diagnose([request, response | {"status": 401}])[1])[0][0] == "UPSTREAM_KEY_REFUSED"
    )


def test_a_long_report_is_cut_but_counts_everything(diagnose):
    lines = list(map(json.loads, KIT_LOG.read_text().splitlines()[2:4]))
    done, report = diagnose(lines * 300)
    assert (report["summary"]["findings"], len(report["findings"])) == (300, 200)
    assert "and 297 more of DSK_REASONING_003" in done.stdout


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("", [], "the log is empty"),
        ('{"level":"info"}\n', [], "no request or response in it"),
        ("Hello\n", [], "(line 1: it is not JSON)"),
        ('{"model":"m","messages":[]}\n', [], "use `seekmend check`"),
        ('{"type":"request"}\n', ["--fail-on-wran"], "No such option"),
        ('{"type":"request"}\n', ["--out", "log.jsonl"], "overwrite the input"),
    ],
)
def test_what_cannot_be_diagnosed_is_exit_2(tmp_path, text, flags, cause):
    (tmp_path / "log.jsonl").write_text(text)
    done = seekmend("diagnose", "log.jsonl", *flags, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
