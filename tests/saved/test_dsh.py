import pytest
import zstandard

from seekmend.core.errors import InputError
from seekmend.saved.excerpts import Source
from seekmend.saved.reading import load, parse
from seekmend.saved.requests import check_requests
from seekmend.saved.settings import Settings
from seekmend.testing import Reply, ToolCall
from tests.integrations.test_real_dsh import Harness
from tests.saved.samples import DSH_CALL, DSH_RESULT, LEAK, dsh, dsh_says
from tests.support import seekmend

DONE = {"kind": "completed"}
THOUGHT = {"type": "reasoning", "text": "Hm."}
ANSWER = dsh_says({"type": "text", "text": "Done."})


def failed(message):
    return {"kind": "error", "error": {"message": message}}


def found(text):
    report, places = check_requests(parse(Source("f", text)), Settings())
    return [(each.code, place["line"]) for each, place in zip(report.findings, places, strict=True)]


def test_a_finished_turn_is_clean_even_where_the_model_thought_nothing():
    assert found(dsh(dsh_says(DSH_CALL), DSH_RESULT, ANSWER, reason=DONE)) == []


def test_a_leaked_call_is_one_finding_on_its_line():
    leaking = dsh_says(THOUGHT, {"type": "text", "text": LEAK})
    assert found(dsh(leaking, reason=DONE)) == [("DSML_CALL_LEAKED", 5)]


def test_a_refusal_that_the_history_explains_is_reported_once():
    refusal = failed(
        "The `content[].thinking` in the thinking mode must be passed back to the API."
    )
    stuck = dsh(dsh_says(DSH_CALL), DSH_RESULT, reason=refusal)
    assert found(stuck) == [("REASONING_CONTENT_MISSING", 5)]


@pytest.mark.parametrize(
    ("message", "code"),
    [("Insufficient Balance", "UPSTREAM_NO_BALANCE"), ("my own words", "UPSTREAM_REFUSED")],
)
def test_the_last_refusal_is_named(message, code):
    assert found(dsh(reason=failed(message))) == [(code, 5)]


def test_what_was_compacted_away_no_longer_counts():
    unanswered = dsh_says(THOUGHT, DSH_CALL)
    summary = {"role": "user", "content": [{"type": "text", "text": "So far: nothing."}]}
    replacing = {"surfaceOp": {"op": "replace", "startSeq": 1, "endSeq": 3}}
    assert found(dsh(unanswered, ("user/message", summary))) != []
    assert found(dsh(unanswered, ("user/message", summary, replacing))) == []


def test_only_the_last_line_may_be_torn():
    text = dsh(ANSWER, reason=DONE)
    assert found(text + '{"type": "turn/st') == []
    with pytest.raises(InputError, match=r"f:3:\d+: not JSON"):
        found(text.replace('"Read it"', '"Read it'))


def test_the_command_reads_many_frames_and_fix_declines(tmp_path):
    path = tmp_path / "session.v4.jsonl.zstd"
    lines = dsh(reason=failed("Content Exists Risk")).splitlines(keepends=True)
    path.write_bytes(b"".join(zstandard.compress(line.encode()) for line in lines))
    assert f"{path}:5:1: error UPSTREAM_CONTENT_REFUSED" in seekmend("check", path).stdout
    done = seekmend("fix", path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "no request to mend" in done.stderr


def test_a_conversation_that_the_real_harness_stored(tmp_path, fake_deepseek):
    harness, read = Harness(tmp_path, fake_deepseek), ToolCall("read", {"file_path": "note.txt"})
    assert harness.chat(Reply(calls=[read]), Reply(calls=[read], faults={"dsml"})).returncode == 0
    [stored] = harness.home.glob("sessions/*/*/session.v4.jsonl.zstd")
    copy = seekmend("sanitize", stored).stdout
    assert "quince" not in copy
    assert [code for code, _ in found(load(str(stored)).text)] == ["DSML_CALL_LEAKED"]
    assert [code for code, _ in found(copy)] == ["DSML_CALL_LEAKED"]
