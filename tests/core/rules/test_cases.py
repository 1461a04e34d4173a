"""The labelled requests and the recorded ones."""

import json

import pytest

from seekmend.core.catalog import code_for_error
from seekmend.core.offline import examine
from tests import oracle
from tests.support import cases, recordings


@pytest.mark.parametrize("case", cases("requests"), ids=lambda case: case["id"])
def test_labelled_request(case):
    body = (case.get("body_text") or json.dumps(case["body"])).encode(errors="surrogatepass")
    found = examine(body, url=case["path"])
    beta = "/beta/" in case["path"]
    assert beta or examine(body).report.findings == found.report.findings, "wrong dialect"
    if case["expect"] == "untouched":
        assert found.report.ok and found.mended == body
        return
    assert len(found.report.errors) == 1
    if case["expect"] == "refused":
        assert found.remaining
        return
    assert found.report.errors[0].code in [c.name for c in code_for_error(case["upstream_error"])]
    assert oracle.verdict(case["dialect"], found.mended, beta) is None
    for text in case["must_keep"]:
        assert json.dumps(text)[1:-1] in json.dumps(json.loads(found.mended))


def test_recorded_requests_are_flagged_just_where_deepseek_still_refuses_them():
    flagged = 0
    for each in recordings():
        if not each["request"] or each["dialect"] == "other" or each["status"] == 401:
            continue
        body = json.dumps(each["request"]).encode()
        found = examine(body, url=f"https://{each['host']}{each['path']}")
        if each["status"] == 200:
            assert found.report.ok and found.mended == body, each["id"]
        else:
            assert found.report.ok == (oracle.verdict(each["dialect"], body) is None), each["id"]
            flagged += not found.report.ok
    assert flagged == 14
