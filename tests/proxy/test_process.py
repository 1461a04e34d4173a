"""`seekmend proxy` as users run it."""

import asyncio
import json
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from seekmend.cli.config_file import load_settings
from seekmend.core.errors import InputError
from tests.agent import Agent, read
from tests.running import RunningProxy
from tests.support import seekmend

LOOPBACK = ["--upstream", "http://127.0.0.1:9"]


async def test_the_kits_settings_and_health_fields(fake_deepseek, client_of, tmp_path):
    log = tmp_path / "new" / "log.jsonl"
    env = {
        "DEEPSEEK_COMPAT_UPSTREAM_TIMEOUT_MS": "45000",
        "DEEPSEEK_COMPAT_STATE_TTL_MS": "90000",
        "DEEPSEEK_COMPAT_DIAGNOSTICS_LOG": str(log),
        "RELAY_KEY": "sk-hush",
        "TEAM": "hush-hush",
    }
    flags = ["--upstream-header=X-Title: mine", "--upstream-header-env", "X-Team=TEAM"]
    flags += ["--upstream-api-key-env", "RELAY_KEY"]
    fake_deepseek.script = [read("a", "hush now"), read("b"), "Done."]
    with RunningProxy(fake_deepseek.url, *flags, env=env) as proxy:
        client, agent = client_of(proxy.url), Agent(task="hush")
        responses = [await client.turn(agent, key=None) for _ in range(3)]
        health = (await client.get("/health")).data.decode()
    headers = fake_deepseek.requests[-1].headers
    assert (headers["x-title"], headers["x-team"]) == ("mine", "hush-hush")
    assert headers["authorization"] == "Bearer sk-hush"
    assert responses[-1].headers["x-deepseek-compat-kit"] == "proxy-alpha"
    assert responses[-1].headers["x-deepseek-compat-schema-findings"] == "0"
    wanted = {
        "ok": True,
        "mode": "proxy-alpha",
        "upstream": fake_deepseek.url,
        "upstream_api_key_env": "RELAY_KEY",
        "upstream_api_key_present": True,
        "upstream_response_timeout_ms": 45000,
        "upstream_extra_header_names": ["x-title", "x-team"],
    }
    assert json.loads(health).items() >= wanted.items()
    state = json.loads(health)["reasoning_state"]
    assert state["ttl_ms"] == 90000
    assert 0 < state["cache_entries"] < state["max_entries"]
    printed = proxy.printed()
    assert f"{proxy.url}/v1" in printed
    assert (printed.count(" 200 chat "), printed.count("REASONING_RESTORED")) == (3, 1)
    assert len(log.read_text().splitlines()) >= 3
    assert "hush" not in printed + health + log.read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--upstream", "api.deepseek.com"], "http or https URL"),
        (["--upstream", "http://host:port"], "http or https URL"),
        ([*LOOPBACK, "--prot", "1"], "--prot"),
        ([*LOOPBACK, "--ignore", "NO_SUCH"], "NO_SUCH"),
        ([*LOOPBACK, "--model-alias", "gpt"], "FROM=TO"),
        ([*LOOPBACK, "--upstream-header", "Host: x"], "plain name"),
        ([*LOOPBACK, "--upstream-header-env", "A=UNSET_VARIABLE"], "UNSET_VARIABLE is not set"),
        ([*LOOPBACK, "--upstream-api-key-env", "sk-pasted-key"], "not its value"),
        ([*LOOPBACK, "--allow-host", "["], "host name"),
        ([*LOOPBACK, "--host", "é" * 70], "host name"),
        ([*LOOPBACK, "--host", ""], "host name"),
        ([*LOOPBACK, "--workers", "2", "--state", "memory"], "cannot share"),
        ([*LOOPBACK, "--port", "0", "--state", "redis://[bad"], "the store's URL"),
        ([*LOOPBACK, "--port", "0", "--diagnostics-log", "."], "directory"),
        ([*LOOPBACK, "--port", "0", "--workers", "2", "--state", "."], "folder"),
    ],
)
def test_a_bad_setting_gets_one_line(flags, cause):
    done = seekmend("proxy", *flags)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr


def test_a_taken_port_gets_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = seekmend("proxy", *LOOPBACK, "--port", taken.getsockname()[1])
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "in use" in done.stderr


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_lets_open_streams_end(fake_deepseek, http, number, workers):
    fake_deepseek.pace, agent = 0.05, Agent(stream=True)
    with RunningProxy(fake_deepseek.url, "--workers", workers) as proxy:
        headers = {"authorization": "Bearer k"}
        async with http.post(proxy.url + agent.path, data=agent.body(), headers=headers) as reply:
            proxy.process.send_signal(number)
            assert agent.take(await reply.read())
        assert proxy.process.wait(20) == 0


