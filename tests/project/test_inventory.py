import json
import os
import random
import string

import pytest

from seekmend.project.inventory import take_inventory
from seekmend.project.walk import MAX_FILE_BYTES
from seekmend.reports.project import inventory_markdown
from tests.support import seekmend

KEY = "sk-" + "0a1b2c3d" * 4
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")


@pytest.fixture
def scanned(tmp_path):
    def scan(files, max_files=500):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return take_inventory(tmp_path, max_files)

    return scan


def found(report, code, field="value"):
    return [f.get(field) for f in report["findings"] if f["code"] == f"DSK_INV_{code}"]


def test_report_has_the_fields_that_kit_users_read(scanned):
    report = scanned(
        {
            ".env": f"DEEPSEEK_API_KEY={KEY}\nOPENAI_BASE_URL=https://api.deepseek.com/v1\n",
            "src/a.ts": 'import OpenAI from "openai"\nconst model = "deepseek-flash"\n',
        }
    )
    assert report["summary"] == {
        "files_scanned": 2,
        "max_files": 500,
        "scan_limit_reached": False,
        "findings": 8,
        "warnings": 2,
        "deepseek_references": 3,
        "base_urls": 1,
        "models": 1,
        "detected_targets": ["openai-js"],
    }
    assert found(report, "SECRET_PRESENT", "variable") == ["DEEPSEEK_API_KEY"]
    assert found(report, "MODEL", "file") == ["src/a.ts"]
    assert found(report, "MODEL", "line") == [2]
    assert [advice["code"] for advice in report["recommendations"]] == [
        "DSK_REC_DOCTOR_TARGET",
        "DSK_REC_PROBE_ENDPOINT",
        "DSK_REC_REDACT_SECRETS",
    ]


@pytest.mark.parametrize("name", ["a.py", "a.go", "A.java", "a.rs", "a.cs", "a.rb", "Dockerfile"])
def test_retired_models_are_found_in_any_language(scanned, name):
    text = '"deepseek-chat" "deepseek-flash" "deepseek/deepseek-chat-v3.1" "deepseek-reasoner".'
    assert found(scanned({name: text}), "RETIRED_MODEL") == ["deepseek-chat", "deepseek-reasoner"]


def test_openrouters_own_name_is_not_retired(scanned):
    model = 'model = "deepseek/deepseek-chat"'
    report = scanned({"litellm.py": model, "relay.py": f"{model}  # on OpenRouter"})
    assert found(report, "RETIRED_MODEL", "file") == ["litellm.py"]


def test_a_name_is_unknown_only_beside_the_official_address(scanned):
    model = '\nmodel = "deepseek-r1"  # not deepseek-v3'
    report = scanned(
        {
            "official.py": 'base_url = "https://api.deepseek.com"' + model,
            "ollama.py": 'base_url = "http://localhost:11434/v1"' + model,
        }
    )
    assert found(report, "UNKNOWN_MODEL", "file") == ["official.py"]


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ('base_url="https://api.deepseek.com/v1/chat/completions"', "Remove it"),
        ('baseURL:\n  "https://platform.deepseek.com"', "not DeepSeek's API"),
        ('os.getenv("LLM_BASE_URL", "https://api.deepseek.com/api/v1")', "no such path"),
        ("url = http://api.deepseek.com", "https"),
        ("OPENAI_BASE_URL=http://127.0.0.1:8787/v1/v1", "twice"),
        ("ANTHROPIC_BASE_URL=https://api.deepseek.com/v1", "/anthropic"),
        ("OPENAI_API_BASE=https://api.deepseek.com/anthropic", "only Messages"),
        ("base_url: https://openrouter.ai/v1", "/api/v1"),
        ('post("https://api.deepseek.com/chat/completions")', None),
        ("ANTHROPIC_BASE_URL=https://api.deepseek.com/anthropic/", None),
        ('base_url="https://api.deepseek.com/beta"', None),
        ("Get a key at https://platform.deepseek.com/api_keys.", None),
        ("BASE_URL=https://shop.example/messages", None),
    ],
)
def test_wrong_base_urls(scanned, line, cure):
    messages = found(scanned({"a.yaml": line}), "WRONG_BASE_URL", "message")
    assert [cure in message for message in messages] == ([True] if cure else [])


