"""Findings as people and programs read them: text, JSON, SARIF, Markdown and the page."""

from seekmend.core.report import Report

#: A finding's `line` and `column`, and its `entry` in a file that holds several exchanges.
Place = dict[str, int]
#: A report, and the place of each of its findings.
Located = tuple[Report, list[Place]]
