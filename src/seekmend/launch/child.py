"""Running a command as though the shell had started it: same terminal, signals and exit code."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress


class CannotStart(Exception):
    def __init__(self, name: str, error: OSError) -> None:
        absent = isinstance(error, FileNotFoundError)
        super().__init__(f"{name}: {'command not found' if absent else error.strerror}")
        #: As a shell has it.
        self.exit_code = 127 if absent else 126


async def run_child(words: Sequence[str], env: Mapping[str, str]) -> int:
    """The command's exit code, or 128 plus the signal that ended it."""
    # Windows finds `claude.cmd` only when asked this way.
    program = shutil.which(words[0]) or words[0]
    try:
        code = await _supervise([program, *words[1:]], env)
    except OSError as error:
        raise CannotStart(words[0], error) from None
    return 128 - code if code < 0 else code


if sys.platform == "win32":

    async def _supervise(words: list[str], env: Mapping[str, str]) -> int:
        # The console sends Ctrl-C to the child too, and the child decides whether it is the end.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)
        return await asyncio.to_thread(subprocess.Popen(words, env=env).wait)

else:
    _FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
    _PASSED_ON = (*_FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)

    async def _supervise(words: list[str], env: Mapping[str, str]) -> int:
        # On a terminal the child stays in our process group, so that it can read the keyboard and
        # Ctrl-Z stops both. Elsewhere it gets its own, so that no signal reaches it twice.
        on_terminal = _foreground_group() is not None

        def pass_on(number: int) -> None:
            with suppress(ProcessLookupError, PermissionError):
                if not on_terminal:
                    os.killpg(child.pid, number)
                elif number not in _FROM_KEYBOARD or _foreground_group() != os.getpgrp():
                    child.send_signal(number)

        loop = asyncio.get_running_loop()
        # What was ignored, as under nohup, stays ignored for the child.
        caught = [number for number in _PASSED_ON if signal.getsignal(number) != signal.SIG_IGN]
        for number in caught:
            loop.add_signal_handler(number, pass_on, number)
        try:
            # Inherited descriptors stay open for `<(...)`; Python's own are never inherited.
            child = subprocess.Popen(
                words, env=env, close_fds=False, process_group=None if on_terminal else 0
            )
            return await asyncio.to_thread(child.wait)
        finally:
            for number in caught:
                loop.remove_signal_handler(number)
            # People leave an agent with several Ctrl-Cs. A spare one must not cost the exit code.
            signal.signal(signal.SIGINT, signal.SIG_IGN)

    def _foreground_group() -> int | None:
        """The process group that our terminal listens to; None without a terminal."""
        try:
            with open(os.ctermid(), "rb", buffering=0) as terminal:  # noqa: PTH123
                return os.tcgetpgrp(terminal.fileno())
        except OSError:
            return None
