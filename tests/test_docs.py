"""The manual's commands and Python blocks run, and its links and flags exist.

Every address in them is replaced by the fake DeepSeek's, so nothing leaves this machine.
"""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from collections import Counter
from contextlib import closing
from functools import cache
from http.client import HTTPConnection
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

from seekmend.cli import cli
from seekmend.testing import FakeDeepSeek
from tests.manual import write_samples
from tests.support import ROOT, need_program

PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
AGENTS = ("aider", "claude", "cline", "codex", "copilot", "dsh", "opencode")
#: The starts of the commands that are not run here, and why.
NOT_RUN = {
    r"pip install|npm install": "it installs; test_packaging.py installs this package",
    r"python3? scripts/dev\.py": "it sets up and runs these tests; .ci/run runs it",
    r"python3? -m (benchmarks|fuzz)\.|python3? \.\./shared/": "it takes minutes",
    r"docker |cloudflared ": "it needs an outside service",
    r"dsh plugin ": "it needs the real DeepSeek Harness, as in tests/integrations",
    r"(aider|copilot)$": "its recipe is marked as read, not run",
    rf"({'|'.join(AGENTS)})\b|(node app\.mjs|python app\.py)$": "tests/clients runs the real one",
}
#: Their samples are faulty on purpose, so they may exit 1.
JUDGES = r"seekmend (check|stream|diagnose|diff|lint-schema|compile-schema .*--check)\b"
SERVERS = r"seekmend (proxy|mock|demo --serve)\b"


