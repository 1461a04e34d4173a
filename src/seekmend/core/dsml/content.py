"""The content channel, which may open with reasoning between `<think>` tags."""

import re
from collections.abc import Callable
from typing import Literal

from seekmend.core.dsml.lane import Lane, Role

_OPENER, _CLOSER = "<think>", "</think>"
_UNQUOTED_CLOSER = re.compile(f"(?<!(?<!`)`){_CLOSER}")


class Content:
    """Gives the think span and the answer a lane each, and holds nothing back to do so."""

    def __init__(self, new_lane: Callable[[Role], Lane]) -> None:
        self.answer = new_lane("answer")
        self.thought: Lane | None = None
        #: Blanks that wait behind a think span's held ending.
        self.blanks: list[str] = []
        self._stage: Literal["opening", "thinking", "pausing", "answering"] = "opening"
        self._new_lane = new_lane
        self._recent = ""

    def feed(self, text: str) -> str:
        if self._stage == "opening":
            return self._open(text)
        if self.thought is None:
            return self.answer.feed(text)
        if self._stage == "thinking":
            return self._think(self.thought, text)
        if text.strip():
            draft = self.thought.give_up()
            self._stage, self.thought = "answering", None
            return draft + self.answer.feed("".join(self.blanks) + text)
        if not self.thought.busy:
            return self.answer.feed(text)
        self.blanks.append(text)
        return ""

    def _open(self, text: str) -> str:
        head = self._recent = (self._recent + text).lstrip()
        if not head.startswith(_OPENER):
            if not _OPENER.startswith(head):
                self._stage = "answering"
            return self.answer.feed(text)
        cut = len(text) - len(head) + len(_OPENER)
        opener = self.answer.feed(text[:cut])
        self.answer, self.thought = self._new_lane("answer"), self._new_lane("think span")
        self._stage, self._recent = "thinking", ""
        return opener + self.feed(text[cut:])

    def _think(self, thought: Lane, text: str) -> str:
        window = self._recent + text
        closer = _UNQUOTED_CLOSER.search(window, max(len(self._recent) - len(_CLOSER) + 1, 0))
        if not closer:
            self._recent = window[-len(_CLOSER) - 1 :]
            return thought.feed(text)
        cut = closer.end() - len(self._recent)
        self._stage = "pausing"
        return thought.feed(text[:cut]) + self.feed(text[cut:])
