"""Run the demo or the tests from a fresh clone. Each sets itself up in `.venv`.

python scripts/dev.py demo
python scripts/dev.py test [PYTEST ARGUMENTS]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PINS = ROOT / "requirements-dev.txt"
#: How each task takes the pinned list, and what it then runs.
TASKS = {"demo": ("--constraint", ["seekmend", "demo"]), "test": ("--requirement", ["pytest"])}


def python(*words: str | Path) -> int:
    path = os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", "")])
    command = [PROGRAMS / "python", "-m", *words]
    return subprocess.call(command, cwd=ROOT, env=os.environ | {"PATH": path})


def set_up(task: str) -> None:
    wanted = hashlib.sha256(PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = ENVIRONMENT / f"{task}.ready"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing into .venv; this happens once.", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    if python(
        "pip", "install", "-q", "--disable-pip-version-check", TASKS[task][0], PINS, "-e", "."
    ):
        sys.exit("The installation failed.")
    stamp.write_text(wanted)


if __name__ == "__main__":
    task, *rest = sys.argv[1:] or [""]
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("seekmend needs Python 3.11 or later.")
    if task not in TASKS:
        sys.exit(__doc__)
    set_up(task)
    sys.exit(python(*TASKS[task][1], *rest))
