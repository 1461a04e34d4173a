"""A user's machine in small: an empty home, a project, a fake DeepSeek and a fake other vendor."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest

from seekmend.testing import FakeDeepSeek
from tests.running import RunningProxy
from tests.support import NODE_MODULES, SEEKMEND, need_program, node_package_file, seekmend

KEY = "sk-deepseek-test-key"

NO_CALLS_HOME = {
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "npm_config_offline": "true",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "CLINE_TELEMETRY_DISABLED": "1",
    "CLINE_NO_AUTO_UPDATE": "1",
    "IS_TEST": "true",
    "DSH_TELEMETRY_DISABLED": "1",
}
QUIET_FILES = {
    ".codex/config.toml": """\
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.remote_plugin = false
features.apps = false
features.daemon_auto_start = false
features.daemon_updates = false
features.model_catalog_lookup = false
features.api_key_model_discovery = false
""",
    ".dsh/cordis.patch.yml": """\
- {id: session-telemetry-otel, disabled: true}
- {id: llm-deepseek-account, disabled: true}
- {id: tool-web, disabled: true}
- {id: web-search-deepseek, disabled: true}
- {id: web-deepseek-api, disabled: true}
""",
}


class Machine:
    def __init__(self, folder, stack):
        self._stack = stack
        self.deepseek = stack.enter_context(FakeDeepSeek(api_key=KEY))
        #: Stands for another vendor, and as the HTTP proxy it catches all other stray traffic.
        self.elsewhere = stack.enter_context(FakeDeepSeek())
        self.home, self.project = folder / "home", folder / "project"
        self.project.mkdir()
        for name, text in QUIET_FILES.items():
            self.add(f"~/{name}", text)
        self.env = NO_CALLS_HOME | {
            "PATH": f"{NODE_MODULES / '.bin'}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            "SEEKMEND_STATE": os.environ["SEEKMEND_STATE"],
            "DEEPSEEK_API_KEY": KEY,
            "HTTP_PROXY": self.elsewhere.url,
            "HTTPS_PROXY": self.elsewhere.url,
            "NO_PROXY": "127.0.0.1",
        }

    def add(self, name, text):
        """Write a file, after the settings that it holds already."""
        path = self.home / name[2:] if name.startswith("~/") else self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(text)
        return path

    def need_node_modules(self):
        need_program("node")
        node_package_file(".bin")

    def link_js_libraries(self):
        self.need_node_modules()
        (self.project / "node_modules").symlink_to(NODE_MODULES)

    def call(self, *words):
        return subprocess.run(
            words,
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=180,
        )

    def run(self, *words):
        return self.call(*SEEKMEND, "run", "--upstream", self.deepseek.url, "--", *words)

    def start_proxy(self, *flags):
        """Returns its port."""
        proxy = RunningProxy(self.deepseek.url, *flags, env=self.env, cwd=self.project)
        return self._stack.enter_context(proxy).port

    def follow_recipe(self, name, port, more="", edit=str):
        """Do the steps as printed, but for starting the proxy and the probe.

        `more` is added to the last command, and `edit` changes the text of a file.
        """
        page = seekmend("recipes", name, "--port", port).stdout
        script = [f'python() {{ "{sys.executable}" "$@"; }}']
        for instruction, text in re.findall(r"\*\*\d\.\*\* (.*):\n\n```\w+\n([^\0]*?)\n```", page):
            if file := re.match("Put this in `(.*)`", instruction):
                self.add(file[1], edit(text))
            elif not re.search("^seekmend (proxy|probe)", text, re.MULTILINE):
                script.append(text)
        return self.call(need_program("sh"), "-ec", "\n".join(script) + more)


@pytest.fixture
def machine(tmp_path):
    with ExitStack() as stack:
        machine = Machine(tmp_path, stack)
        yield machine
    assert [(r.method, r.headers.get("host"), r.path) for r in machine.elsewhere.requests] == []
