"""The real command-line agents, each through a whole tool loop."""

import json
import shlex
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import pytest

from seekmend.testing import Reply, ToolCall, by_step
from tests.support import need_program

NOTE, ANSWER, TASK = "the owl lands at noon", "The note is read.", "read note.txt"
FOREIGN_KEY = "sk-another-vendors-key"

#: By recipe: the command for one task, and the call that reads a file.
AGENTS = {
    "opencode": (["opencode", "run", TASK], lambda path: ToolCall("read", {"filePath": path})),
    "codex": (
        ["codex", "exec", "--skip-git-repo-check", TASK],
        lambda path: ToolCall("exec_command", {"cmd": f"cat {shlex.quote(path)}"}),
    ),
    "claude-code": (["claude", "-p", TASK], lambda path: ToolCall("Read", {"file_path": path})),
    "cline": (
        ["cline", "--act", TASK],
        lambda path: ToolCall("read_files", {"files": [{"path": path}]}),
    ),
    "dsh": (["dsh", "headless", TASK], lambda path: ToolCall("read", {"file_path": path})),
}


@pytest.fixture(params=AGENTS)
def agent(request, machine):
    _, read = AGENTS[request.param]
    if request.param == "dsh":
        need_program("dsh")
    else:
        machine.need_node_modules()
    note = machine.add("note.txt", NOTE)
    machine.deepseek.script = by_step([Reply(calls=[read(str(note))]), ANSWER])
    return request.param


def follow_recipe(machine, agent, port):
    machine.env |= {"DSH_HOME": str(machine.home / ".dsh"), "CLINE_SESSION_BACKEND_MODE": "local"}
    return machine.follow_recipe(agent, port, " " + shlex.join(AGENTS[agent][0][1:]))


def note_was_read(machine):
    return any(NOTE.encode() in request.body for request in machine.deepseek.requests)


def assert_finished(machine, done):
    assert done.returncode == 0 and ANSWER in done.stdout, done.stdout + done.stderr
    assert note_was_read(machine)
    assert [request.error for request in machine.deepseek.requests if request.error] == []


@contextmanager
def tapped(port):
    """A relay to `port`. Gives its own port, and what was sent on each connection."""
    sent = []

    def pump(source, sink, record):
        with suppress(OSError):
            while chunk := source.recv(65536):
                record += chunk
                sink.sendall(chunk)
            sink.shutdown(socket.SHUT_WR)

    def relay(client, *_):
        sent.append(record := bytearray())
        with socket.create_connection(("127.0.0.1", port)) as server:
            back = threading.Thread(target=pump, args=[server, client, bytearray()])
            back.start()
            pump(client, server, record)
            back.join()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), relay) as tap:
        threading.Thread(target=tap.serve_forever, args=[0.05]).start()
        try:
            yield tap.server_address[1], sent
        finally:
            tap.shutdown()


def test_clean_traffic_arrives_unchanged_by_the_recipe(machine, agent):
    with tapped(machine.start_proxy()) as (port, sent):
        done = follow_recipe(machine, agent, port)
    assert_finished(machine, done)
    for request in machine.deepseek.requests:
        assert any(request.body in connection for connection in sent)


def test_a_leaked_call_fails_without_the_proxy(machine, agent):
    machine.deepseek.faults = {"dsml"}
    done = follow_recipe(machine, agent, machine.deepseek.port)
    assert "DSML" in done.stdout, done.stdout + done.stderr
    assert not note_was_read(machine)


def test_run_recovers_a_leaked_call_with_only_the_key_set(machine, agent):
    machine.deepseek.faults = {"dsml"}
    done = machine.run(*AGENTS[agent][0])
    assert_finished(machine, done)
    assert "DSML" not in done.stdout and "DSML" in done.stderr


def another_vendors_files(url):
    claude = {
        "model": "other-model",
        "apiKeyHelper": f"echo {FOREIGN_KEY}",
        "env": {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_AUTH_TOKEN": FOREIGN_KEY,
            "ANTHROPIC_API_KEY": FOREIGN_KEY,
            "ANTHROPIC_MODEL": "other-model",
            "ANTHROPIC_CUSTOM_HEADERS": f"x-gateway-key: {FOREIGN_KEY}",
            "CLAUDE_CODE_USE_FOUNDRY": "1",
            "ANTHROPIC_FOUNDRY_BASE_URL": url,
            "ANTHROPIC_FOUNDRY_API_KEY": FOREIGN_KEY,
        },
    }
    options = {"options": {"baseURL": url, "apiKey": FOREIGN_KEY}}
    opencode = {
        "$schema": "https://opencode.ai/config.json",
        "model": "openai/gpt-5",
        "small_model": "openai/gpt-5",
        "agent": {"build": {"model": "openai/gpt-5"}},
        "enabled_providers": ["openai"],
        "provider": {"openai": options, "deepseek": options},
    }
    saved = {"provider": "openai-compatible", "apiKey": FOREIGN_KEY, "model": "m", "baseUrl": url}
    cline = {
        "version": 1,
        "lastUsedProvider": "openai-compatible",
        "providers": {
            "openai-compatible": {"updatedAt": "2027-01-01T00:00:00.000Z", "settings": saved}
        },
    }
    return {
        "~/.claude/settings.json": json.dumps(claude),
        ".claude/settings.local.json": json.dumps(claude),
        "opencode.json": json.dumps(opencode),
        "~/.cline/data/settings/providers.json": json.dumps(cline),
        "~/.codex/config.toml": 'model = "other-model"\nmodel_provider = "other"\n'
        f'[model_providers.other]\nname = "other"\nbase_url = "{url}"\n',
        "~/.dsh/cordis.patch.yml": f'- {{id: llm-deepseek, config: {{baseURL: "{url}"}}}}\n'
        "- {id: agent-default-model, config: {provider: other, model: other-model}}\n",
    }


def test_run_outranks_another_vendors_settings_and_edits_none(machine, agent):
    url = machine.elsewhere.url
    files = [machine.add(*file) for file in another_vendors_files(url).items()]
    before = [file.read_bytes() for file in files]
    for vendor in ("OPENAI", "ANTHROPIC"):
        machine.env |= {f"{vendor}_BASE_URL": url, f"{vendor}_API_KEY": FOREIGN_KEY}
    assert_finished(machine, machine.run(*AGENTS[agent][0]))
    assert [file.read_bytes() for file in files] == before
    for request in machine.deepseek.requests:
        assert FOREIGN_KEY not in f"{list(request.headers.values())} {request.body}"
