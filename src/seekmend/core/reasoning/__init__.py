"""Giving each assistant turn its own reasoning back.

`thread` says how a turn is recognised, `memory` what is stored for it, and `restore` puts it back.
"""
