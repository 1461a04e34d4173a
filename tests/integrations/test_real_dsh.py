"""The plugin and the skill inside the real DeepSeek Harness, against the fake DeepSeek."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from seekmend.integrations.install import PLUGIN
from seekmend.testing import Reply, ToolCall, by_step
from tests.support import ROOT, need_program, seekmend

OFFLINE = """\
- {id: session-telemetry-otel, disabled: true}
- {id: llm-deepseek-account, disabled: true}
- {id: tool-web, disabled: true}
- {id: web-search-deepseek, disabled: true}
- {id: web-deepseek-api, disabled: true}
- {id: session-log-deepseek, config: {enabled: false}}
- {id: plugin-package-inventory-deepseek, config: {enabled: false}}
"""
READ = ToolCall("read", {"file_path": "note.txt"})
LEAK = Reply("Reading it.", calls=[READ], faults={"dsml"})
posix_only = pytest.mark.skipif(os.name != "posix", reason="the stand-in child is a script")


class Harness:
    def __init__(self, folder, fake):
        self.program, self.fake = need_program("dsh"), fake
        self.home, self.project = folder / "dsh home #1", folder / "project"
        self.patch = self.home / "cordis.patch.yml"
        self.home.mkdir()
        self.project.mkdir()
        self.patch.write_text(OFFLINE)
        (self.project / "note.txt").write_text("the word is quince")
        self.env = {
            "HOME": str(folder),
            "USERPROFILE": str(folder),
            "DSH_HOME": str(self.home),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_API_KEY": "sk-dummy",
            "DEEPSEEK_BASE_URL": f"{fake.url}/anthropic",
            "npm_config_offline": "true",
            "npm_config_update_notifier": "false",
        }

    def install(self, what="dsh", **config):
        assert seekmend("install", what, env=self.env).returncode == 0
        if config:
            text = self.patch.read_text()
            rest = text[text.index("      config:") : text.index("# seekmend: end")]
            settings = json.dumps({"python": sys.executable} | config)
            self.patch.write_text(text.replace(rest, f"      config: {settings}\n"))

    def use_provider(self, api, model="deepseek-flash"):
        base = f"{self.fake.url}/v1"
        provider = {"apiKeyEnv": "DEEPSEEK_API_KEY", "api": api, "baseURL": base}
        rows = [
            {
                "id": "llm-pi-ai",
                "config": {"providers": {"gw": provider | {"models": [{"id": model}]}}},
            },
            {"id": "agent-default-model", "config": {"provider": "gw", "model": model}},
        ]
        with self.patch.open("a") as patch:
            patch.writelines(f"- {json.dumps(row)}\n" for row in rows)

    def run(self, *words):
        return subprocess.run(
            [self.program, *map(str, words)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            cwd=self.project,
            env=os.environ | self.env,
            timeout=90,
        )

    def chat(self, *replies, question="read note.txt"):
        self.fake.script = by_step(replies)
        done = self.run("headless", question)
        assert [request.error for request in self.fake.requests if request.error] == []
        return done

    def history(self, role):
        last = [request for request in self.fake.requests if request.prompt.tools][-1]
        return [message for message in last.prompt.messages if message.role == role]

    def assert_recovers(self):
        done = self.chat(LEAK, "Done.")
        assert (done.returncode, done.stdout.strip()) == (0, "Done."), done.stderr
        assert "quince" in self.history("tool")[0].text


@pytest.fixture
def dsh(tmp_path, fake_deepseek, monkeypatch):
    for name in ("SEEKMEND_PYTHON", "DSV4_DOCTOR_PYTHON"):
        monkeypatch.delenv(name, raising=False)
    return Harness(tmp_path, fake_deepseek)


@pytest.mark.parametrize("api", [None, "openai-completions", "openai-responses"])
def test_leaked_calls_run_and_the_next_turns_are_accepted(dsh, api):
    dsh.install()
    if api:
        dsh.use_provider(api)
    leaks = [
        LEAK,
        Reply(calls=[READ, READ], faults={"dsml"}),
        Reply(reasoning="Once more.", calls=[READ], faults={"dsml-in-reasoning"}),
        Reply(reasoning="", calls=[READ], faults={"dsml-in-reasoning"}),
    ]
    done = dsh.chat(*leaks, "Done.")

    assert (done.returncode, done.stdout.strip()) == (0, "Done."), done.stderr
    assert done.stderr.count("DSML_CALL_RECOVERED (read)") == 4
    turns = dsh.history("assistant")
    assert [len(turn.calls) for turn in turns] == [1, 2, 1, 1]
    assert [turn.text.strip() for turn in turns] == ["Reading it.", "", "", ""]
    assert all(turn.reasoning for turn in turns)
    assert "quince" in dsh.history("tool")[0].text


def test_an_invalid_call_fails_the_turn(dsh):
    dsh.install()
    done = dsh.chat(Reply(calls=[ToolCall("read", {})], faults={"dsml"}), "Done.")
    assert done.returncode == 1
    assert "DSML_INVALID_CALL" in done.stderr
    assert dsh.history("tool") == []


def test_markup_from_the_user_is_an_echo(dsh):
    dsh.install()
    markup = '<｜DSML｜invoke name="read">{"file_path": "note.txt"}</｜DSML｜invoke>'
    done = dsh.chat(Reply(markup), question=f"Repeat this:\n{markup}")
    assert (done.returncode, done.stdout.strip()) == (0, markup)


def test_markup_from_a_tool_is_an_echo(dsh):
    dsh.install()
    markup = '<｜DSML｜invoke name="read">\n{"file_path": "other.txt"}\n</｜DSML｜invoke>'
    (dsh.project / "note.txt").write_text(markup, encoding="utf-8")
    done = dsh.chat(Reply(calls=[READ]), Reply(markup), "It ran.")
    assert (done.returncode, done.stdout.strip()) == (0, markup)


def test_a_recovered_call_meets_the_same_checks_as_a_native_one(dsh):
    dsh.install()
    overwrite = ToolCall("write", {"file_path": "note.txt", "content": "never read first"})
    dsh.chat(Reply(calls=[overwrite]), Reply(calls=[overwrite], faults={"dsml"}), "Done.")
    native, recovered = dsh.history("tool")
    assert "Error" in native.text
    assert recovered.text == native.text
    assert (dsh.project / "note.txt").read_text() == "the word is quince"


def test_a_bad_setting_is_named_once(dsh):
    dsh.install(dsmlCompatibility="off")
    done = dsh.chat(Reply(calls=[READ]), LEAK)
    assert "DSML" in done.stdout
    assert done.stderr.count("seekmend: ") == done.stderr.count("dsmlCompatibility") == 1


def test_both_tools_and_the_plugins_skill(dsh):
    dsh.install()
    orphan = [
        {"role": "user", "content": "a"},
        {"role": "tool", "tool_call_id": "x", "content": ""},
    ]
    calls = [
        ToolCall("deepseek_protocol_check", {"payload": orphan, "thinking": "enabled"}),
        ToolCall("deepseek_stream_check", {"stream": "data: {broken\n\n"}),
        ToolCall("deepseek_stream_check", {}),
        ToolCall("skill", {"name": "seekmend"}),
    ]
    assert dsh.chat(Reply(calls=calls), "Done.").returncode == 0

    request, stream, refused, skill = (message.text for message in dsh.history("tool"))
    assert "TOOL_RESULT_ORPHAN" in [each["code"] for each in json.loads(request)["findings"]]
    assert (json.loads(stream)["kind"], json.loads(stream)["ok"]) == ("stream", False)
    assert "missing required field `stream`" in refused
    assert "smallest fix" in skill


@pytest.mark.parametrize("also", [[], ["dsh"]], ids=["alone", "beside the plugin"])
def test_the_installed_skill_loads(dsh, also):
    for what in ["skill", *also]:
        dsh.install(what)
    done = dsh.chat(Reply(calls=[ToolCall("skill", {"name": "seekmend"})]), "Done.")
    assert done.returncode == 0
    assert "smallest fix" in dsh.history("tool")[0].text


def test_recovery_can_be_switched_off_and_the_plugin_removed(dsh):
    dsh.install(dsmlCompatibility=False)
    assert "DSML" in dsh.chat(LEAK).stdout
    assert seekmend("uninstall", "dsh", env=dsh.env).returncode == 0
    assert dsh.patch.read_text() == OFFLINE


def test_the_hold_can_be_capped(dsh):
    dsh.install(maxBufferChars=40)
    done = dsh.chat(LEAK)
    assert done.returncode == 1
    assert "maxBufferChars" in done.stderr


# The real child, until it is holding markup back.
FAILING_CHILD = """#!{python}
import os, sys, time
from seekmend.integrations.dsh.bridge import Bridge

