import json

import pytest

from tests.support import ROOT, seekmend

KIT = ROOT / "tests" / "cases" / "peer-files"
TOOL = json.loads((KIT / "compile-input.json").read_bytes())
SCHEMA = TOOL["function"]["parameters"]
WRAPPERS = [
    lambda schema: schema,
    lambda schema: {"parameters": schema},
    lambda schema: [
        {"type": "web_search"},
        {"type": "function", "name": "s", "parameters": schema},
    ],
    lambda schema: {"id": 1, "result": {"tools": [{"name": "s", "inputSchema": schema}]}},
    lambda schema: {
        "messages": [],
        "tools": [{"name": "s", "input_schema": schema}, {"name": "t"}],
    },
]


def run(command, document, *flags):
    return seekmend(command, "-", *flags, stdin=json.dumps(document))


@pytest.mark.parametrize("wrap", WRAPPERS)
def test_the_wrapper_is_kept(wrap):
    bare = json.loads(run("compile-schema", SCHEMA).stdout)
    assert bare["required"] == ["query", "tags"]
    assert json.loads(run("compile-schema", wrap(SCHEMA)).stdout) == wrap(bare)


def test_the_report_has_the_kits_fields(tmp_path):
    out, report, page = (tmp_path / "new" / name for name in ("s.json", "r.json", "r.md"))
    done = run("compile-schema", TOOL, "-o", out, "--report", report, "--out-md", page)
    assert (done.returncode, done.stdout) == (0, "")
    ours, kits = (json.loads(path.read_bytes()) for path in (report, KIT / "compile-report.json"))
    assert kits["summary"].items() <= ours["summary"].items()
    for name in kits["summary"]:
        for mine, theirs in zip(ours[name], kits[name], strict=True):
            assert all(mine[key] == value for key, value in theirs.items() if value != "(text)")
    assert len(ours["post_validation_plan"]) == 3
    assert all(line in ours["system_prompt_appendix"] for line in ours["post_validation_plan"])
    assert "at most 3 items" in page.read_text(encoding="utf-8")
    assert seekmend("compile-schema", "-i", out, "--check").returncode == 0
    assert seekmend("lint-schema", out, "--fail-on-warning").returncode == 0


@pytest.mark.parametrize(("flag", "status"), [("--check", 1), ("--dry-run", 0)])
def test_a_plan_writes_nothing(tmp_path, flag, status):
    done = run("compile-schema", TOOL, flag, "-o", tmp_path / "out.json")
    assert done.returncode == status
    assert "$.properties.query.minLength" in done.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "document", [{"name": "app", "type": "module"}, [1], [], {"properties": {"a": {"$ref": "x"}}}]
)
def test_bad_input_touches_no_file(tmp_path, document):
    (out := tmp_path / "out.json").write_text("kept")
    done = run("compile-schema", document, "-o", out)
    assert (done.returncode, len(done.stderr.splitlines()), out.read_text()) == (2, 1, "kept")


def test_restore_takes_arguments_or_a_call(tmp_path):
    (given := tmp_path / "given.json").write_text('{"query": "ok", "tags": null}')
    done = run("compile-schema", TOOL, "--restore", given)
    assert (done.returncode, json.loads(done.stdout)) == (0, {"query": "ok"})
    assert run("compile-schema", [TOOL, {"name": "t"}], "--restore", given).returncode == 2
    given.write_text(json.dumps({"function": {"name": "search", "arguments": '{"query": "x"}'}}))
    done = run("compile-schema", [TOOL, {"name": "t"}], "--restore", given)
    assert (done.returncode, json.loads(done.stdout)) == (1, {"query": "x"})
    assert "minLength $.query" in done.stderr


@pytest.mark.parametrize(
    ("document", "flags", "status", "line"),
    [
        (SCHEMA, [], 0, "PASS"),
        (SCHEMA, ["--strict"], 1, "ERROR STRICT_REQUIRED_MISSING (DSK_SCHEMA_003) $.required"),
        (TOOL, ["--base-url", "https://api.deepseek.com/beta"], 1, "WARN STRICT_CONSTRAINT"),
        (TOOL, ["--base-url", "https://api.deepseek.com"], 0, "WARN STRICT_IGNORED"),
        ([TOOL, {"name": "t"}], [], 1, "ERROR STRICT_TOOLS_MIXED"),
        (SCHEMA | {"required": None}, [], 1, "ERROR SCHEMA_KEYWORD_INVALID $.required"),
    ],
)
def test_lint_follows_the_route(document, flags, status, line):
    done = run("lint-schema", document, *flags)
    assert done.returncode == status
    assert line in done.stdout