@pytest.mark.parametrize(
    ("name", "text", "targets", "drops"),
    [
        ("a.py", "from langchain_openai import ChatOpenAI", ["langchain-python"], True),
        ("a.py", "from langchain_openai import OpenAIEmbeddings", ["langchain-python"], False),
        ("requirements.txt", "flask\nopenai>=1\nopenai-whisper", ["openai-python"], False),
        ("pyproject.toml", 'dependencies = ["langchain_deepseek"]', ["langchain-python"], True),
        ("a.ipynb", '{"source": ["import anthropic\\n"]}', ["anthropic-python"], False),
        ("package.json", '{"dependencies": {"openai": "^7"}}', ["openai-js"], False),
        ("a.js", "require('openai').x.runTools({})", ["openai-js"], True),
        ("a.ts", 'import {x} from "@ai-sdk/openai"', ["ai-sdk"], True),
        ("a.ts", 'import {x} from "@ai-sdk/openai-compatible"', ["ai-sdk"], False),
        (".cursor/rules/a.mdc", "", ["cursor"], True),
        (".codex/config.toml", "", ["codex"], False),
        ("opencode.jsonc", "{}", ["opencode"], False),
        ("a.py", "cursor.execute()  # decline, then continue", [], False),
        ("package-lock.json", '{"openai": "^7"}', [], False),
    ],
)
def test_clients_and_those_that_drop_reasoning(scanned, name, text, targets, drops):
    report = scanned({name: text})
    assert report["summary"]["detected_targets"] == targets
    assert found(report, "DROPS_REASONING", "target") == (targets if drops else [])


@pytest.mark.parametrize(
    ("name", "line", "secret"),
    [
        (".env", "export DB_PASSWORD='hunter2hunter'", True),
        ("a.json", '{"apiKey": "a8f7d6c5b4"}', True),
        ("a.py", 'os.environ["DEEPSEEK_KEY"] = "a8f7d6c5b4"', True),
        ("a.py", 'api_key: str = "a8f7d6c5b4"', True),
        (".env", "DEEPSEEK_API_KEY=\nOTHER=a8f7d6c5b4", False),
        (".env", "DEEPSEEK_API_KEY=sk-your-key-goes-right-here", False),
        (".env", "NEXT_PUBLIC_MAP_KEY=a8f7d6c5b4", False),
        ("a.yml", "token: ${{ secrets.TOKEN }}\nmax_tokens: 1000000", False),
        ("a.py", 'api_key=settings.api_key, sort_key="created_at"', False),
        ("a.py", 'CACHE_KEY = "io.shop/userNames"', False),
        (".env", "RELAY_KEY=QwERtyUiOpAsDfGh", True),
        ("a.toml", 'env_key = "DEEPSEEK_API_KEY"', False),
    ],
)
def test_secrets_and_near_misses(scanned, name, line, secret):
    assert scanned({name: line})["summary"]["warnings"] == secret


def test_no_planted_secret_reaches_a_report(scanned):
    places = [
        "OPENAI_BASE_URL=https://user:{}@api.deepseek.com/v1",
        "OPENAI_BASE_URL=https://{}@relay.example/v1",
        "OPENAI_BASE_URL=https://relay.example/v1?api_key={}",
        "OPENAI_BASE_URL=https://relay.example/v1#{}",
        "OPENAI_BASE_URL=https://relay.example/{}/v1",
        "DEEPSEEK_API_KEY={}",
        'password = "deepseek-v3-{}"',
        'secret = "{}_token=abcdefgh"',
        'token = "https://{}.example/v1"',
        '"sk-{}aaaaaaaa_token": "abcdefgh"',
    ]
    rng = random.Random(6)
    lines = []
    for _ in range(2000):
        place = rng.choice(places)
        marks = "@/:?#&=%)'\"" if "_URL" in place else "-"
        halves = ["zq" + "".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(2)]
        lines.append(place.format(rng.choice(["", *marks]).join(halves)))
    report = scanned({".env": "\n".join(lines), f"sk-zq{'a1' * 12}.json": "deepseek"})
    assert found(report, "BASE_URL") and found(report, "RAW_SECRET")
    leaks = [finding for finding in report["findings"] if "zq" in json.dumps(finding)]
    assert leaks == []
    assert "zq" not in inventory_markdown(report)


