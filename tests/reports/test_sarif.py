import json

import jsonschema

from seekmend.core.catalog import CODES
from seekmend.core.report import Report
from seekmend.reports.sarif import render_sarif
from tests.saved.samples import PRETTY
from tests.support import node_package_file, seekmend

SCHEMA = "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"


def assert_valid(log):
    schema = json.loads(node_package_file(SCHEMA).read_bytes())
    jsonschema.Draft4Validator(schema, format_checker=jsonschema.FormatChecker()).validate(log)


def test_a_log_with_every_code_is_valid():
    findings = [code.at("tools[0]", subject="[a](http://b)") for code in CODES.values()]
    places = [{"line": 1, "column": 1}] * len(findings)
    results = [(Report("request", name, findings, {}), places) for name in ("<stdin>", "/a b/中")]
    text = render_sarif(results, ["c: gone"], CODES)
    assert "](http" not in text
    assert_valid(json.loads(text))
    assert_valid(json.loads(render_sarif([], [], CODES)))


def test_results_have_real_locations_and_the_rules_help(tmp_path):
    path = tmp_path / "my request.json"
    path.write_text(PRETTY, encoding="utf-8")
    log = json.loads(seekmend("check", path, "--format", "sarif", cwd=tmp_path).stdout)
    [run] = log["runs"]
    note, error = run["results"]
    assert (note["level"], error["level"]) == ("note", "error")
    assert error["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20request.json"},
        "region": {"startLine": 9, "startColumn": 15},
    }
    rule = run["tool"]["driver"]["rules"][error["ruleIndex"]]
    assert rule["id"] == error["ruleId"] == "ROLE_UNSUPPORTED"
    assert CODES[rule["id"]].explanation in rule["help"]["text"]
    assert_valid(log)
