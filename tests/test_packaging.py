"""The package as users get it. Building it asks the package index for the build backend."""

import ast
import os
import re
import subprocess
import sys
import tarfile
import zipfile
from importlib.metadata import PathDistribution, packages_distributions
from pathlib import Path

import pytest

from tests.support import ROOT, need_program

SOURCE = ROOT / "src"


def run(*words, **settings):
    words = list(map(str, words))
    done = subprocess.run(words, capture_output=True, encoding="utf-8", timeout=300, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the sdist, and the wheel that was built from that."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return folder


@pytest.fixture(scope="module")
def wheel(built):
    return next(built.glob("*.whl"))


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    """A repository of the working tree, so that what is not yet committed is tested too."""
    folder = tmp_path_factory.mktemp("repository")
    git = [need_program("git"), "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    run(*git, "init", folder)
    git += ["--git-dir", folder / ".git", "--work-tree", ROOT]
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "All", cwd=ROOT)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("origin", ["wheel", "git_url"])
def test_it_runs_outside_the_checkout(origin, request, tmp_path):
    site, python = tmp_path / "site", sys.executable
    pip = [python, "-m", "pip", "install", "--disable-pip-version-check", "--no-compile"]
    run(*pip, "--no-deps", "--target", site, request.getfixturevalue(origin))
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    location = run(python, "-c", "import seekmend; print(seekmend.__file__)", **outside)
    assert Path(location.strip()).is_relative_to(site)
    assert "reasoning_content" in run(site / "bin" / "seekmend", "demo", **outside)
    assert "opencode" in run(python, "-m", "seekmend", "recipes", **outside)
    run(python, "-m", "seekmend", "install", "dsh", "--dir", "dsh", **outside)
    assert (tmp_path / "dsh" / "seekmend-plugin" / "index.js").is_file()


def test_the_wheel_holds_every_file_of_the_package(wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = [each for each in SOURCE.rglob("*") if each.is_file() and each.suffix != ".pyc"]
    assert held == {each.relative_to(SOURCE).as_posix() for each in files}
    assert held >= {
        "seekmend/py.typed",
        "seekmend/reports/page/page.html",
        "seekmend/project/clients/opencode.toml",
        "seekmend/integrations/dsh_plugin/index.js",
        "seekmend/integrations/dsh_plugin/skills/seekmend/SKILL.md",
    }


def test_the_sdist_holds_nothing_that_was_installed(built):
    with tarfile.open(next(built.glob("*.tar.gz"))) as archive:
        parts = {part for name in archive.getnames() for part in name.split("/")}
    assert "LICENSE" in parts
    assert not parts & {"node_modules", ".venv", ".tools", "__pycache__"}


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


def plain(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_the_wheel_asks_for_what_it_imports(wheel):
    """The installs above borrow the tests' own libraries, so they would not show a missing one."""
    info = next(each for each in zipfile.Path(wheel).iterdir() if each.name.endswith(".dist-info"))
    declared = set(map(plain, PathDistribution(info).requires))
    modules = {name.split(".")[0] for file in SOURCE.rglob("*.py") for name in imported_by(file)}
    # Only pytest loads the pytest plugin.
    modules -= {*sys.stdlib_module_names, "seekmend", "pytest"}
    owners = packages_distributions()
    assert {plain(owners[module][0]) for module in modules} <= declared