def test_gitignore_is_respected_but_env_files_are_read(scanned):
    ignored = ["out/a.py", "a.local.json", "app/made.py"]
    read = [".env.local", "keep.local.json", "made.py", "app/b.local.json"]
    report = scanned(
        {
            ".gitignore": "\ufeffout/\r\n.env*\r\n*.local.json\r\n!keep.local.json\r\n\\\r\n[z-a]",
            "app/.gitignore": "/made.py\n!b.local.json",
            **dict.fromkeys(ignored + read, "deepseek"),
        }
    )
    assert sorted(found(report, "DEEPSEEK_REFERENCE", "file")) == sorted(read)
    assert {"path": "out/", "reason": "in .gitignore"} in report["skipped"]


def test_what_was_not_read_is_named(scanned):
    report = scanned(
        {
            "big.json": "deepseek " * (MAX_FILE_BYTES // 8),
            "binary.txt": b"deepseek\0\1",
            "env/pyvenv.cfg": "deepseek",
            "node_modules/a/a.js": "deepseek",
            "logo.png": "deepseek",
        }
    )
    assert report["findings"] == []
    skipped = [item["path"] for item in report["skipped"]]
    assert skipped == ["big.json", "binary.txt", "env/", "node_modules/"]
    assert report["skipped_types"] == {".png": 1}
    assert all(name in inventory_markdown(report) for name in [*skipped, ".png", "DSK_INV_EMPTY"])


@posix_only
def test_links_and_pipes_are_never_opened(tmp_path):
    outside, project = tmp_path / "outside", tmp_path / "project"
    outside.mkdir(), project.mkdir()
    (outside / "a.py").write_text("deepseek\n*")
    (project / "folder").symlink_to(outside)
    for name in (".env", ".gitignore"):
        (project / name).symlink_to(outside / "a.py")
    os.mkfifo(project / "pipe.py")
    (project / "own.py").write_text("deepseek")
    report = take_inventory(project, 500)
    assert found(report, "DEEPSEEK_REFERENCE", "file") == ["own.py"]
    assert len(report["skipped"]) == 4


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "gbk"])
def test_files_as_editors_save_them(scanned, encoding):
    text = "import openai\n# 模型\nmodel = 'deepseek-chat'\n"
    saved = scanned({"a.py": text.replace("\n", "\r\n").encode(encoding)})
    assert saved["findings"] == scanned({"a.py": text})["findings"] != []


def test_the_limit_spares_the_top_folder_and_is_reported_only_if_it_cuts(scanned):
    report = scanned({"a/deep.py": "deepseek", "z.toml": "deepseek"}, max_files=1)
    assert found(report, "DEEPSEEK_REFERENCE", "file") == ["z.toml"]
    assert found(report, "SCAN_LIMIT", "level") == ["WARN"]
    assert not scanned({}, max_files=2)["summary"]["scan_limit_reached"]


def test_command_writes_both_reports_and_names_no_folder_above(tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "a.py").write_text("deepseek-chat")
    out, page = tmp_path / "new" / "i.json", tmp_path / "new" / "i.md"
    done = seekmend("inventory", "-p", tmp_path / "app", f"--out={out}", "--out-md", page)
    assert (done.returncode, done.stdout) == (0, "")
    assert json.loads(out.read_text())["root"] == "app"
    assert "DSK_INV_RETIRED_MODEL" in page.read_text()
    one_file = json.loads(seekmend("inventory", "app/a.py", cwd=tmp_path).stdout)
    assert found(one_file, "MODEL", "file") == ["a.py"]


@pytest.mark.parametrize(
    "words", [["absent"], ["--max-files", "0"], ["--max-file", "5"], [".", "-p", ".."]]
)
def test_bad_usage_is_one_line_and_exit_2(tmp_path, words):
    done = seekmend("inventory", *words, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
