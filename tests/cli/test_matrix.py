import json

import pytest

from seekmend.probe.matrix import build_matrix, collect_reports
from seekmend.reports.matrix import print_matrix
from tests.support import ROOT, seekmend

KIT = ROOT / "tests" / "cases" / "peer-files"


def saved(path, status="PASS", encoding="utf-8", **fields):
    summary = {"status": status, "capabilities": {"streaming": status}}
    path.write_text(json.dumps({"summary": summary} | fields), encoding)
    return path


def test_the_kits_reports_give_the_kits_matrix(tmp_path):
    done = seekmend("matrix", KIT, "--require", "agent", "--out", "m.json", cwd=tmp_path)
    ours, kits = (json.loads(p.read_text()) for p in (tmp_path / "m.json", KIT / "matrix.json"))
    assert ours | {"generated_at": ""} == kits | {"generated_at": ""}
    assert (done.returncode, done.stdout) == (1, "")


@pytest.mark.parametrize(
    ("status", "words", "code"),
    [
        ("FAIL", [], 0),
        ("FAIL", ["--fail-on-fail"], 1),
        ("WARN", ["--fail-on-fail"], 0),
        ("WARN", ["--fail-on-warn"], 1),
        ("FAIL", ["--fail-on-warn"], 1),
        ("PASS", ["--fail-on-regression"], 1),
        ("PASS", ["--require-capabilities", "stream", "--fail-on-warn"], 0),
        ("PASS", ["--require", "basic"], 1),
        ("PASS", ["--require", "streem"], 2),
        ("PASS", ["--fail-on-fial"], 2),
    ],
)
def test_gates(tmp_path, status, words, code):
    report = saved(tmp_path / "r.json", status, baseline={"status": "REGRESSED"})
    assert seekmend("matrix", report, *words).returncode == code


def test_markdown_holds_no_markup_secret_or_absolute_path(tmp_path):
    saved(tmp_path / "a.json", name="x | <b>\n# y", endpoint="https://u:MARK@h/v1?key=MARK")
    saved(tmp_path / "b.json", encoding="utf-16")
    output = seekmend("matrix", tmp_path).stdout
    assert r"| x \| \<b\>" in output and "| b.json |" in output and "\n# y" not in output
    assert "MARK" not in output and str(tmp_path) not in output


def test_the_terminal_table_shows_names_as_text(tmp_path, capsys):
    report = saved(tmp_path / "r.json", "WARN", name="[red]x\x1b[2J")
    print_matrix(build_matrix(collect_reports([report]), ["models"]))
    output = capsys.readouterr().out
    rows = [line.split() for line in output.splitlines()]
    assert ["streaming", "WARN"] in rows and ["models", "MISSING"] in rows
    assert r"[red]x\x1b[2J" in output


def test_more_reports_than_fit_the_terminal_stay_legible(tmp_path, capsys):
    reports = [saved(tmp_path / f"{number}.json") for number in range(30)]
    print_matrix(build_matrix(collect_reports(reports), []))
    assert capsys.readouterr().out.split().count("PASS") == 60


@pytest.mark.parametrize("text", ["[]", '{"summary": {"capab', '{"summary": {"capabilities": 1}}'])
def test_a_folder_with_no_whole_report_is_bad_input(tmp_path, text):
    (tmp_path / "r.json").write_text(text)
    done = seekmend("matrix", tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_all_is_the_kits_checks_and_whatever_else_was_tested(tmp_path):
    kits = json.loads((KIT / "probe-pass.json").read_text())["summary"]["capabilities"]
    more = saved(tmp_path / "r.json", summary={"capabilities": kits | {"responses": "WARN"}})
    reports = [KIT / "probe-pass.json", more, saved(tmp_path / "streaming-only.json")]
    assert [seekmend("matrix", each, "--require", "all").returncode for each in reports] == [
        0,
        1,
        1,
    ]


@pytest.mark.parametrize("flag", ["--out", "--markdown"])
def test_a_report_is_never_replaced_by_its_matrix(tmp_path, flag):
    report = saved(tmp_path / "r.json")
    before = report.read_text()
    assert seekmend("matrix", report, flag, report).returncode == 2
    assert report.read_text() == before


def test_a_number_of_thousands_of_digits_is_a_clear_error(tmp_path):
    (report := tmp_path / "r.json").write_text("9" * 5000)
    done = seekmend("matrix", report)
    assert done.returncode == 2
    assert done.stderr.endswith("a number in the JSON is too long\n")
