"""Findings as people and programs read them: text, JSON, SARIF, Markdown and the page."""