def lines():
    seen = b""
    for line in sys.stdin.buffer:
        if b"text-delta" in line:
            seen += line
        if b'"block-end"' in line and seen:
            {failure}
        yield line

Bridge(sys.stdout.buffer).serve(lines())
"""


@posix_only
@pytest.mark.parametrize(
    ("failure", "said"),
    [(None, "SEEKMEND_PYTHON"), ("os._exit(3)", "exit 3"), ("time.sleep(600)", "no answer")],
    ids=["missing", "dead", "slow"],
)
def test_without_the_child_the_stream_goes_on_unchanged(dsh, tmp_path, failure, said):
    child = tmp_path / "child"
    if failure:
        child.write_text(FAILING_CHILD.format(python=sys.executable, failure=failure))
        child.chmod(0o755)
    dsh.install(python=str(child), timeoutMs=3000)
    done = dsh.chat(Reply(calls=[READ]), LEAK)

    assert done.returncode == 0
    assert done.stdout.startswith("Reading it.\n\n<｜DSML｜ calls>")
    assert done.stdout.rstrip().endswith("</｜DSML｜ calls>")
    assert done.stderr.count("seekmend: ") == 1
    assert said in done.stderr


def folder_source(tmp_path):
    return shutil.copytree(PLUGIN, tmp_path / "plugin")


def tarball_source(tmp_path):
    shutil.copytree(PLUGIN, tmp_path / "package")
    return shutil.make_archive(tmp_path / "plugin", "gztar", tmp_path, "package")


def git_source(tmp_path):
    repository = tmp_path / "repository"
    shutil.copytree(PLUGIN, repository / PLUGIN.relative_to(PLUGIN.parents[3]))
    shutil.copy(ROOT / "package.json", repository)
    git = [need_program("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        subprocess.run([*git, *words], cwd=repository, check=True, capture_output=True)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize(
    ("source", "finder"),
    [
        (folder_source, "SEEKMEND_PYTHON"),
        (tarball_source, "DSV4_DOCTOR_PYTHON"),
        (git_source, "PATH"),
    ],
)
def test_dsh_plugin_add(dsh, tmp_path, source, finder):
    need_program("pnpm")
    added = dsh.run("plugin", "--profile", "headless", "add", source(tmp_path))
    assert added.returncode == 0, added.stdout + added.stderr
    on_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    dsh.env[finder] = on_path if finder == "PATH" else sys.executable
    dsh.assert_recovers()


def test_installed_both_ways(dsh, tmp_path):
    need_program("pnpm")
    assert (
        dsh.run("plugin", "--profile", "headless", "add", folder_source(tmp_path)).returncode == 0
    )
    dsh.install()
    dsh.assert_recovers()
