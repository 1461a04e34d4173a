import json
import shlex
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from seekmend.testing import FakeDeepSeek, Reply, ToolCall
from tests.support import ROOT, free_port, seekmend, server_tls

KIT = ROOT / "tests" / "cases" / "peer-files"
KEY = {"DEEPSEEK_API_KEY": "sk-MARK-key"}


def probe(url, *words, **settings):
    return seekmend("probe", "--endpoint", url, *words, **settings)


def fields(value):
    if isinstance(value, dict):
        return {f"{key}.{inner}" for key in value for inner in fields(value[key]) | {""}}
    return set().union(*map(fields, value)) if isinstance(value, list) else set()


def test_the_kits_flags_give_the_kits_fields(fake_deepseek, tmp_path):
    fake_deepseek.faults = {"no-stream"}
    done = seekmend(
        "probe",
        f"--base-url={fake_deepseek.url}/v1/chat/completions",
        *("--label", "A | <b>", "--profile", "gateway", "--timeout-ms", 20000),
        *("--checks", "chat,stream,multi-turn,strict", "--api-key-env", "RELAY_KEY"),
        *("--header", "X-Title: t", "--header-env", "X-Token=TOKEN"),
        *("--baseline", KIT / "probe-pass.json", "--fail-on-regression"),
        *("--out", "new/r.json", "--out-md", "new/r.md"),
        env={"RELAY_KEY": "sk-relay", "TOKEN": "secret"} | KEY,
        cwd=tmp_path,
    )
    report = json.loads((tmp_path / "new/r.json").read_text())
    assert done.returncode == 1
    assert fields(json.loads((KIT / "probe-regressed.json").read_text())) <= fields(report)
    assert (report["endpoint"], report["profile"]) == (f"{fake_deepseek.url}/v1", "relay")
    assert report["baseline_path"] == "probe-pass.json"
    assert report["baseline"]["regressions"] == [
        {"capability": "streaming", "previous": "PASS", "current": "WARN"}
    ]
    sent = fake_deepseek.requests[0].headers
    assert [sent[n] for n in ("authorization", "x-title", "x-token")] == [
        "Bearer sk-relay",
        "t",
        "secret",
    ]
    markdown = (tmp_path / "new/r.md").read_text()
    assert markdown.startswith(r"# Probe of A \| \<b\>")
    assert markdown.endswith(report["proxy_command"] + "\n```\n")
    assert "x-token=TOKEN" in shlex.split(report["proxy_command"])


def test_json_goes_to_stdout_and_notes_to_stderr(fake_deepseek):
    done = probe(fake_deepseek.url, "--fail-on-warn")
    assert (done.returncode, json.loads(done.stdout)["summary"]["status"]) == (0, "PASS")
    assert "Requests: about" in done.stderr and "PASS streaming" in done.stderr
    assert done.stderr.splitlines()[-1].strip().startswith("seekmend proxy --upstream")
    assert "\x1b" not in done.stderr


def test_a_warning_fails_only_its_gate(fake_deepseek):
    fake_deepseek.faults = {"no-parallel"}
    words = (fake_deepseek.url, "--checks", "parallel")
    assert (probe(*words).returncode, probe(*words, "--fail-on-warn").returncode) == (0, 1)


def test_checks_left_out_are_no_regressions(fake_deepseek):
    baseline = ("--baseline", KIT / "probe-pass.json", "--fail-on-regression")
    done = probe(fake_deepseek.url, "--checks", "basic", *baseline)
    assert (done.returncode, json.loads(done.stdout)["baseline"]["status"]) == (0, "UNCHANGED")


def test_a_report_that_cannot_be_saved_is_printed(fake_deepseek, tmp_path):
    done = probe(fake_deepseek.url, "--checks", "chat", "--out", tmp_path)
    assert (done.returncode, json.loads(done.stdout)["summary"]["passed"]) == (2, 1)


def test_a_dry_run_sends_nothing(fake_deepseek):
    done = probe(fake_deepseek.url, "--checks", "basic", "--dry-run")
    assert [planned["body"]["stream"] for planned in json.loads(done.stdout)] == [False, True]
    assert fake_deepseek.requests == []