@cache
def tokens(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text("utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def fences(*languages):
    for page in PAGES:
        for token in tokens(page):
            if token.type == "fence" and token.info in languages:
                yield page, token, f"{page.name}:{token.map[0] + 1}"


def lines_of(fence):
    """The commands of a shell block, or the examples in a command's help."""
    if fence.info == "text":
        return re.findall(r"(?m)^    ((?:seekmend|python) .+)", fence.content)
    lines = fence.content.replace("\\\n", " ").splitlines()
    return [bare for line in lines if (bare := re.sub(r"(^|\s+)# .*", "", line).strip())]


def shell_blocks():
    """Each block's commands, less those that an earlier block runs."""
    seen = set()
    for _, fence, place in fences("sh", "bash", "shell", "text"):
        lines = [line for line in lines_of(fence) if line not in seen]
        lines = [line for line in lines if not any(re.match(start, line) for start in NOT_RUN)]
        if commands := {line for line in lines if not line.startswith("export ")}:
            seen |= commands
            yield pytest.param(lines, id=place)


@pytest.fixture(scope="module")
def fake():
    with FakeDeepSeek(extra_models=["my-deepseek", "deepseek/deepseek-v4-pro"]) as running:
        yield running


@pytest.fixture(scope="module")
def samples(fake, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_samples(folder, fake.url)
    (folder / "bin").mkdir()
    python = f'exec {shlex.quote(sys.executable)} "$@"'
    programs = {"python": python, "seekmend": 'exec python -m seekmend "$@"'}
    # Under `run`, each agent is a stand-in that asks the proxy one question.
    programs |= dict.fromkeys(AGENTS, "exec python app.py")
    for name, script in programs.items():
        (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / "bin" / name).chmod(0o755)
    return folder


class Shell:
    def __init__(self, folder, upstream, dead_end):
        self._folder, self._upstream, self._dead_end = folder, upstream, dead_end
        self._exports = []
        self._environment = {
            "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder / "home"),
            "PYTHONUTF8": "1",
            "SEEKMEND_UPSTREAM": upstream,
            "OPENAI_BASE_URL": upstream,
            **dict.fromkeys(("DEEPSEEK_API_KEY", "OPENROUTER_API_KEY", "RELAY_KEY"), "sk-test"),
            # Whatever still asks for another host is refused here.
            **dict.fromkeys(("http_proxy", "https_proxy"), f"http://{dead_end}"),
            "no_proxy": "127.0.0.1",
        }

    def on_loopback(self, text):
        text = re.sub(r"https?://[\w.:-]+(/api\b)?", self._upstream, text)
        text = re.sub(r"(rediss?://)[^\s/'\"]+", rf"\g<1>{self._dead_end}", text)
        return re.sub(r"--host[ =]\S+", "--host 127.0.0.1", text)

    def type(self, line):
        line = self.on_loopback(line)
        for program in re.findall(r"(?:^|\$\()(curl|openssl) ", line):
            need_program(program)
        if line.startswith("export "):
            self._exports.append(line)
        elif re.match(SERVERS, line):
            self._serve(line.removesuffix("&"))
        else:
            self._finish(self._start(line), (0, 1) if re.match(JUDGES, line) else (0,))

    def _start(self, line):
        return subprocess.Popen(
            [need_program("bash"), "-ec", "\n".join([*self._exports, line])],
            cwd=self._folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def _serve(self, line):
        server = self._start(f"exec {line} --port 0")
        try:
            printed = ""
            for each in server.stdout:
                printed += each
                address = re.search(r"http://127\.0\.0\.1:(\d+)", each)
                if address and address[0] != self._upstream:
                    with closing(HTTPConnection("127.0.0.1", int(address[1]))) as connection:
                        connection.request("GET", "/")
                        assert connection.getresponse().status < 500
                    break
            else:
                pytest.fail(f"{line} named no address:\n{printed}")
        finally:
            server.send_signal(signal.SIGTERM)
        self._finish(server, (0, -signal.SIGTERM))

    def _finish(self, process, codes):
        try:
            printed = process.communicate(timeout=120)[0]
        finally:
            process.kill()
        story = f"$ {process.args[-1]}\n{printed}"
        assert process.returncode in codes and "Traceback" not in printed, story


@pytest.fixture
def shell(fake, samples, tmp_path):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield Shell(tmp_path, fake.url, f"127.0.0.1:{unheard.getsockname()[1]}")


@pytest.mark.parametrize("lines", list(shell_blocks()))
def test_commands_run(shell, lines):
    for line in lines:
        shell.type(line)


@pytest.mark.parametrize(
    "code",
    # tests/clients runs the recipes' programs, with the proxy and without.
    [pytest.param(f.content, id=at) for page, f, at in fences("python") if page.stem != "clients"],
)
def test_python_blocks_run(shell, tmp_path, code):
    (tmp_path / "block.py").write_text(shell.on_loopback(code), "utf-8")
    shell.type("python -m pytest block.py" if "\ndef test_" in code else "python block.py")


def test_json_blocks_parse():
    for _, fence, place in fences("json"):
        assert json.loads(fence.content), place


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_named_in_passing_have_their_flags(page):
    spans = [token.content for token in tokens(page) if token.type == "code_inline"]
    for span in spans:
        if named := re.match(r"seekmend ([a-z][\w-]*)(.*?)( -- .*)?$", span):
            command = cli.get_command(click.Context(cli), named[1])
            assert command, span
            options = command.get_params(click.Context(command, **cli.context_settings))
            known = {flag for each in options for flag in (*each.opts, *each.secondary_opts)}
            assert set(re.findall(r" (--?[a-z][\w-]*)", named[2])) <= known, span


def anchors(page):
    """As GitHub makes them from the headings."""
    seen = Counter()
    for opener, title in zip(tokens(page), tokens(page)[1:], strict=False):
        if opener.type == "heading_open":
            text = "".join(part.content for part in title.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def resolves(page, link):
    parts = urlsplit(link)
    target = page.parent / unquote(parts.path) if parts.path else page
    return target.exists() and (not parts.fragment or unquote(parts.fragment) in anchors(target))


@pytest.mark.parametrize("page", sorted({*PAGES, *ROOT.glob("*.md")}), ids=lambda page: page.name)
def test_links_resolve(page):
    links = {token.attrs.get("href") or token.attrs.get("src") for token in tokens(page)} - {None}
    assert [link for link in links if not urlsplit(link).scheme and not resolves(page, link)] == []
