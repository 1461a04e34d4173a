import json
import subprocess
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from seekmend.proxy.pages import Pages
from seekmend.reports.ledger import MAX_UNPRICED_MODELS
from tests.page.events import HOSTILE, event, session


def pages_of(events):
    pages = Pages(None)
    for each in events:
        pages.add(each)
    return pages


def samples(pages):
    families = text_string_to_metric_families(pages.get("/metrics", {})[0].decode())
    return [sample for family in families for sample in family.samples]


def test_metrics():
    found = samples(pages_of(session()))

    def value(name, **labels):
        matching = [each for each in found if each.name == f"seekmend_{name}"]
        return sum(each.value for each in matching if labels.items() <= each.labels.items())

    assert value("requests_total") == 5
    assert value("requests_total", outcome="untouched", model=HOSTILE) == 1
    assert value("failures_total", status="429") == 1
    assert value("tokens_total", kind="hit", model="deepseek-v4-pro") == 100_000
    assert value("lost_tokens_total") == 200_000
    assert value("estimated_lost_cost_total", currency="USD") == pytest.approx(0.2552)
    assert value("findings_total", code="TOOL_NAME_INVALID", mended="true") == 1
    assert value("first_token_seconds_bucket", le="0.25") == 0
    assert value("first_token_seconds_bucket", le="0.5") == 4
    assert value("request_seconds_count") == 5
    assert value("request_seconds_sum") == 10


def test_model_labels_are_bounded_and_a_priced_model_always_has_its_own():
    junk = [event(model=f'{number}"\n\ud800' + "x" * 9000) for number in range(300)]
    found = samples(pages_of([*junk, event(model="deepseek-chat")]))
    models = {each.labels["model"] for each in found if "model" in each.labels}
    assert len(models) == MAX_UNPRICED_MODELS + 2
    assert {"deepseek-flash", "(other)"} < models
    assert max(map(len, models)) < 200


def test_a_poll_is_empty_until_something_happens():
    pages = pages_of(session())

    def poll(**query):
        return json.loads(pages.get("/seekmend/view.json", query)[0])

    version = poll()["version"]
    assert poll(since=version)["view"] is None
    pages.add(event())
    assert poll(since=version)["view"]["total"]["requests"] == 6


@pytest.mark.parametrize("path", ["/", "/metrics", "/seekmend/view.json", "/seekmend/report.md"])
def test_nothing_may_be_framed_cached_or_embedded(path):
    _, headers = pages_of([]).get(path, {})
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert headers["Cache-Control"] == "no-store"
    assert headers["Cross-Origin-Resource-Policy"] == "same-origin"


def test_other_paths_are_not_ours():
    assert pages_of([]).get("/v1/models", {}) is None


def test_the_metrics_library_waits_for_a_scrape():
    script = "import sys, seekmend.proxy.pages; sys.exit('prometheus_client' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