def test_a_closed_port_fails():
    done = probe(f"http://127.0.0.1:{free_port()}")
    assert done.returncode == 1
    assert "Nothing could be tested. The connection failed." in done.stderr


@pytest.mark.parametrize(
    "reply",
    [
        Reply("MARK", "MARK", [ToolCall("MARK", {"MARK": "MARK"}, "MARK")], "MARK"),
        Reply("MARK", "MARK", [ToolCall("get_weather", '{"MARK')], faults={"dsml"}),
        Reply("MARK", status=400),
        Reply(raw='{"error": {"message": "MARK", "type": "MARK", "code": "MARK"}}'),
        Reply(raw='data: {"error": {"message": "MARK", "type": "MARK", "code": "MARK"}}\n\n'),
        Reply(faults={"unauthorized"}),
    ],
)
def test_no_secret_or_reply_text_reaches_any_output(fake_deepseek, tmp_path, reply):
    fake_deepseek.script = lambda request: reply
    url = fake_deepseek.url.replace("//", "//MARK:MARK@") + "/v1?api_key=MARK#MARK"
    headers = ("--header", "X-A: MARK", "--header-env", "X-B=B")
    done = probe(url, *headers, "--markdown", tmp_path / "r.md", env={"B": "MARK"} | KEY)
    assert done.returncode in (0, 1) and fake_deepseek.requests
    assert "MARK" not in done.stdout + done.stderr + (tmp_path / "r.md").read_text()


def test_a_redirect_is_not_followed(fake_deepseek):
    with FakeDeepSeek() as elsewhere:
        location = {"location": f"{elsewhere.url}/chat/completions"}
        fake_deepseek.script = [Reply(status=307, headers=location)]
        done = probe(fake_deepseek.url, "--checks", "chat", env=KEY)
    assert (done.returncode, elsewhere.requests) == (1, [])
    assert "redirects" in done.stderr


@contextmanager
def refusing_server(context=None):
    """Records each request's line and key, and answers 403. It forwards nothing."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def refuse(self):
            seen.append((self.command, self.path, self.headers["authorization"]))
            self.rfile.read(int(self.headers["content-length"] or 0))
            self.send_error(403)

        do_POST = do_CONNECT = refuse

        def log_message(self, *words):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_port, seen
        finally:
            server.shutdown()


def test_the_users_proxy_is_used_and_a_strange_host_gets_no_default_key():
    with refusing_server() as (port, seen):
        proxy = f"http://127.0.0.1:{port}"
        env = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "OPENAI_API_KEY": "sk-o"} | KEY
        done = probe("http://relay.invalid/v1", "--checks", "chat", env=env)
        probe("https://relay.invalid/v1", "--checks", "chat", env=env)
    assert seen == [
        ("POST", "http://relay.invalid/v1/chat/completions", None),
        ("CONNECT", "relay.invalid:443", None),
    ]
    assert "--api-key-env" in done.stderr


def test_a_private_ca_is_trusted_only_when_named(tmp_path):
    cert, context = server_tls(tmp_path)
    with refusing_server(context) as (port, _):
        runs = [
            probe(f"https://127.0.0.1:{port}", "--checks", "chat", env=env)
            for env in ({}, {"SSL_CERT_FILE": str(cert)})
        ]
    assert [json.loads(run.stdout)["checks"][0]["cause"] for run in runs] == ["tls", "key"]


@pytest.mark.parametrize(
    "words",
    [
        ("--endpoint", "no-url"),
        ("--endpoint", "http://127.0.0.1:port"),
        ("--checks", "chatt"),
        ("--profile", "other"),
        ("--fail-on-warnn",),
        ("--timeout-ms", "0"),
        ("--header", "Host: x"),
        ("--header", "X: a\nb"),
        ("--header-env", "X=UNSET_VARIABLE"),
        ("--api-key-env", "sk-MARK"),
        ("--baseline", KIT / "matrix.json"),
    ],
)
def test_bad_usage_is_one_line_and_sends_nothing(fake_deepseek, words):
    done = probe(fake_deepseek.url, *words)
    assert (done.returncode, done.stderr.count("\n"), fake_deepseek.requests) == (2, 1, [])
    assert "MARK" not in done.stderr
