import json

import pytest

from seekmend.core.catalog import CODES
from tests.support import seekmend

PASS_BACK = "The `reasoning_content` in the thinking mode must be passed back to the API."


def test_with_no_argument_every_code_is_listed():
    assert [line.split()[0] for line in seekmend("explain").stdout.splitlines()] == sorted(CODES)


@pytest.mark.parametrize(
    "words",
    [
        ["reasoning-content-missing"],
        ["DSK_REASONING_002"],
        ["dsk_reasoning_001"],
        PASS_BACK.split(),
        [f"openai.BadRequestError: Error code: 400 - { ({'error': {'message': PASS_BACK}}) }"],
        [json.dumps(json.dumps({"error": {"message": PASS_BACK}}))],
        [PASS_BACK.replace("`", "").replace(" must", "\n    must")],
        ["a.json:3:1: error REASONING_CONTENT_MISSING messages[1]"],
    ],
)
def test_a_code_or_an_error_gives_the_rules_own_text(words):
    done = seekmend("explain", *words)
    code, text = CODES["REASONING_CONTENT_MISSING"], " ".join(done.stdout.split())
    assert done.returncode == 0
    assert text.startswith(code.name)
    assert f"Cause: {code.explanation} Cure: {code.hint}" in text


def test_an_error_may_be_piped_in():
    assert seekmend("explain", "-", stdin="x\nInsufficient Balance\n").stdout.startswith(
        "UPSTREAM_"
    )


@pytest.mark.parametrize(
    ("word", "advice"),
    [
        ("TOOL_RESULT_ORFAN", "TOOL_RESULT_ORPHAN"),
        ("it is broken", "seekmend check"),
        ("DSK_INV_MODEL", "seekmend inventory"),
    ],
)
def test_what_is_unknown_exits_2_with_a_way_on(word, advice):
    done = seekmend("explain", word)
    assert (done.returncode, done.stdout) == (2, "")
    assert advice in done.stderr
