"""CPU time and peak memory of each offline command, library call and the Harness plugin's child.

Each runs at a usual size and at ten times that, in a process of its own; the least of a few runs
counts. A command's time includes its start. A library call's is the call alone. For Linux.
"""

import argparse
import json
import logging
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.inputs import INPUTS

#: The input, and the command line. `@` is the input's path.
COMMANDS = {
    "version": (None, "version"),
    "check chat": ("chat", "check @"),
    "check messages": ("messages", "check @"),
    "check responses": ("responses", "check @"),
    "check faulty": ("faulty", "check @"),
    "check faulty sarif": ("faulty", "check @ --format sarif"),
    "check har": ("har", "check @"),
    "check dsh": ("dsh", "check @"),
    "fix": ("faulty", "fix @"),
    "stream": ("stream", "stream @"),
    "stream har": ("har", "stream @"),
    "dsml": ("leak", "dsml @"),
    "diff": ("har", "diff @ @ --entries 1 2"),
    "diff long": ("chat", "diff @ @"),
    "diagnose": ("log", "diagnose @"),
    "diagnose html": ("log", "diagnose @ --html out.html"),
    "diagnose kit": ("kit-log", "diagnose @"),
    "sanitize request": ("chat", "sanitize @"),
    "sanitize stream": ("stream", "sanitize @"),
    "sanitize har": ("har", "sanitize @"),
    "sanitize log": ("log", "sanitize @"),
    "lint-schema": ("tools", "lint-schema @ --strict"),
    "compile-schema": ("tools", "compile-schema @ --report out.json"),
    "restore": ("arguments", "compile-schema @/schema.json --restore @/arguments.json"),
    "explain": ("output", "explain - < @"),
    "matrix": ("reports", "matrix @"),
    "inventory": ("project", "inventory @ --max-files 100000"),
    "doctor": ("project", "doctor auto --path @ --max-files 100000"),
    "recipes": (None, "recipes opencode"),
    "state": (None, "state --state absent.db"),
    "install": (None, "install dsh --dir dsh --dry-run"),
    "demo": (None, "demo"),
    "bridge stream": ("bridge-stream", "dsml --dsh-bridge < @"),
    "bridge tool": ("bridge-tool", "dsml --dsh-bridge < @"),
}
#: The input, and the function that is given it.
CALLS = {
    "check()": ("chat", "check"),
    "mend()": ("faulty", "mend"),
    "check_stream()": ("stream", "check_stream"),
    "compile_schema()": ("schema", "compile_schema"),
}
TIMED_CALL = """
import json, pathlib, sys, time, seekmend
function, text = getattr(seekmend, sys.argv[1]), pathlib.Path(sys.argv[2]).read_text("utf-8")
value = json.loads(text) if text.startswith("{") else text
start = time.process_time()
function(value)
pathlib.Path("seconds").write_text(str(time.process_time() - start))
"""
# A child's peak starts at its parent's size, so a small process stands between them.
METER = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print([code, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024])
"""


def measure(name, path, folder):
    """Seconds and MiB."""
    stdin = b""
    if name in CALLS:
        words = ["-c", TIMED_CALL, CALLS[name][1], path]
    else:
        line, redirected, _ = COMMANDS[name][1].partition(" < ")
        words = ["-m", "seekmend", *(word.replace("@", str(path)) for word in line.split())]
        stdin = path.read_bytes() if redirected else b""
    command = [sys.executable, "-c", METER, sys.executable, *words]
    done = subprocess.run(command, input=stdin, capture_output=True, cwd=folder, check=True)
    code, seconds, peak = json.loads(done.stdout)
    if code not in (0, 1) or b"Traceback" in done.stderr:
        raise SystemExit(f"{name}: {done.stderr.decode()[-2000:]}")
    return float((folder / "seconds").read_text()) if name in CALLS else seconds, peak


def row(name, folder, settings):
    kind = (COMMANDS | CALLS)[name][0]
    write, usual, unit = INPUTS[kind] if kind else (None, 0, "")
    results = []
    for size in (usual, 10 * usual) if kind else (0,):
        path = folder / f"{kind}-{size}"
        if write and not path.exists():
            write(path, size, random.Random(settings.seed))
        results.append(min(measure(name, path, folder) for _ in range(settings.runs)))
    cells = "".join(f"{1000 * seconds:9.0f}{peak:6.0f}" for seconds, peak in results)
    if not kind:
        return f"{name:46}{cells}"
    return f"{name:20}{f'{usual:,} {unit}':26}{cells}{results[1][0] / results[0][0]:8.1f}"


def main():
    names = [*COMMANDS, *CALLS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    settings = parser.parse_args()
    if unknown := set(settings.names) - set(names):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    logging.disable()  # The transport, which writes the sample log, would warn of each mend.
    print(f"{'':20}{'usual size':26}{'CPU ms':>9}{'MiB':>6}{'10x: ms':>9}{'MiB':>6}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for name in settings.names:
            print(row(name, Path(folder), settings), flush=True)


if __name__ == "__main__":
    main()
