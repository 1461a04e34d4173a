"""Saved traffic: reading it from the files that people have, checking it, and sanitizing it.

A file is read into exchanges. Their requests and replies are excerpts, which remember where each
character came from, so that a finding points into the user's own file.
"""