async def test_a_second_signal_does_not_wait(fake_deepseek, http):
    fake_deepseek.faults, agent = ["stall"], Agent(stream=True)
    with RunningProxy(fake_deepseek.url, env={"DEEPSEEK_API_KEY": "k"}) as proxy:
        async with http.post(proxy.url + agent.path, data=agent.body()):
            proxy.process.terminate()
            while "Signal again" not in proxy.printed():
                await asyncio.sleep(0.02)
            proxy.process.terminate()
            assert proxy.process.wait(20) == 0


async def test_two_proxies_share_a_store_through_kill_9(fake_deepseek, client_of):
    fake_deepseek.script, agent = [read(name) for name in "abcd"], Agent(stream=True)
    with RunningProxy(fake_deepseek.url) as one, RunningProxy(fake_deepseek.url) as two:
        for turn, proxy in enumerate((one, two, one, two)):
            response = await client_of(proxy.url).turn(agent, connection="close")
            proxy.kill_and_restart()
            assert response.headers["x-deepseek-compat-reasoning-injected"] == str(turn)


async def test_workers_share_one_page_and_are_replaced(fake_deepseek, client_of):
    fake_deepseek.script, agent = [read(str(turn)) for turn in range(12)], Agent()
    with RunningProxy(fake_deepseek.url, "--workers", 2) as proxy:
        client = client_of(proxy.url)
        for _ in range(11):
            await client.turn(agent, connection="close")
        async with asyncio.timeout(20):
            while b" 11.0\n" not in (await client.get("/metrics", connection="close")).data:
                await asyncio.sleep(0.1)
        for child in psutil.Process(proxy.process.pid).children():
            if "spawn_main" in " ".join(child.cmdline()):
                child.kill()
        response = await client.turn(agent)
        assert response.headers["x-deepseek-compat-reasoning-injected"] == "11"


@pytest.mark.parametrize(
    ("name", "table"), [("seekmend.toml", ""), ("pyproject.toml", "[tool.seekmend]\r\n")]
)
async def test_a_found_file_tunes_rules_and_no_more(
    fake_deepseek, client_of, tmp_path, name, table
):
    lines = 'model-alias = { gpt-4o = "deepseek-flash" }\r\nupstream-header = ["X-Mine: 1"]\r\n'
    (tmp_path / name).write_text(table + lines, encoding="utf-16")
    for flags in ([], ["--config", name]):
        with RunningProxy(fake_deepseek.url, *flags, cwd=tmp_path) as proxy:
            await client_of(proxy.url).turn(Agent(model="gpt-4o"))
        assert ("x-mine" in fake_deepseek.requests[-1].headers) == bool(flags)
        assert ("counts only with --config" in proxy.printed()) != bool(flags)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("obsrve = true", "no setting named obsrve"), ("observe = 1", "true or false"), ("[", "TOML")],
)
def test_a_bad_settings_file_is_named(tmp_path, text, cause):
    (tmp_path / "seekmend.toml").write_text(text)
    done = seekmend("proxy", *LOOPBACK, cwd=tmp_path)
    assert done.returncode == 2
    assert "seekmend.toml" in done.stderr
    assert cause in done.stderr


def test_the_demo_shows_the_refusal_and_the_mend():
    done = seekmend("demo")
    assert done.returncode == 0
    assert done.stdout.index("must be passed back") < done.stdout.index("REASONING_RESTORED")


def test_a_name_with_a_dot_is_not_misread_in_a_settings_file(tmp_path):
    path = tmp_path / "seekmend.toml"
    path.write_text('[model-alias]\ngpt-4.1 = "deepseek-flash"\n')
    with pytest.raises(InputError, match="quotes"):
        load_settings(str(path))


@pytest.mark.parametrize("table", ['[tool."seekmend"]\n', "[tool]\nseekmend."])
def test_any_spelling_of_our_table_is_read(tmp_path, table):
    path = tmp_path / "pyproject.toml"
    path.write_text(f"{table}observe = true\n")
    assert load_settings(str(path)) == {"observe": True}


async def test_a_terminal_that_nobody_reads_stops_nothing(fake_deepseek, client_of):
    command = [sys.executable, "-m", "seekmend", "proxy", "--port=0", "--upstream"]
    with subprocess.Popen([*command, fake_deepseek.url], stderr=subprocess.PIPE) as process:
        try:
            process.stderr.readline()
            client = client_of(process.stderr.readline().split()[-1].decode())
            for _ in range(1000):
                assert (await client.get("/" + "a" * 60, origin="null")).status == 403
            process.terminate()
            assert process.wait(10) == 0
        finally:
            process.kill()
