import json
import os
import re
import subprocess

import pytest
import yaml

from seekmend import __version__
from seekmend.cli import COMMANDS
from seekmend.core.errors import InputError
from seekmend.integrations.dsh.patch import with_row, without_row
from seekmend.integrations.install import PLUGIN, SKILL
from tests.support import ROOT, SEEKMEND, seekmend


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# nothing yet\n",
        "[]\n",
        "# rows\n[] # none",
        "- {id: a}",
        "\ufeff- id: a\r\n  disabled: true\r\n",
        "\ufeff# é\r\n---\r\n  - id: a\r\n\r\n",
        "- id: a\r  disabled: true\r",
        "# rows\r[]\r",
        "# rows\r- id: a",
        "- id: a\n- id: b\r",
    ],
)
def test_the_row_is_added_and_removed_without_a_trace(text):
    plugin, python = "C:\\a b\\#1\\index.js", "/é/python: 3"
    added = with_row(text, plugin, python)
    row = {"insert": [{"id": "seekmend", "name": plugin, "config": {"python": python}}]}
    assert yaml.safe_load(added) == [*(yaml.safe_load(text) or []), row]
    assert with_row(added, plugin, python) == added
    assert without_row(added) == text


@pytest.mark.parametrize("text", ["[{id: a}]\n", "id: a\n", "- a\n...\n"])
def test_a_file_that_cannot_take_a_row_is_refused(text):
    with pytest.raises(InputError, match="plain YAML list"):
        with_row(text, "a", "b")


def test_the_users_later_edits_survive():
    edited = with_row("[]\n", "a", "b").replace('"b"\n', '"b"\n        maxBufferChars: 9\n')
    edited += "- {id: mine}\n"
    ours, theirs = yaml.safe_load(with_row(edited, "c", "d"))
    assert ours["insert"][0]["config"] == {"python": "d", "maxBufferChars": 9}
    assert yaml.safe_load(without_row(edited)) == [theirs]


@pytest.mark.parametrize("python", ["python: b", "python: 'b, c'", '"python": "b"'])
def test_settings_on_one_line_survive(python):
    edited = with_row("", "a", "b").replace('\n        python: "b"', f" {{{python}, match: [x]}}")
    [ours] = yaml.safe_load(with_row(edited, "c", "d"))
    assert ours["insert"][0]["config"] == {"python": "d", "match": ["x"]}


def test_install_and_uninstall_dsh(tmp_path):
    env = {"DSH_HOME": str(tmp_path)}
    planned = seekmend("install", "dsh", "--dry-run", env=env)
    assert files(tmp_path) == []
    done = seekmend("install", "dsh", env=env)
    assert done.stdout == planned.stdout
    assert "  +     - id: seekmend" in done.stdout
    assert files(tmp_path / "seekmend-plugin") == files(PLUGIN)
    assert "up to date" in seekmend("install", "dsh", env=env).stderr

    assert "  -     - id: seekmend" in seekmend("uninstall", "dsh", env=env).stdout
    assert files(tmp_path) == []
    assert "Nothing to remove" in seekmend("uninstall", "dsh", env=env).stderr


def test_uninstall_leaves_an_empty_file_that_is_not_ours(tmp_path):
    (tmp_path / "cordis.patch.yml").touch()
    seekmend("uninstall", "dsh", "--dir", tmp_path)
    assert files(tmp_path) == ["cordis.patch.yml"]


@pytest.mark.parametrize("content", ["- a\n".encode("utf-16"), b"{a: b}"])
def test_a_refusal_changes_nothing(tmp_path, content):
    (patch := tmp_path / "cordis.patch.yml").write_bytes(content)
    done = seekmend("install", "dsh", "--dir", tmp_path)
    assert (done.returncode, files(tmp_path), patch.read_bytes()) == (2, [patch.name], content)
    assert patch.name in done.stderr


@pytest.mark.parametrize("flags", [[], ["--project"]])
def test_install_and_uninstall_the_skill(tmp_path, flags):
    home, project = tmp_path / "home", tmp_path / "project"
    project.mkdir()
    base = project if flags else home
    (base / ".claude").mkdir(parents=True)
    where = {"env": {"HOME": str(home), "USERPROFILE": str(home)}, "cwd": project}
    seekmend("install", "skill", *flags, **where)
    for client in (".agents", ".claude"):
        assert files(base / client / "skills" / "seekmend") == files(SKILL)

    (base / ".agents" / "skills" / "seekmend" / "mine.md").touch()
    seekmend("uninstall", "skill", *flags, **where)
    assert files(base / ".agents" / "skills") == ["seekmend", "seekmend/mine.md"]
    assert files(base / ".claude") == ["skills"]


def test_the_skill_is_standard_and_names_real_commands():
    _, front, body = (SKILL / "SKILL.md").read_text(encoding="utf-8").split("---\n", 2)
    fields = yaml.safe_load(front)
    assert fields["name"] == SKILL.name
    assert 0 < len(fields["description"]) <= 1024
    named = set(re.findall(r"`seekmend ([a-z][a-z-]+)", body))
    assert "check" in named
    assert named <= set(COMMANDS)


@pytest.mark.parametrize("folder", [ROOT, PLUGIN], ids=["repository", "plugin"])
def test_the_package_files_are_current(folder):
    package = json.loads((folder / "package.json").read_bytes())
    assert package["version"] == __version__
    assert (folder / package["main"]).is_file()
    assert (folder / package["dsh"]["bundle"]["patch"]).is_file()


def test_a_closed_pipe_does_not_stop_it_halfway(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as closed:
        subprocess.run([*SEEKMEND, "install", "dsh", "--dir", tmp_path], stdout=closed, timeout=120)
    assert "up to date" in seekmend("install", "dsh", "--dir", tmp_path).stderr
